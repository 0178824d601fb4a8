package fetch

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/hookwell/hookwell/domain"
)

var (
	// globalIPv6 leaves out mapped, translated, unique-local, link-local and multicast addresses.
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	// nat64 holds IPv4 addresses as a machine with only IPv6 reaches them.
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
	// sharedSpace is carrier-grade NAT, and the range of overlay networks such as Tailscale.
	sharedSpace = netip.MustParsePrefix("100.64.0.0/10")
	// reserved is what else is not an ordinary host on the internet.
	reserved = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's agent, reachable only from inside
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("192.0.2.0/24"),
		netip.MustParsePrefix("192.88.99.0/24"),
		netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("198.51.100.0/24"),
		netip.MustParsePrefix("203.0.113.0/24"),
		netip.MustParsePrefix("224.0.0.0/3"),
		netip.MustParsePrefix("2001::/23"), // Teredo among others
		netip.MustParsePrefix("2001:db8::/32"),
		netip.MustParsePrefix("2002::/16"), // 6to4, which wraps any IPv4 address
		netip.MustParsePrefix("3fff::/20"),
	}
)

// isLocal reports whether addr is this machine or on its own network.
func isLocal(addr netip.Addr) bool {
	return addr.IsLoopback() || addr.IsPrivate() || addr.IsLinkLocalUnicast() || sharedSpace.Contains(addr)
}

// isPublic reports whether addr is an ordinary host on the internet.
func isPublic(addr netip.Addr) bool {
	if nat64.Contains(addr) {
		bytes := addr.As16()
		addr = netip.AddrFrom4([4]byte(bytes[12:]))
	}
	if isLocal(addr) || !addr.Is4() && !globalIPv6.Contains(addr) {
		return false
	}
	return !slices.ContainsFunc(reserved, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// mayCarrySecret reports whether a request is encrypted, or can stay on the local network: a name leads there only
// if a local address is among the allowed hosts. route.permits has the last word, once the name is resolved.
func (t target) mayCarrySecret(allowed []string) bool {
	if t.url.Scheme == "https" {
		return true
	}
	if addr, err := netip.ParseAddr(t.name); err == nil {
		return isLocal(addr)
	}
	return slices.ContainsFunc(allowed, func(host string) bool {
		if withPort, err := netip.ParseAddrPort(host); err == nil {
			return withPort.Port() == t.port && isLocal(withPort.Addr())
		}
		addr, err := netip.ParseAddr(host)
		return err == nil && isLocal(addr)
	})
}

// route is what decides where a connection may go. Connections are pooled by route, so that one is never
// reused under other rules than it was dialled under.
type route struct {
	packageName string
	hosts       []string
	// clearSecret says that the request holds a secret and is not encrypted.
	clearSecret bool
}

// permits judges the address that is about to be dialled, after any name has been resolved.
func (r route) permits(to netip.AddrPort) error {
	addr := to.Addr().Unmap().WithZone("")
	if r.clearSecret && !isLocal(addr) {
		return denial("a secret is not sent in clear text beyond the local network: use https")
	}
	if !isPublic(addr) && !domain.HostMatches(r.hosts, addr.String(), to.Port()) {
		return denial(fmt.Sprintf("%s is not a public address, so it must be allowed itself: hookwell package allow %s %s",
			addr, r.packageName, netip.AddrPortFrom(addr, to.Port())))
	}
	return nil
}

// denial is a refusal by the owner's rules, as against a failure of the network.
type denial string

func (d denial) Error() string { return string(d) }
