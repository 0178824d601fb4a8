package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
)

// maxDrained is how much of an answer is read so that its connection can be used again.
const maxDrained = 64 << 10

var errForwardTimeout = fmt.Errorf("no answer in %v", domain.ForwardTimeout)

// Forward passes a sender's request on to a destination, under the rules of a fetch. Only the destination's own URL
// and headers have their placeholders filled, and the request is not sent unless all of them can be. No redirect is
// followed.
func (s *Session) Forward(ctx context.Context, destination *manifest.Destination, r domain.Relayed) domain.Answer {
	answer, err := s.forward(ctx, destination, r)
	if err == nil {
		return answer
	}
	if denied, is := errors.AsType[denial](err); is {
		return domain.Answer{Denied: true, Error: s.scrubber.Load().String(denied.Error())}
	}
	timedOut := errors.Is(err, errForwardTimeout)
	return domain.Answer{TimedOut: timedOut, Error: s.scrubber.Load().String(PlainError(err))}
}

func (s *Session) forward(ctx context.Context, destination *manifest.Destination, r domain.Relayed) (domain.Answer, error) {
	to, err := parseTarget(destination.URL)
	if err != nil {
		return domain.Answer{}, denial(err.Error())
	}
	way, err := s.routeTo(to)
	if err != nil {
		return domain.Answer{}, err
	}
	if err := s.client.sockets.takeSlot(ctx, s.Account); err != nil {
		return domain.Answer{}, err
	}
	defer s.client.sockets.slots.Give(s.Account, 1)
	ctx, cancel := context.WithTimeoutCause(ctx, domain.ForwardTimeout, errForwardTimeout)
	defer cancel()
	fill := filler{session: s, to: to, room: MaxHeaderBytes}
	request, err := fill.buildForward(ctx, destination, r)
	if err != nil {
		return domain.Answer{}, denial(err.Error())
	}
	began := time.Now()
	response, err := s.roundTrip(request, to, way, fill.carried)
	if err != nil {
		s.list(r.Method, to, began, nil, err)
		return domain.Answer{}, err
	}
	defer response.Body.Close()
	answer := domain.Answer{Status: response.StatusCode}
	if failure, _ := answer.Failure(); failure == "" {
		_, _ = io.CopyN(io.Discard, response.Body, maxDrained) // the status has said all
		return answer, nil
	}
	s.list(r.Method, to, began, response, nil)
	// More is read than is kept, so that the cut does not leave a part of a secret that the scrubber cannot know.
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxDrained))
	if !isEncoded(response.Header) {
		body = s.scrubber.Load().Bytes(body)
		answer.Output = strings.ToValidUTF8(string(body[:min(len(body), domain.MaxAnswerOutput)]), "\ufffd")
	}
	answer.RetryAfterHeader = response.Header.Get("Retry-After")
	return answer, nil
}

// buildForward returns the request as it is sent. What the sender wrote is never searched for placeholders.
func (f *filler) buildForward(ctx context.Context, destination *manifest.Destination, r domain.Relayed) (*http.Request, error) {
	address := f.address(true)
	address.RawQuery = r.QueryBeside(address.RawQuery)
	request, err := http.NewRequestWithContext(ctx, r.Method, "", bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	request.URL = forTransport(address)
	request.Header.Set("User-Agent", "Hookwell")
	for name, value := range r.Headers {
		request.Header.Set(name, value)
	}
	for _, name := range slices.Sorted(maps.Keys(destination.Headers)) {
		request.Header.Set(name, f.header(name, destination.Headers[name]))
	}
	if left := f.session.notes.unfilled; len(left) > 0 {
		return nil, errors.New(left[0].refusal(f.session.grants.Name()))
	}
	return request, f.err
}

// ForwardNeeds returns the commands that would allow what Forward denies a destination. It sends nothing.
func (s *Session) ForwardNeeds(destination *manifest.Destination) (commands []string) {
	to, err := parseTarget(destination.URL)
	if err != nil {
		return nil // no command mends that, and an attempt reports it
	}
	if !to.in(s.grants.Hosts()) {
		commands = append(commands, "hookwell package allow "+s.grants.Name()+" "+domain.QuoteHost(to.url.Host))
	}
	fill := filler{session: s, to: to, room: MaxHeaderBytes}
	_, _ = fill.buildForward(context.Background(), destination, domain.Relayed{}) // for its notes
	for _, left := range s.notes.unfilled {
		if !left.clearText {
			commands = append(commands, left.command(s.grants.Name()))
		}
	}
	return commands
}

// refusal says why a forward that needs the placeholder was not sent.
func (u unfilled) refusal(pkg string) string {
	switch {
	case u.clearText:
		return "the secret " + u.secret + " is not sent in clear text beyond the local network: use https"
	case u.missing:
		return "the secret " + u.secret + " is not set: " + u.command(pkg)
	}
	return fmt.Sprintf("the secret %s is not approved for %s: %s", u.secret, u.host, u.command(pkg))
}
