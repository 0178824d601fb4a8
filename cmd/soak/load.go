package main

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookwell/hookwell/ingress/control"
)

const (
	signingSecret  = "the soak's signing secret"
	hostilePackage = "hostile"
	// countersEach is how many webhooks of a package add to its counter. Every other one is sync.
	countersEach = 8
	// The pauses keep each webhook under its rate limit, and leave the honest guests some processor.
	counterPause = 125 * time.Millisecond
	hostilePause = 2 * time.Second
)

// load is the senders, one to a webhook.
type load struct {
	server  *server
	service *service
	client  *http.Client
	senders []*sender

	// hostility is read-locked while a hostile delivery is sent, so whoever locks it holds them back.
	hostility             sync.RWMutex
	finishing             atomic.Bool
	running               sync.WaitGroup
	accepted, unavailable atomic.Int64
}

// role is what a sender's webhook does with a delivery.
type role int

const (
	counter role = iota // adds one to its package's counter
	hostile             // misbehaves
	relay               // posts it to the service
)

// sender sends numbered deliveries, and repeats each until it is acknowledged, as a real one would.
type sender struct {
	control.WebhookRef
	path string
	role role
	sync bool

	acknowledged int
	// counts are the results of a sync counter's deliveries.
	counts []int
	fault  error
}

func (l *load) start(ctx context.Context) {
	for _, s := range l.senders {
		l.running.Go(func() {
			for s.fault == nil && ctx.Err() == nil && !l.finishing.Load() {
				s.fault = l.sendNext(ctx, s)
			}
		})
	}
}

// finish waits until each sender's last delivery is acknowledged, so that the fate of none is in doubt.
func (l *load) finish(ctx context.Context) (err error) {
	l.finishing.Store(true)
	l.running.Wait()
	for _, s := range l.senders {
		if s.fault != nil {
			err = errors.Join(err, fmt.Errorf("%s %s: %w", s.Package, s.Webhook, s.fault))
		}
	}
	return errors.Join(err, ctx.Err())
}

func (l *load) nextBody(s *sender) string {
	if s.role == relay {
		return fmt.Sprintf(`{"service":"http://%s/","name":%q}`, l.service.address, s.relayed(s.acknowledged))
	}
	if s.role == hostile {
		misdeeds := []string{"spin", "allocate", "huge-result", "exit", "recurse", "panic", "deadlock", "sleep", "read-file", "flood-log", "huge-call"}
		return fmt.Sprintf(`{"do":%q}`, misdeeds[rand.IntN(len(misdeeds))])
	}
	padding := rand.IntN(16 << 10)
	if rand.IntN(100) == 0 {
		padding = 500 << 10
	}
	return fmt.Sprintf(`{"Do":"count","Text":"n","padding":%q}`, strings.Repeat("x", padding))
}

func (l *load) sendNext(ctx context.Context, s *sender) error {
	if s.role == hostile {
		l.hostility.RLock()
		defer l.hostility.RUnlock()
	}
	id, body := strconv.Itoa(s.acknowledged), l.nextBody(s)
	result, err := l.deliver(ctx, s, id, body)
	if err != nil {
		return err
	}
	s.acknowledged++
	// A failure frees its id, so a duplicate of a delivery that can fail would be a delivery of its own.
	if s.role != counter {
		return nil
	}
	if s.sync {
		count, err := strconv.Atoi(result)
		if err != nil {
			return fmt.Errorf("the result %q is not a count", result)
		}
		s.counts = append(s.counts, count)
	}
	if rand.IntN(10) == 0 {
		if again, err := l.deliver(ctx, s, id, body); err != nil || again != result {
			return errors.Join(fmt.Errorf("delivery %s was answered %s, and its duplicate %s", id, result, again), err)
		}
	}
	return nil
}

// deliver repeats a request until it is acknowledged, and returns the answer's body.
func (l *load) deliver(ctx context.Context, s *sender, id, body string) (string, error) {
	pause := counterPause
	if s.role == hostile {
		pause = hostilePause
	}
	for deadline := time.Now().Add(patience); ctx.Err() == nil; {
		time.Sleep(pause)
		status, answer := l.post(ctx, s.path, id, body)
		switch {
		case status == http.StatusAccepted && !s.sync, status == http.StatusOK && s.sync && s.role != hostile:
			l.accepted.Add(1)
			return answer, nil
		case s.role == hostile && (status == http.StatusBadGateway || strings.Contains(answer, "invocation_in_progress")):
			// One that is in progress is stored, and may take minutes: see catchUp. That it ends is checked with the history.
			return answer, nil
		case status == http.StatusServiceUnavailable:
			l.unavailable.Add(1)
		case status == 0, status == http.StatusConflict, status == http.StatusTooManyRequests, status == http.StatusBadGateway, status == http.StatusGatewayTimeout:
		default:
			return "", fmt.Errorf("%.30s got %d %s", body, status, answer)
		}
		if time.Now().After(deadline) {
			return "", fmt.Errorf("delivery %s, %.30s, still gets %d %s", id, body, status, answer)
		}
	}
	return "", ctx.Err()
}

// post returns the status 0 if no whole answer came.
func (l *load) post(ctx context.Context, path, id, body string) (status int, answer string) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+*l.server.address.Load()+path, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	mac := hmac.New(sha256.New, []byte(signingSecret))
	mac.Write([]byte(body))
	request.Header = http.Header{"X-Id": {id}, "X-Signature": {fmt.Sprintf("%x", mac.Sum(nil))}}
	response, err := l.client.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(text)
}
