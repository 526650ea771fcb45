package process

import (
	"net"
	"runtime"
	"testing"
)

func TestFreePortStaysReservedWhileNoServerListens(t *testing.T) {
	port, err := FreePort()
	if err != nil {
		t.Fatal(err)
	}
	runtime.GC()
	if reserve(port) == nil {
		t.Errorf("port %d was reserved twice", port)
	}
	server, err := new(net.ListenConfig).Listen(t.Context(), "tcp", Loopback(port))
	if err != nil {
		t.Fatalf("a server cannot listen on its port: %v", err)
	}
	_ = server.Close()
}
