package notify

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/capi-drydock/drydock/internal/text"
)

// HostsFlag is the flag that sets Hosts.
const HostsFlag = "callback-allowed-hosts"

// Hosts are where callbacks may go. The zero value allows nothing. It is a pflag.Value.
type Hosts struct {
	entries  []string
	names    []string
	suffixes []string
	networks []netip.Prefix
}

// guarded are the addresses of drydock's own pod and node, those of clouds' metadata services, and those
// that stand for other addresses. Only an entry that lies within one of these opens it, never a name or
// a wider network.
var guarded = prefixes(
	"0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "192.0.0.0/24", "224.0.0.0/3", "100.100.100.200/32", "168.63.129.16/32",
	"::/96", "fe80::/10", "ff00::/8", "64:ff9b::/96", "64:ff9b:1::/48", "2001::/32", "2002::/16", "fd00:ec2::/32", "fd20:ce::/32",
)

// private are the networks that a wildcard does not open: whoever controls any name below it could
// otherwise point that name at every service of the management cluster.
var private = prefixes("10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16", "198.18.0.0/15", "fc00::/7", "fec0::/10")

func prefixes(cidrs ...string) []netip.Prefix {
	var out []netip.Prefix
	for _, cidr := range cidrs {
		out = append(out, netip.MustParsePrefix(cidr))
	}
	return out
}

// Set adds a comma-separated list of host names, wildcards such as *.example.com, addresses and CIDRs.
func (h *Hosts) Set(list string) error {
	for _, entry := range text.Split(list) {
		if !h.add(canonical(entry)) {
			return fmt.Errorf("%q is no host name, wildcard such as *.example.com, IP address or CIDR; leave out scheme, port and path", entry)
		}
		h.entries = append(h.entries, entry)
	}
	return nil
}

func (h *Hosts) add(entry string) bool {
	network, err := netip.ParsePrefix(entry)
	if addr, addrErr := netip.ParseAddr(entry); addrErr == nil {
		network, err = addr.Unmap().Prefix(addr.Unmap().BitLen())
	}
	switch {
	case err == nil:
		h.networks = append(h.networks, network.Masked())
	case len(validation.IsWildcardDNS1123Subdomain(entry)) == 0:
		h.suffixes = append(h.suffixes, strings.TrimPrefix(entry, "*"))
	case len(validation.IsDNS1123Subdomain(entry)) == 0:
		h.names = append(h.names, entry)
	default:
		return false
	}
	return true
}

// String returns the entries as they were given.
func (h *Hosts) String() string { return strings.Join(h.entries, ",") }

// Type names the flag's kind of value in its help.
func (h *Hosts) Type() string { return "strings" }

// lists reports whether a name or a wildcard matches host.
func (h *Hosts) lists(host string) bool {
	return slices.Contains(h.names, host) || slices.ContainsFunc(h.suffixes, func(s string) bool { return strings.HasSuffix(host, s) })
}

// allows reports whether addr may be dialled to reach host.
func (h *Hosts) allows(host string, addr netip.Addr) bool {
	// A prefix contains neither an address with a zone nor an IPv4 address in IPv6 form.
	addr = addr.WithZone("").Unmap()
	contains := func(p netip.Prefix) bool { return p.Contains(addr) }
	if i := slices.IndexFunc(guarded, contains); i >= 0 {
		return host == "localhost" && slices.Contains(h.names, host) && addr.IsLoopback() ||
			slices.ContainsFunc(h.networks, func(p netip.Prefix) bool { return contains(p) && p.Bits() >= guarded[i].Bits() })
	}
	return slices.ContainsFunc(h.networks, contains) || slices.Contains(h.names, host) ||
		h.lists(host) && !slices.ContainsFunc(private, contains)
}

func canonical(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }
