package domain

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// Origin is where senders reach ingress: a scheme, a host and, behind a proxy, a path prefix.
type Origin struct {
	scheme, host string
	// prefix is as it stands in a URL, with no trailing slash, and prefixSegments is the same decoded.
	prefix         string
	prefixSegments []string
}

// ParseOrigin reads an origin such as https://example.com/hooks.
func ParseOrigin(text string) (Origin, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return Origin{}, Invalid("%q is not an origin: give one such as https://hooks.example.com, with an optional path", text)
	}
	prefix := strings.TrimRight(u.EscapedPath(), "/")
	return Origin{u.Scheme, strings.ToLower(u.Host), prefix, pathSegments(prefix)}, nil
}

// ParseAdminOrigin reads where browsers reach the pages, which are served at the root of their host.
func ParseAdminOrigin(text string) (Origin, error) {
	origin, err := ParseOrigin(text)
	if err != nil || origin.prefix != "" {
		return Origin{}, Invalid("%q is not an admin origin: give one such as https://admin.example.com, with no path", text)
	}
	return origin, nil
}

func (o Origin) String() string { return o.scheme + "://" + o.host + o.prefix }

// Host returns the host, with its port if it has one.
func (o Origin) Host() string { return o.host }

// IsHTTPS reports whether the scheme is https.
func (o Origin) IsHTTPS() bool { return o.scheme == "https" }

// NameAndPort returns the host's name and its port, which may be the scheme's own.
func (o Origin) NameAndPort() (name, port string) {
	u := url.URL{Host: o.host}
	if o.IsHTTPS() {
		return u.Hostname(), cmp.Or(u.Port(), "443")
	}
	return u.Hostname(), cmp.Or(u.Port(), "80")
}

// Address is the parts of a minted URL.
type Address struct{ User, Package, Webhook, Secret string }

// URL returns the minted URL.
func (o Origin) URL(a Address) string {
	return o.String() + "/@" + a.User + "/webhooks/" + a.Package + "/" + a.Webhook + "/" + a.Secret
}

// Resolve reads a request target, whose prefix a proxy may have passed on or taken off. It also returns the
// URL as the sender wrote it, which some senders sign.
func (o Origin) Resolve(target string) (address Address, public string, ok bool) {
	path, _, _ := strings.Cut(target, "?")
	segments, prefix := pathSegments(path), o.prefix
	if n := len(o.prefixSegments); len(segments) == n+5 && slices.Equal(segments[:n], o.prefixSegments) {
		segments, prefix = segments[n:], ""
	}
	if len(segments) != 5 || segments[1] != "webhooks" {
		return Address{}, "", false
	}
	user, ok := strings.CutPrefix(segments[0], "@")
	return Address{user, segments[2], segments[3], segments[4]}, o.scheme + "://" + o.host + prefix + target, ok
}

func pathSegments(path string) []string {
	segments := make([]string, 0, 8)
	for segment := range strings.SplitSeq(path, "/") {
		if decoded, err := url.PathUnescape(segment); err == nil {
			segment = decoded
		}
		if segment != "" {
			segments = append(segments, segment)
		}
	}
	return segments
}
