package fetch

import (
	"context"
	"crypto/sha256"
	"errors"
	"net/http"
	"net/http/httptrace"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookwell/hookwell/domain"
)

// Effects records what a run's requests met, to tell whether running it again may help and is safe.
// It is safe for concurrent use.
type Effects struct {
	mu sync.Mutex
	// unsafe counts the requests that may have acted, and would act again.
	unsafe int
	// faults has the routes whose last request met a passing fault, and cut those whose last outlived the run.
	faults, cut map[[8]byte]bool
	retryAfter  time.Duration
	// earlier are the keyed requests that may have acted in earlier attempts and have not been sent in this one.
	earlier, keyed []domain.KeyedRequest
	inSteps        []stepRequest
	fetches        []domain.Fetch
	record         domain.Effects
}

// hop is what the log records of a request.
type hop struct {
	host, allowedAs string
	carried         []domain.SecretUse
}

// Record returns where the requests went, and with which secrets. None may be in flight.
func (e *Effects) Record() domain.Effects {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.record
}

// NewEffects returns the record of an attempt, given the Keyed requests of the attempt before it.
func NewEffects(earlier []domain.KeyedRequest) *Effects {
	return &Effects{earlier: slices.Clone(earlier)}
}

// MayPass reports whether the run met a fault that tends to pass. If the run timed out, so did its open requests.
func (e *Effects) MayPass(timedOut bool) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.faults) > 0 || timedOut && len(e.cut) > 0
}

// Repeatable reports whether every request can be sent again without acting twice.
func (e *Effects) Repeatable() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.unsafe == 0
}

// RetryAfter returns the longest wait that a service asked for.
func (e *Effects) RetryAfter() time.Duration {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.retryAfter
}

// Keyed returns the requests that are safe to repeat only under the same Idempotency-Key.
func (e *Effects) Keyed() []domain.KeyedRequest {
	e.mu.Lock()
	defer e.mu.Unlock()
	all := slices.Concat(e.keyed, e.earlier)
	return all[:min(len(all), MaxPerRun)]
}

func shortHash(text string) [8]byte {
	sum := sha256.Sum256([]byte(text))
	return [8]byte(sum[:])
}

var idempotentMethods = []string{http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodPut, http.MethodDelete}

// Some SDKs make up a new key in every run, which protects nothing from a retry.
const errNewKey = denial("an earlier attempt sent this request under another Idempotency-Key, so it could act twice: " +
	"make the key from webhook.deliveryId, or send it as it is with `hookwell retry`")

// roundTrip sends a request, and records what it met.
func (e *Effects) roundTrip(transport http.RoundTripper, request *http.Request, to hop) (*http.Response, error) {
	sent := domain.KeyedRequest{Route: routeOf(request)}
	key := request.Header.Get("Idempotency-Key")
	idempotent := slices.Contains(idempotentMethods, request.Method)
	keyed := key != "" && !idempotent
	if keyed {
		if sent.Key = shortHash(key); !e.sameKeyAsBefore(sent) {
			return nil, errNewKey
		}
	}
	// The transport may try several connections, and goes on to another only if that cannot repeat an effect.
	var connected, reached atomic.Bool
	trace := &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) {
			connected.Store(true)
			reached.Store(true)
		},
	}
	answer, err := transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))

	e.mu.Lock()
	defer e.mu.Unlock()
	if reached.Load() {
		e.record.AddRequest(to.host, to.allowedAs, to.carried)
	}
	mayHaveActed := connected.Load() && (err != nil || !refusedByService(answer.StatusCode))
	switch {
	case mayHaveActed && keyed:
		e.keyed = append(e.keyed, sent)
	case mayHaveActed && !idempotent:
		e.unsafe++
		e.noteInSteps(request.Context(), domain.KeyedRequest{})
	}
	if keyed {
		e.noteInSteps(request.Context(), sent)
	}
	if err != nil {
		e.noteError(sent.Route, err)
	} else {
		e.noteAnswer(sent.Route, answer)
	}
	return answer, err
}

func routeOf(request *http.Request) [8]byte {
	return shortHash(request.Method + " " + request.URL.String())
}

// sameKeyAsBefore refuses a new key for a route while an earlier attempt's key for it has not come again.
func (e *Effects) sameKeyAsBefore(sent domain.KeyedRequest) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if slices.Contains(e.earlier, sent) || slices.Contains(e.keyed, sent) {
		e.earlier = slices.DeleteFunc(e.earlier, func(r domain.KeyedRequest) bool { return r == sent })
		e.keyed = append(e.keyed, sent) // it may have acted then, whatever it meets now
		return true
	}
	if slices.ContainsFunc(e.earlier, func(r domain.KeyedRequest) bool { return r.Route == sent.Route }) {
		e.unsafe++
		return false
	}
	return true
}

// refusedByService reports whether a status says that the request was not acted on.
func refusedByService(status int) bool {
	moved := status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
	return status/100 == 4 || status == http.StatusServiceUnavailable || moved
}

func (e *Effects) noteAnswer(route [8]byte, answer *http.Response) {
	if answer.StatusCode != http.StatusTooManyRequests && answer.StatusCode/100 != 5 {
		delete(e.faults, route) // the export has tried again by itself, so whatever it fails of is something else
		return
	}
	mark(&e.faults, route)
	e.retryAfter = max(e.retryAfter, domain.ParseRetryAfter(answer.Header.Get("Retry-After"), time.Now()))
}

func (e *Effects) noteError(route [8]byte, err error) {
	_, denied := errors.AsType[denial](err)
	switch {
	case errors.Is(err, context.Canceled):
		mark(&e.cut, route)
	case !denied:
		mark(&e.faults, route)
	}
}

// noteBrokenBody records that an answer was cut off, or timed out, after its headers.
func (e *Effects) noteBrokenBody(answer *http.Response, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.noteError(routeOf(answer.Request), err)
}

func mark(set *map[[8]byte]bool, route [8]byte) {
	if *set == nil {
		*set = map[[8]byte]bool{}
	}
	(*set)[route] = true
}
