package fetch

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/hookwell/hookwell/domain/scrub"
)

func isRedirect(answer *http.Response) bool {
	switch answer.StatusCode {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther,
		http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return answer.Header.Get("Location") != ""
	}
	return false
}

// redirect turns request into the one that follows answer, as the Fetch standard does, and returns its target.
func (s *Session) redirect(request *Request, from target, answer *http.Response) (target, error) {
	location, err := parseReference(answer.Header.Get("Location"))
	if err != nil {
		// The parser's message quotes pieces of the URL, too short for the scrubber to know.
		return target{}, errors.New("a redirect's Location is not valid")
	}
	to, err := parseTarget(spell(from.url.ResolveReference(location)))
	if err != nil {
		return target{}, fmt.Errorf("in a redirect, %w", err)
	}
	status := answer.StatusCode
	if status == http.StatusSeeOther && request.Method != http.MethodHead ||
		status < http.StatusSeeOther && request.Method == http.MethodPost {
		request.Method, request.Body = http.MethodGet, nil
		request.dropHeaders("content-type", "content-encoding", "content-language", "content-location")
	}
	if !to.sameOrigin(from) {
		request.dropHeaders("authorization", "cookie")
		request.Headers = slices.DeleteFunc(request.Headers, func(header [2]string) bool {
			trial := filler{session: s, to: to}
			trial.header(header[1], MaxHeaderBytes)
			return trial.err != nil
		})
	}
	return to, nil
}

// secretsInLocation reports whether a redirect repeats a secret in its URL, and refuses it unless that
// secret is approved for where it leads.
func (s *Session) secretsInLocation(to target) (found bool, err error) {
	s.mu.Lock()
	sent := maps.Clone(s.sent)
	s.mu.Unlock()
	for value, name := range sent {
		if !scrub.New([]byte(value)).Finds(spell(to.url)) {
			continue
		}
		if _, approved, _ := s.grants.Secret(name); !to.in(approved) {
			return true, notApproved(name, to)
		}
		found = true
	}
	return found, nil
}
