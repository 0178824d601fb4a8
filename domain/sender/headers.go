package sender

import (
	"slices"
	"strings"

	"github.com/hookwell/hookwell/domain/content"
)

// A headerSet is the request headers that an export gets.
type headerSet struct {
	names    map[string]bool // false for those that are withheld whatever prefix they have
	prefixes []string
}

// secretHeaders lists the headers that hold a credential.
func (p *preset) secretHeaders() []string {
	names := []string{"authorization", "proxy-authorization", "cookie"}
	for i := range p.schemes {
		if isCredential(p.schemes[i].algorithm) {
			names = append(names, p.schemes[i].signature.headers()...)
		}
	}
	return names
}

func (s *Sender) headersToExport(declared []string) headerSet {
	patterns := slices.Concat([]string{
		"accept", "content-type", "user-agent", "idempotency-key", "x-request-id", "x-correlation-id",
		"x-github-event", "x-github-delivery", "x-github-hook-id", "x-hub-signature", "x-hub-signature-256",
		"sentry-hook-*", "stripe-signature", "webhook-*",
	}, declared, s.headers, s.id.headers(), s.window.source.headers())
	for _, sc := range s.schemes {
		patterns = slices.Concat(patterns, sc.signature.headers(), sc.timestamp.source.headers(), sc.onlyWith.headers())
		for _, p := range sc.payload {
			patterns = append(patterns, p.source.headers()...)
		}
	}
	set := headerSet{names: map[string]bool{}}
	for _, pattern := range patterns {
		if name, isPrefix := strings.CutSuffix(strings.ToLower(pattern), "*"); isPrefix {
			set.prefixes = append(set.prefixes, name)
		} else {
			set.names[name] = true
		}
	}
	for _, name := range s.secretHeaders() {
		set.names[name] = false
	}
	return set
}

// ExportHeaders returns the headers that the export may see. The caller still drops any that holds the URL.
func (s *Sender) ExportHeaders(r *Request) map[string]string {
	headers := make(map[string]string, min(len(r.Header), 16))
	for name, value := range r.Header {
		allowed, listed := s.exported.names[name]
		if !listed {
			allowed = slices.ContainsFunc(s.exported.prefixes, func(p string) bool { return strings.HasPrefix(name, p) })
		}
		if allowed {
			headers[name] = value
		}
	}
	return headers
}

// ExportQuery returns the query's fields, but for one in which a token is checked.
func (s *Sender) ExportQuery(r *Request) content.Fields {
	return slices.DeleteFunc(r.Query(), func(f content.Field) bool {
		return slices.ContainsFunc(s.schemes, func(sc scheme) bool {
			return sc.algorithm == token && slices.Contains(sc.signature, place{in: inQuery, name: f.Name})
		})
	})
}

// TokenInBody returns the secret as a JSON string in the body has it, quotes and all, for a sender that puts it there.
// The caller masks it.
func (s *Sender) TokenInBody(r *Request) string {
	for i := range s.schemes {
		if sc := &s.schemes[i]; sc.algorithm == token && sc.signature[0].in == inJSON {
			return jsonValue(r.Content().JSON, sc.signature[0].path).Raw
		}
	}
	return ""
}

// ReservedHeader reports whether a header may not be set by a package's answer because it speaks for the connection
// or for the whole origin, which every package shares, or gives orders to a proxy in front.
func ReservedHeader(name string) bool {
	return strings.HasPrefix(name, "x-accel-") || strings.HasPrefix(name, "proxy-") || slices.Contains([]string{
		"set-cookie", "set-cookie2", "clear-site-data", "strict-transport-security", "alt-svc", "nel", "report-to",
		"reporting-endpoints", "service-worker-allowed", "refresh", "link", "www-authenticate",
		"cache-control", "content-security-policy", "x-content-type-options", "idempotent-replayed",
		"connection", "keep-alive", "content-length", "content-encoding", "transfer-encoding", "trailer", "upgrade",
		"x-sendfile", "x-lighttpd-send-file",
	}, name)
}
