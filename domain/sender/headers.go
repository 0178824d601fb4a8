package sender

import (
	"slices"
	"strings"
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
		if p.schemes[i].algorithm == token {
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
		patterns = slices.Concat(patterns, sc.signature.headers(), sc.timestamp.source.headers())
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
