package domain

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

const maxHostNameBytes = 253

var (
	hostName = regexp.MustCompile(`^([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}$`)
	// Some resolvers read 2130706433 and 0x7f.1 as addresses, so they may not pass for names.
	numericName = regexp.MustCompile(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)
)

// ParseHost normalises a host as an owner types it: a name, "*." and a name, or an IP address, each with
// an optional port. A URL with no path is reduced to its host.
func ParseHost(text string) (string, error) {
	host, err := parseHost(strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")))
	if err != nil {
		return "", fmt.Errorf("%q is not a host: %w", text, err)
	}
	return host, nil
}

func parseHost(text string) (string, error) {
	if strings.Contains(text, "://") {
		u, err := url.Parse(text)
		if err != nil || u.Host == "" {
			return "", errors.New("write it like api.example.com")
		}
		// Dropping a path in silence would grant more than the owner wrote.
		if strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.User != nil {
			return "", fmt.Errorf("a grant covers a whole host, so write %s", u.Host)
		}
		text = u.Host
	}
	name, port := splitHost(text)
	if port != "" || strings.HasSuffix(text, ":") && name != text {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return "", errors.New("the port must be from 1 to 65535")
		}
		port = strconv.FormatUint(number, 10)
	}
	base, wildcard := strings.CutPrefix(name, "*.")
	name, err := NormalHostName(base)
	if err != nil {
		return "", err
	}
	if wildcard {
		if _, err := netip.ParseAddr(name); err == nil || !strings.Contains(name, ".") {
			return "", errors.New("a wildcard needs a domain of two labels or more, like *.example.com")
		}
		name = "*." + name
	}
	if port == "" {
		return name, nil
	}
	return net.JoinHostPort(name, port), nil
}

// NormalHostName returns the one spelling of a name or IP address, given without port or brackets.
func NormalHostName(name string) (string, error) {
	if addr, err := netip.ParseAddr(name); err == nil {
		if addr.Zone() != "" {
			return "", errors.New("an address may not have a zone")
		}
		return addr.Unmap().String(), nil
	}
	if utf8.RuneCountInString(name) != len(name) {
		ascii, err := idna.Lookup.ToASCII(name)
		if err != nil {
			return "", errors.New("it is not a valid international name")
		}
		name = ascii
	}
	name = strings.TrimSuffix(strings.ToLower(name), ".")
	if len(name) > maxHostNameBytes || !hostName.MatchString(name) || numericName.MatchString(name) {
		return "", errors.New("write it like api.example.com, *.example.com, example.com:8443 or 192.168.1.10")
	}
	return name, nil
}

// HostMatches reports whether any of the hosts, as ParseHost returns them, covers a name from
// NormalHostName and a port. A host with no port covers every port. "*.example.com" covers names at any
// depth under example.com, but not example.com itself.
func HostMatches(hosts []string, name string, port uint16) bool {
	for _, host := range hosts {
		wantName, wantPort := splitHost(host)
		if wantPort != "" && wantPort != strconv.Itoa(int(port)) {
			continue
		}
		if nameCovers(wantName, name) {
			return true
		}
	}
	return false
}

// HostsCover reports whether the hosts cover all that another one does. All are as ParseHost returns them.
func HostsCover(hosts []string, host string) bool {
	name, port := splitHost(host)
	// A host with no port gets port 0, which only one that covers every port matches.
	number, _ := strconv.ParseUint(port, 10, 16)
	return HostMatches(hosts, name, uint16(number))
}

// QuoteHost returns a host as a command must spell it, for a shell to leave it alone.
func QuoteHost(host string) string {
	if strings.ContainsAny(host, "*[") {
		return "'" + host + "'"
	}
	return host
}

// HostsOverlap reports whether two hosts, as ParseHost returns them, both cover some name and port.
func HostsOverlap(a, b string) bool {
	aName, aPort := splitHost(a)
	bName, bPort := splitHost(b)
	sharePort := aPort == "" || bPort == "" || aPort == bPort
	return sharePort && (nameCovers(aName, bName) || nameCovers(bName, aName))
}

func nameCovers(pattern, name string) bool {
	return pattern == name || strings.HasPrefix(pattern, "*.") && strings.HasSuffix(name, pattern[1:])
}

func splitHost(host string) (name, port string) {
	if name, port, err := net.SplitHostPort(host); err == nil {
		return name, port
	}
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		return host[1 : len(host)-1], ""
	}
	return host, ""
}
