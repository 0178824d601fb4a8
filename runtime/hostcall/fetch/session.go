package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/scrub"
)

// Session makes the fetches of one run. It is safe for concurrent use.
type Session struct {
	// Account is whose share of a shared client the fetches count against.
	Account string

	client    *Client
	packageID string
	grants    Grants
	effects   *Effects
	count     atomic.Int64
	turns     chan struct{}
	notes     notes

	mu sync.Mutex
	// sent names the secrets that the run has used, by value. A later answer may quote an earlier request.
	sent     map[string]domain.SecretUse
	scrubber atomic.Pointer[scrub.Scrubber]
}

// Session starts the fetches of a run.
func (c *Client) Session(packageID string, grants Grants, effects *Effects) *Session {
	return &Session{
		client: c, packageID: packageID, grants: grants, effects: effects,
		turns: make(chan struct{}, MaxInFlight), sent: map[string]domain.SecretUse{},
	}
}

// Restart gives a run that starts again all of its MaxPerRun fetches.
func (s *Session) Restart() { s.count.Store(0) }

// Do makes a request and follows its redirects. The error's text is fit for the guest.
func (s *Session) Do(ctx context.Context, request Request) (Response, error) {
	response, err := s.do(ctx, &request)
	if err == nil {
		return response, nil
	}
	if denied, ok := errors.AsType[denial](err); ok {
		return Response{}, errors.New("fetch denied: " + s.scrubber.Load().String(denied.Error()))
	}
	return Response{}, errors.New("fetch failed: " + s.scrubber.Load().String(PlainError(err)))
}

func (s *Session) do(ctx context.Context, request *Request) (Response, error) {
	if s.count.Add(1) > MaxPerRun {
		return Response{}, fmt.Errorf("a run may make %d fetches", MaxPerRun)
	}
	if err := request.normalise(); err != nil {
		return Response{}, err
	}
	to, err := parseTarget(request.URL)
	if err != nil {
		return Response{}, err
	}
	select {
	case s.turns <- struct{}{}:
		defer func() { <-s.turns }()
	case <-ctx.Done():
		return Response{}, ctx.Err()
	}
	if err := s.client.sockets.takeSlot(ctx, s.Account); err != nil {
		return Response{}, err
	}
	defer s.client.sockets.slots.Give(s.Account, 1)
	allowed := s.client.newAllowance(ctx, s.Account, s.packageID)
	defer allowed.release()
	if err := allowed.take(len(request.Body)); err != nil {
		return Response{}, err
	}

	for redirects := 0; ; redirects++ {
		began := time.Now()
		answer, err := s.send(allowed.ctx, request, to, redirects > 0, allowed)
		if s.list(request.Method, to, began, answer, err); err != nil {
			return Response{}, err
		}
		if !isRedirect(answer) || request.Redirect == "manual" {
			defer answer.Body.Close()
			response, err := s.read(answer, to, allowed)
			response.Redirected = redirects > 0
			return response, err
		}
		answer.Body.Close()
		if request.Redirect == "error" {
			return Response{}, errors.New("the answer is a redirect")
		}
		if redirects == MaxRedirects {
			return Response{}, fmt.Errorf("more than %d redirects", MaxRedirects)
		}
		if to, err = s.redirect(request, to, answer); err != nil {
			return Response{}, err
		}
	}
}

// send makes one hop. Every rule is applied to every hop.
func (s *Session) send(ctx context.Context, request *Request, to target, redirected bool, allowed *allowance) (*http.Response, error) {
	way, err := s.routeTo(to)
	if err != nil {
		return nil, err
	}
	// A Location is another server's text, so its placeholders are not filled.
	fill := filler{session: s, to: to}
	if redirected {
		fill.carried = s.secretsIn(spell(to.url))
	}
	outgoing, err := fill.build(ctx, request, !redirected)
	if err != nil {
		return nil, err
	}
	if err := allowed.take(max(0, int(outgoing.ContentLength)-allowed.bytes)); err != nil {
		return nil, err
	}
	if s.scrubber.Load() != nil {
		// A secret could be read in pieces that the scrubber does not know.
		for _, name := range []string{"Range", "If-Range", "Request-Range"} {
			outgoing.Header.Del(name)
		}
	}
	return s.roundTrip(outgoing, to, way, fill.carried)
}

// routeTo refuses a target whose host is not allowed.
func (s *Session) routeTo(to target) (route, error) {
	way := route{packageName: s.grants.Name(), hosts: s.grants.Hosts()}
	if !to.in(way.hosts) {
		return way, denial(fmt.Sprintf("%s is not an allowed host: hookwell package allow %s %s",
			to.url.Host, way.packageName, to.url.Host))
	}
	return way, nil
}

// roundTrip sends a request that carries some secrets over a connection of its route.
func (s *Session) roundTrip(outgoing *http.Request, to target, way route, carried []domain.SecretUse) (*http.Response, error) {
	way.clearSecret = len(carried) > 0 && to.url.Scheme != "https"
	sent := hop{to.url.Host, to.allowedAs(way.hosts), carried}
	if s.scrubber.Load().Finds(sent.host) {
		sent.host = sent.allowedAs
	}
	return s.effects.roundTrip(s.client.pool(s.packageID, way), outgoing, sent)
}

// secretsIn returns those of the secrets that the run has sent which a text holds.
func (s *Session) secretsIn(text string) (found []domain.SecretUse) {
	if !s.scrubber.Load().Finds(text) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for value, use := range s.sent {
		if scrub.New([]byte(value)).Finds(text) {
			found = append(found, use)
		}
	}
	return found
}

func (s *Session) read(answer *http.Response, from target, allowed *allowance) (Response, error) {
	body, err := io.ReadAll(io.TeeReader(io.LimitReader(answer.Body, MaxBodyBytes+1), allowed))
	if err != nil {
		s.effects.noteBrokenBody(answer, err)
		return Response{}, err
	}
	scrubber := s.scrubber.Load()
	if scrubber != nil && len(body) > 0 && isEncoded(answer.Header) {
		return Response{}, errors.New("the response has an encoding that was not asked for, and cannot be checked for secrets")
	}
	response := Response{Status: answer.StatusCode, URL: scrubber.String(spell(from.url)), Body: scrubber.Bytes(body)}
	if max(len(body), len(response.Body)) > MaxBodyBytes {
		return Response{}, fmt.Errorf("the response's body is over %d MiB", MaxBodyBytes>>20)
	}
	if len(response.Body) != len(body) {
		answer.Header.Del("Content-Length")
	}
	for _, name := range slices.Sorted(maps.Keys(answer.Header)) {
		shown := scrubber.String(strings.ToLower(name))
		for _, value := range answer.Header[name] {
			response.Headers = append(response.Headers, [2]string{shown, scrubber.String(value)})
		}
	}
	return response, nil
}

// isEncoded reports whether the body is still compressed. The transport removes the header when it inflates.
func isEncoded(header http.Header) bool {
	return slices.ContainsFunc(header.Values("Content-Encoding"), func(v string) bool {
		return v != "" && !strings.EqualFold(v, "identity")
	})
}

func (s *Session) remember(use domain.SecretUse, value []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ok := s.sent[string(value)]; ok {
		return
	}
	s.sent[string(value)] = use
	var values [][]byte
	for value := range s.sent {
		values = append(values, []byte(value))
	}
	s.scrubber.Store(scrub.New(values...))
}
