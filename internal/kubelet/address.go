package kubelet

import (
	"context"
	"errors"
	"net"
	"net/http/httptrace"
	"net/netip"
	"sync/atomic"
)

// localAddressOf returns the address of this machine from which request reaches the API server.
// That is the best guess at one that the server can dial back, and learning it sends nothing more.
func localAddressOf(ctx context.Context, request func(context.Context) error) (netip.Addr, error) {
	var local atomic.Pointer[net.TCPAddr]
	trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		if address, ok := info.Conn.LocalAddr().(*net.TCPAddr); ok {
			local.Store(address)
		}
	}}
	if err := request(httptrace.WithClientTrace(ctx, trace)); err != nil {
		return netip.Addr{}, err
	}
	if address := local.Load(); address != nil && address.Zone == "" {
		return address.AddrPort().Addr().Unmap(), nil
	}
	return netip.Addr{}, nil
}

var errNoAddress = errors.New("cannot tell which address of this machine the API server can reach; pass --address")
