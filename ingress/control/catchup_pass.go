package control

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/scrub"
	"github.com/hookwell/hookwell/ingress/github"
)

const (
	// askSpacing is the least time that GitHub wants between two requests that change something.
	askSpacing = time.Second
	// maxRefusedAsks is how many single deliveries GitHub may refuse before a pass leaves their hook alone.
	maxRefusedAsks = 3
)

// catchUpPass checks a webhook's hooks once, and asks for what they missed.
type catchUpPass struct {
	*CatchUpService
	caller Caller
	handle string
	// bidden says that the caller asked for this pass.
	bidden, withRefused bool

	turn   chan struct{}
	cancel context.CancelFunc
	done   chan struct{}

	// These go from pass to pass. settled has, by hook, the time before which nothing is left to ask for.
	settled map[string]time.Time
	nextAsk time.Time

	// progress guards what result reads.
	progress sync.Mutex
	hooks    []*checkedHook
	err      error
}

// checkedHook is one hook in a pass.
type checkedHook struct {
	*domain.AppliedHook
	report    HookCaughtUp
	checkedAt time.Time
	// firstCheck says that no pass has checked the hook since the server started.
	firstCheck bool
	// refusedAsks counts GitHub's refusals of single deliveries. Nothing more is asked of a hook that is stopped.
	refusedAsks int
	stopped     bool
}

func (h *checkedHook) ref() github.HookRef {
	return github.HookRef{Repository: h.Repository, ID: h.RemoteID}
}

// missed is a delivery to ask for.
type missed struct {
	github.Failure
	hook *checkedHook
}

func (p *catchUpPass) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *catchUpPass) result() (CaughtUp, error) {
	out := CaughtUp{Running: !p.ended()}
	p.progress.Lock()
	defer p.progress.Unlock()
	for _, hook := range p.hooks {
		out.Hooks = append(out.Hooks, hook.report)
	}
	return out, p.err
}

func (p *catchUpPass) update(change func()) {
	p.progress.Lock()
	defer p.progress.Unlock()
	change()
}

func (p *catchUpPass) run(ctx context.Context) {
	hooks, _ := read(p.core, func(catalog *domain.Catalog) ([]*domain.AppliedHook, error) {
		return appliedHooks(catalog, p.handle), nil
	})
	var all []missed
	for _, applied := range hooks {
		hook := &checkedHook{AppliedHook: applied, checkedAt: p.config.Store.Now()}
		hook.report = HookCaughtUp{Repository: applied.Repository, RemoteID: applied.RemoteID}
		found, err := p.check(ctx, hook)
		p.update(func() { p.hooks = append(p.hooks, hook) })
		p.noteFailure(ctx, hook, err)
		all = append(all, found...)
	}
	slices.SortFunc(all, func(a, b missed) int { return github.CompareAttempts(a.First(), b.First()) })
	for _, m := range all {
		// After a long outage the oldest expire while the pass runs, and GitHub's refusals would stop it.
		expired := p.config.Store.Now().Sub(m.First().At) > p.config.GitHub.Retention()-github.ClockSlack
		if !expired && !m.hook.stopped && pause(ctx, time.Until(p.nextAsk)) == nil {
			p.noteFailure(ctx, m.hook, p.ask(ctx, m))
		}
	}
	if ctx.Err() != nil {
		p.update(func() {
			p.err = domain.Errorf(domain.CodeConflict, "another catch-up has taken over, or the server is stopping")
		})
		return
	}
	for _, hook := range p.hooks {
		p.troubles.passEnded(p.caller.Account, hook)
	}
}

// noteFailure reports an error of a hook's, if there is one, and decides whether the pass goes on with that hook.
func (p *catchUpPass) noteFailure(ctx context.Context, hook *checkedHook, err error) {
	if err == nil || ctx.Err() != nil {
		return
	}
	if failed, is := errors.AsType[*gitHubError](err); is && failed.ofOneDelivery {
		hook.refusedAsks++
		hook.stopped = hook.refusedAsks == maxRefusedAsks
	} else {
		hook.stopped = !errors.Is(err, github.ErrTooManyAttempts)
	}
	text := p.troubles.note(p.caller.Account, hook.AppliedHook, err, p.config.Store.Now())
	p.update(func() { hook.report.Error = &text })
}

// hookAccess is what a request about a hook needs, as it is at this moment.
type hookAccess struct {
	declared
	token, url string
}

// inTurn calls request in the account's turn. The webhook and the token's approval are read anew each time, since a
// pass can last for hours. An error of GitHub's comes back as a *gitHubError.
func (p *catchUpPass) inTurn(ctx context.Context, hook *checkedHook, request func(hookAccess) error) error {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if host := p.config.GitHub.Host(); hook.Access.Host != host {
		return domain.Errorf(domain.CodeConflict, "the hook is at %s, and the server's --github-api is at %s", hook.Access.Host, host)
	}
	if err := p.troubles.hold(p.caller.Account, hook.AppliedHook, p.bidden, p.config.Store.Now()); err != nil {
		return err
	}
	d, err := read(p.core, func(catalog *domain.Catalog) (declared, error) { return findHandle(catalog, p.caller, p.handle) })
	if err != nil {
		return err
	}
	if err := checkEnabled(d); err != nil {
		return err
	}
	address, err := p.addressOf(p.caller, d)
	if err != nil {
		return err
	}
	token, err := p.integrations.githubToken(ctx, p.caller, d.pkg.ID, Destination{SecretName: hook.Access.TokenSecret})
	if err != nil {
		return err
	}
	access := hookAccess{d, token, p.config.Origin.URL(address)}
	err = request(access)
	p.integrations.noteAnswer(ctx, p.caller, token, err)
	if failed, is := errors.AsType[*gitHubError](err); is {
		failed.text = explainGitHub(failed.cause, scrub.New([]byte(access.url), []byte(address.Secret), []byte(token)))
	}
	return err
}

// ask has GitHub send one delivery again.
func (p *catchUpPass) ask(ctx context.Context, m missed) error {
	return p.inTurn(ctx, m.hook, func(access hookAccess) error {
		// It may have come since the listing, if somebody pressed GitHub's own button.
		arrived, err := p.config.Deliveries.HasFromGitHub(ctx, p.handle, m.First().GUID)
		if err != nil {
			return err
		}
		if arrived {
			p.update(func() { m.hook.report.Missed, m.hook.report.Arrived = m.hook.report.Missed-1, m.hook.report.Arrived+1 })
			return nil
		}
		// Redeliveries take half of the webhook's rate, so that new deliveries still have room.
		p.nextAsk = time.Now().Add(2 * domain.RatePeriod / time.Duration(access.webhook.RateLimitPerMinute))
		err = p.recordAndAsk(access.token, m)
		if err == nil {
			p.update(func() { m.hook.report.Asked++ })
		}
		_ = pause(p.alive, askSpacing) // a server that is stopping asks for nothing more
		return err
	})
}

// recordAndAsk is not cut short by a later pass, which would take an ask that was only recorded to be on its way.
func (p *catchUpPass) recordAndAsk(token string, m missed) error {
	hook, id := m.hook, strconv.FormatInt(m.First().ID, 10)
	err := p.note(p.alive, p.caller, &domain.RedeliveryAsked{
		Target: hook.Target, Repository: hook.Repository, RemoteID: hook.RemoteID, RemoteDelivery: id,
	})
	if err != nil {
		return err
	}
	err = p.config.GitHub.Redeliver(p.alive, token, hook.ref(), m.First().ID)
	// After a 5xx, or no answer, GitHub may send it all the same.
	status := github.StatusOf(err)
	if status == 0 || status >= http.StatusInternalServerError {
		return fromGitHub(err)
	}
	refused := &domain.RedeliveryRefused{Target: hook.Target, RemoteDelivery: id, HTTPStatus: status}
	if err := p.recordAnswer(p.alive, p.caller, refused); err != nil {
		return err
	}
	aboutTheDelivery := []int{http.StatusBadRequest, http.StatusNotFound, http.StatusUnprocessableEntity}
	return &gitHubError{cause: err, ofOneDelivery: slices.Contains(aboutTheDelivery, status)}
}
