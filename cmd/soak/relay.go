package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

// Two packages post each delivery to the service, and say nothing of retries or of what is kept. The steady one has
// only the service's outages to get through. The mended one begins with a bug.
const (
	steadyRelay = "relay"
	mendedRelay = "relay-mended"
	relayDir    = "testdata/soak/relay-ts"
	brokenDir   = "testdata/soak/broken-ts"
	relaysEach  = 2
)

// relayed returns the name under which a sender's delivery reaches the service.
func (s *sender) relayed(number int) string {
	return fmt.Sprint(s.Package, " ", s.Webhook, " ", number)
}

func (l *load) publishRelay(ctx context.Context, name, dir string) error {
	if err := l.add(ctx, name, dir, relaysEach, relay); err != nil {
		return err
	}
	_, err := api.AllowHost.Call(ctx, l.server.Client, control.PackageHost{Package: name, Host: l.service.address})
	return err
}

// mend does what an owner would about the bug: publishes the fix, and retries what has failed.
func (s *soak) mend(ctx context.Context) error {
	if err := s.load.publish(ctx, mendedRelay, relayDir, newSenders(mendedRelay, relaysEach, relay)); err != nil {
		return err
	}
	retried, err := s.retryAll(ctx, mendedRelay)
	if err == nil && retried == 0 {
		err = errors.New("the broken package left nothing to retry")
	}
	log.Printf("fixed %s, and retried %d deliveries", mendedRelay, retried)
	return err
}

func (s *soak) retryAll(ctx context.Context, pkg string) (int, error) {
	done, err := api.RetryDeliveries.Call(ctx, s.server.Client, control.DeliveryFilter{Package: pkg})
	return done.Retried, err
}

// settleRelays checks that the outages needed no owner, and then has the owner retry what is left. That also ends
// the backoffs, the longest of which would outlast the soak.
func (s *soak) settleRelays(ctx context.Context) error {
	service := s.load.service
	recovered := service.recovered(steadyRelay)
	filter := control.DeliveryFilter{Package: steadyRelay, Outcomes: []domain.Outcome{domain.Failed}, Limit: control.MaxPageSize}
	failed, err := api.ListDeliveries.Call(ctx, s.server.Client, filter)
	if err != nil {
		return err
	}
	log.Printf("the service refused connections %d times, and answered 503 for a while %d times and 429 %d times",
		service.outages[0], service.outages[503], service.outages[429])
	log.Printf("%s: %d that it turned away went again by themselves, and %d wait for the owner",
		steadyRelay, recovered, len(failed.Deliveries))
	// A kill, or the listener's closing, can cut off a POST that has been sent. That one must wait for the owner.
	if cutOff := len(s.server.kills) + service.outages[0]; recovered == 0 || len(failed.Deliveries) > cutOff {
		err = fmt.Errorf("%s did not get through the outages by itself", steadyRelay)
	}
	return errors.Join(err, eventually(ctx, "the relays' deliveries have all run", func() bool {
		// The backlog is read first, since a run that is under way may yet fail.
		idle := s.backlogIsEmpty()
		steady, steadyErr := s.retryAll(ctx, steadyRelay)
		mended, mendedErr := s.retryAll(ctx, mendedRelay)
		return idle && steady+mended == 0 && errors.Join(steadyErr, mendedErr) == nil
	}))
}

// checkService finds each acknowledged delivery at the service, and a kill behind each repeat.
func (s *soak) checkService() error {
	service := s.load.service
	service.mu.Lock()
	defer service.mu.Unlock()
	var missing, unexplained []string
	var acknowledged, repeats int
	for _, sender := range s.load.senders {
		if sender.role != relay {
			continue
		}
		acknowledged += sender.acknowledged
		for number := range sender.acknowledged {
			name := sender.relayed(number)
			times := service.taken[name]
			if len(times) == 0 {
				missing = append(missing, name)
			} else if repeats += len(times) - 1; !killsExplain(s.server.kills, times) {
				unexplained = append(unexplained, fmt.Sprint(name, " at ", clockTimes(times)))
			}
		}
	}
	log.Printf("the service has %d of %d acknowledged deliveries, and %d repeats", acknowledged-len(missing), acknowledged, repeats)
	noKill := fmt.Sprint("the kills at ", clockTimes(s.server.kills), " do not explain the repeats of")
	return errors.Join(faultOf("the service lacks", missing), faultOf(noKill, unexplained))
}

func clockTimes(times []time.Time) (texts []string) {
	for _, at := range times {
		texts = append(texts, at.Format("15:04:05.000"))
	}
	return texts
}

func faultOf(what string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	return fmt.Errorf("%s %d deliveries, such as %q", what, len(names), names[:min(len(names), 3)])
}

// killsExplain reports whether each time that the service took a delivery, but the last, has a kill of its own before
// the next. How soon is not bounded, since a run's wait for a processor does not count against its deadline.
func killsExplain(kills, taken []time.Time) bool {
	// The service may read a request a little after its sender has died.
	const lag = time.Second
	for i, at := range taken[:len(taken)-1] {
		cause := slices.IndexFunc(kills, func(kill time.Time) bool { return kill.After(at.Add(-lag)) })
		if cause < 0 || kills[cause].After(taken[i+1]) {
			return false
		}
		kills = kills[cause+1:]
	}
	return true
}
