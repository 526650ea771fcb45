package mock

import (
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
	"sync"

	corev1 "k8s.io/api/core/v1"
)

// podNetwork is reserved and not routed, so a Service that selects mock pods
// sends its traffic to no real host.
var podNetwork = netip.MustParsePrefix("240.0.0.0/5")

// addressPool hands out pod addresses. They are drawn from the pod's UID, so
// that separate processes are unlikely to pick the same one.
type addressPool struct {
	mu    sync.Mutex
	taken map[netip.Addr]bool
}

func (p *addressPool) take(pod *corev1.Pod) netip.Addr {
	p.mu.Lock()
	defer p.mu.Unlock()
	ip, _ := netip.ParseAddr(pod.Status.PodIP)
	sum := sha256.Sum256([]byte(pod.UID))
	for n := binary.BigEndian.Uint32(sum[:]); !podNetwork.Contains(ip) || p.taken[ip]; n++ {
		var octets [4]byte
		binary.BigEndian.PutUint32(octets[:], n)
		octets[0] = podNetwork.Addr().As4()[0] | octets[0]&7
		ip = netip.AddrFrom4(octets)
	}
	p.taken[ip] = true
	return ip
}

func (p *addressPool) release(ip netip.Addr) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.taken, ip)
}
