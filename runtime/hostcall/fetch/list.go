package fetch

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/hookwell/hookwell/domain"
)

// list adds a hop that began at a time to those that the run's owner is shown.
func (s *Session) list(method string, to target, began time.Time, answer *http.Response, err error) {
	scrubber := s.scrubber.Load()
	made := domain.Fetch{
		Method: fmt.Sprintf("%.20s", method), Host: scrubber.String(to.url.Host), Micros: time.Since(began).Microseconds(),
	}
	if err != nil {
		made.Error = domain.Headline(scrubber.String(PlainError(err)))
	} else {
		made.Status = answer.StatusCode
	}
	s.effects.mu.Lock()
	defer s.effects.mu.Unlock()
	if len(s.effects.fetches) < MaxPerRun {
		s.effects.fetches = append(s.effects.fetches, made)
	}
}

// Fetches returns the run's first MaxPerRun requests, in the order in which they ended.
func (e *Effects) Fetches() []domain.Fetch {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.fetches)
}
