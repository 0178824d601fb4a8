package fetch

import (
	"errors"
	"fmt"
	"maps"
	"net/http"

	"github.com/hookwell/hookwell/domain"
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
		if err := s.checkLocation(to); err != nil {
			return target{}, err
		}
	}
	return to, nil
}

// checkLocation refuses a redirect whose URL takes a secret's value to another origin, unless that secret is
// approved for the URL there.
func (s *Session) checkLocation(to target) error {
	s.mu.Lock()
	sent := maps.Clone(s.sent)
	s.mu.Unlock()
	for value, use := range sent {
		name := use.Name
		_, _, approvals, _ := s.grants.Secret(name)
		if scrub.New([]byte(value)).Finds(spell(to.url)) && !approvals.Fill(to.name, to.port, domain.InURL) {
			return denial(fmt.Sprintf("a redirect's URL has the secret %s, which is not approved there: %s",
				name, approveCommand(name, to.url.Host, s.grants.Name(), domain.InURL)))
		}
	}
	return nil
}
