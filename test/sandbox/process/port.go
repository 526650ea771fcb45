package process

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// The ports and their twins lie below the ephemeral range, so no outgoing connection takes one.
const firstPort, ports = 20000, 6000

// twins stay open until this process ends. One that nothing refers to would be closed.
var twins struct {
	sync.Mutex
	open []net.Listener
}

// FreePort is a loopback port that nothing listens on, and that no other caller gets while this
// process lives. Test binaries run side by side, and a server may start late or restart.
func FreePort() (port int, err error) {
	for range 200 {
		port = firstPort + rand.IntN(ports)
		if err = reserve(port); err == nil {
			return port, nil
		}
	}
	return 0, fmt.Errorf("no free loopback port: %w", err)
}

// reserve claims a port by listening on its twin, which only one process can do.
func reserve(port int) error {
	twin, err := net.Listen("tcp", Loopback(port+ports))
	if err != nil {
		return err
	}
	twins.Lock()
	twins.open = append(twins.open, twin)
	twins.Unlock()

	probe, err := net.Listen("tcp", Loopback(port))
	if err != nil {
		return err
	}
	return probe.Close()
}

// Loopback is the address of a port on 127.0.0.1.
func Loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }
