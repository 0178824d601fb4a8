package control

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/github"
	"github.com/hookwell/hookwell/projections/history"
)

// check lists a hook's failures, counts them in its report, and returns those to ask for.
func (p *catchUpPass) check(ctx context.Context, hook *checkedHook) ([]missed, error) {
	began, key := p.config.Store.Now(), hook.Repository+" "+hook.RemoteID
	since := latest(hook.Since.Truncate(time.Second), began.Add(-p.config.GitHub.Retention()))
	hook.firstCheck = p.settled[key].IsZero()
	// What was settled at a time yet to come was settled under a wrong clock.
	if settled := p.settled[key]; !p.bidden && settled.Before(began) {
		since = latest(since, settled)
	}
	var attempts []github.Attempt
	listErr := p.inTurn(ctx, hook, func(access hookAccess) (err error) {
		attempts, err = p.config.GitHub.Attempts(ctx, access.token, hook.ref(), since)
		return fromGitHub(err)
	})
	if listErr != nil && !errors.Is(listErr, github.ErrTooManyAttempts) {
		return nil, listErr
	}
	found, oldestOpen, err := p.sortOut(ctx, hook, github.Failures(attempts))
	if err == nil && len(found) > 0 {
		err = p.checkDestination(ctx, hook)
	}
	if err != nil {
		return nil, err
	}
	p.settled[key] = began.Add(-github.ListingLag)
	if !oldestOpen.IsZero() && oldestOpen.Before(p.settled[key]) {
		p.settled[key] = oldestOpen
	}
	return found, listErr
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// checkDestination refuses a hook whose redeliveries would go to a retired URL, or to another server.
func (p *catchUpPass) checkDestination(ctx context.Context, hook *checkedHook) error {
	return p.inTurn(ctx, hook, func(access hookAccess) error {
		sends, err := p.config.GitHub.Sends(ctx, access.token, hook.ref(), access.url)
		if err == nil && !sends {
			return domain.Errorf(domain.CodeConflict, "the hook is not active, or does not have the webhook's present URL: "+
				"run `hookwell webhook apply %s %s --repo %s --active`", access.pkg.Release.KodyID, access.webhook.Name, hook.Repository)
		}
		return fromGitHub(err)
	})
}

// sortOut returns the failures to ask for now, and the time of the oldest that is asked for now or may be later.
func (p *catchUpPass) sortOut(
	ctx context.Context, hook *checkedHook, failures []github.Failure,
) (found []missed, oldestOpen time.Time, err error) {
	if failures, err = p.neverArrived(ctx, hook, failures); err != nil || len(failures) == 0 {
		return nil, time.Time{}, err
	}
	oldestOpen = failures[0].First().At
	asked, err := p.asksSince(oldestOpen.Add(-github.ListingLag))
	if err != nil {
		return nil, time.Time{}, err
	}
	for _, f := range failures {
		asks, now := asked[strconv.FormatInt(f.First().ID, 10)], p.config.Store.Now()
		if f.OnItsWay(asks, now) || !p.bidden && f.BackingOff(asks, now) {
			hook.report.Waiting++
		} else {
			hook.report.Missed++
			found = append(found, missed{f, hook})
		}
	}
	return found, oldestOpen, nil
}

// neverArrived leaves out, and counts, the failures that are here, may be here, or were refused on purpose.
func (p *catchUpPass) neverArrived(
	ctx context.Context, hook *checkedHook, failures []github.Failure,
) (absent []github.Failure, err error) {
	if err := p.config.Projections.CatchUp(ctx, p.config.Projections.History); err != nil {
		return nil, err
	}
	minutes := map[int64]bool{}
	for _, f := range failures {
		arrived, err := p.config.Deliveries.HasFromGitHub(ctx, p.handle, f.First().GUID)
		if err != nil {
			return nil, err
		}
		if arrived {
			hook.report.Arrived++
			continue
		}
		if !p.withRefused && (f.Refused() || sentWhileDisabled(hook.AppliedHook, f.First())) {
			hook.report.Refused++
			continue
		}
		switch unsure, err := p.mayHaveArrived(f, minutes); {
		case err != nil:
			return nil, err
		case unsure:
			hook.report.Unsure++
		default:
			absent = append(absent, f)
		}
	}
	return absent, nil
}

func sentWhileDisabled(hook *domain.AppliedHook, attempt github.Attempt) bool {
	if attempt.StatusCode == http.StatusNotFound {
		return hook.DisabledAt(attempt.At, github.ClockSlack)
	}
	return hook.DisabledAt(attempt.At, 0)
}

// mayHaveArrived reports whether a delivery that has no GUID on record was accepted at about the time of an attempt.
// Data format 1 has the GUID only where that was the webhook's delivery id. known keeps the answer for each minute,
// so that no delivery is read twice.
func (p *catchUpPass) mayHaveArrived(f github.Failure, known map[int64]bool) (_ bool, err error) {
	for _, attempt := range f {
		first, last := attempt.At.Add(-github.ClockSlack).Truncate(time.Minute), attempt.At.Add(github.ClockSlack)
		for minute := first; minute.Before(last); minute = minute.Add(time.Minute) {
			lacks, read := known[minute.Unix()]
			if !read {
				lacks, err = p.anyLacksGUID(minute)
				known[minute.Unix()] = lacks
			}
			if lacks || err != nil {
				return lacks, err
			}
		}
	}
	return false, nil
}

func (p *catchUpPass) anyLacksGUID(minute time.Time) (bool, error) {
	query := history.Query{Scope: p.handle, Since: minute, Until: minute.Add(time.Minute), Limit: MaxPageSize}
	for {
		deliveries, more, err := p.config.Projections.History.List(query)
		for _, d := range deliveries {
			if lacks, err := p.lacksGUID(d.First); lacks || err != nil {
				return lacks, err
			}
			query.Before = d.First.Position
		}
		if err != nil || !more {
			return false, err
		}
	}
}

func (p *catchUpPass) lacksGUID(e *domain.Event) (bool, error) {
	received, accepted := e.Data.(*domain.DeliveryReceived)
	if !accepted || received.Source != domain.FromURL || received.GitHubGUID != "" {
		return false, nil
	}
	catalog := p.config.Projections.Catalog
	pkg := catalog.Package(received.Package)
	if pkg == nil {
		return false, domain.NotFound("the package has been removed")
	}
	version, err := catalog.Release(pkg, received.Version)
	if err != nil {
		return false, err
	}
	return !github.IdentifiesByGUID(version.Webhook(received.Webhook)), nil
}

// asksSince reads from the log what has been asked for the webhook, by the id of a delivery's first attempt.
func (p *catchUpPass) asksSince(since time.Time) (map[string]github.Asks, error) {
	asked := map[string]github.Asks{}
	for before := uint64(0); ; {
		events, err := p.config.Projections.History.Actions(p.caller.Account.ID, before, MaxPageSize)
		if err != nil || len(events) == 0 {
			return asked, err
		}
		// The newest come first, so a refusal comes before the ask that it answers.
		for _, e := range events {
			if before = e.Position; e.Time.Before(since) {
				return asked, nil
			}
			if target, _ := domain.TargetOf(e.Data); target.Handle != p.handle {
				continue
			}
			switch d := e.Data.(type) {
			case *domain.RedeliveryRefused:
				asks := asked[d.RemoteDelivery]
				asks.Refused, asks.LastRefused = asks.Refused+1, asks.LastRefused || asks.Made == 0
				asked[d.RemoteDelivery] = asks
			case *domain.RedeliveryAsked:
				asks := asked[d.RemoteDelivery]
				asks.Made, asks.Last = asks.Made+1, latest(asks.Last, e.Time)
				asked[d.RemoteDelivery] = asks
			}
		}
	}
}
