package translate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/podspec"
)

const standardHosts = `127.0.0.1	localhost
::1	localhost ip6-localhost ip6-loopback
fe00::0	ip6-localnet
fe00::0	ip6-mcastprefix
fe00::1	ip6-allnodes
fe00::2	ip6-allrouters
`

// hostNames returns the pod's short name and, if it has a subdomain, its full name.
func (n Node) hostNames(pod *corev1.Pod) (short, full string) {
	short = podspec.Hostname(pod)
	if pod.Spec.Subdomain != "" && ptr.Deref(pod.Spec.HostnameOverride, "") == "" {
		full = strings.Join([]string{short, pod.Spec.Subdomain, pod.Namespace, "svc", n.ClusterDomain}, ".")
	}
	return short, full
}

func (n Node) kernelHostname(pod *corev1.Pod) string {
	short, full := n.hostNames(pod)
	if ptr.Deref(pod.Spec.SetHostnameAsFQDN, false) {
		return cmp.Or(full, short)
	}
	return short
}

// Hosts returns the pod's /etc/hosts. A pod on the host's network starts from the machine's file.
func (n Node) Hosts(pod *corev1.Pod, ips []string, machineHosts string) []byte {
	hosts := []byte(standardHosts)
	if pod.Spec.HostNetwork {
		hosts = []byte(strings.TrimRight(machineHosts, "\n") + "\n")
	}
	short, full := n.hostNames(pod)
	for _, ip := range ips {
		hosts = fmt.Appendf(hosts, "%s\t%s\n", ip, strings.TrimSpace(full+"\t"+short))
	}
	for _, alias := range pod.Spec.HostAliases {
		hosts = fmt.Appendf(hosts, "%s\t%s\n", alias.IP, strings.Join(alias.Hostnames, "\t"))
	}
	return hosts
}

func (n Node) dns(pod *corev1.Pod, hostResolvConf string) *runtimeapi.DNSConfig {
	config := parseResolvConf(hostResolvConf)
	switch policy := cmp.Or(pod.Spec.DNSPolicy, corev1.DNSClusterFirst); {
	case policy == corev1.DNSNone:
		config = &runtimeapi.DNSConfig{}
	case len(n.ClusterDNS) == 0, policy == corev1.DNSDefault, policy == corev1.DNSClusterFirst && pod.Spec.HostNetwork:
	default:
		cluster := []string{pod.Namespace + ".svc." + n.ClusterDomain, "svc." + n.ClusterDomain, n.ClusterDomain}
		config = &runtimeapi.DNSConfig{
			Servers: slices.Clone(n.ClusterDNS), Searches: appendNew(cluster, config.GetSearches()),
			Options: []string{"ndots:5"},
		}
	}
	own := ptr.Deref(pod.Spec.DNSConfig, corev1.PodDNSConfig{})
	config.Servers = appendNew(config.GetServers(), own.Nameservers)
	config.Searches = appendNew(config.GetSearches(), own.Searches)
	for _, option := range own.Options {
		config.Options = slices.DeleteFunc(config.GetOptions(), func(o string) bool {
			return strings.HasPrefix(o+":", option.Name+":")
		})
		config.Options = append(config.Options, strings.TrimSuffix(option.Name+":"+ptr.Deref(option.Value, ""), ":"))
	}
	return config
}

func parseResolvConf(text string) *runtimeapi.DNSConfig {
	config := &runtimeapi.DNSConfig{}
	for line := range strings.Lines(text) {
		if comment := strings.IndexAny(line, "#;"); comment >= 0 {
			line = line[:comment]
		}
		switch words := strings.Fields(line); {
		case len(words) < 2:
		case words[0] == "nameserver":
			config.Servers = append(config.Servers, words[1])
		case words[0] == "search":
			config.Searches = slices.DeleteFunc(words[1:], func(domain string) bool { return domain == "." })
		case words[0] == "options":
			config.Options = append(config.Options, words[1:]...)
		}
	}
	return config
}

func appendNew(list, more []string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
