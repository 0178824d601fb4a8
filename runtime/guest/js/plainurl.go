package js

import (
	"net/netip"
	"strconv"
	"strings"
)

// plainURL takes apart an http or https URL that the standard's parser would leave as it is, but for adding the first
// slash of the path. Most are like that, and that parser takes many times as long.
func plainURL(text string) (u urlParts, ok bool) {
	scheme, rest, _ := strings.Cut(text, "//")
	defaultPort, known := defaultPorts[scheme]
	if !known || !consistsOf(rest, &plainInURL) {
		return u, false
	}
	rest, query, hasQuery := strings.Cut(rest, "?")
	host, path, _ := strings.Cut(rest, "/")
	hostname, port, hasPort := strings.Cut(host, ":")
	if n, err := strconv.ParseUint(port, 10, 16); hasPort && (err != nil || port[0] == '0' || n == defaultPort) {
		return u, false
	}
	path = "/" + path
	mayHaveDotSegment := strings.Contains(path, "/.") || strings.Contains(path, "%2e") || strings.Contains(path, "%2E")
	if !isPlainHost(hostname) || mayHaveDotSegment || hasQuery && query == "" {
		return u, false
	}
	if u = (urlParts{Protocol: scheme, Host: host, Hostname: hostname, Port: port, Pathname: path}); hasQuery {
		u.Search = "?" + query
	}
	u.Href = scheme + "//" + host + path + u.Search
	return u, true
}

var defaultPorts = map[string]uint64{"http:": 80, "https:": 443}

// isPlainHost leaves out what might be Punycode, or an IPv4 address in any but its usual form.
func isPlainHost(name string) bool {
	last := name[strings.LastIndexByte(name, '.')+1:]
	if last == "" || !consistsOf(name, &plainInHost) || strings.Contains(name, "xn--") {
		return false
	}
	if last[0] >= 'a' {
		return true
	}
	_, err := netip.ParseAddr(name)
	return err == nil
}

const lowerCaseHost = "abcdefghijklmnopqrstuvwxyz0123456789.-"

var plainInHost, plainInURL = setOf(lowerCaseHost), setOf(lowerCaseHost + "ABCDEFGHIJKLMNOPQRSTUVWXYZ_~!$&()*+,;=:@%/?")

func setOf(characters string) (set [256]bool) {
	for _, c := range []byte(characters) {
		set[c] = true
	}
	return set
}

func consistsOf(text string, set *[256]bool) bool {
	for _, c := range []byte(text) {
		if !set[c] {
			return false
		}
	}
	return true
}
