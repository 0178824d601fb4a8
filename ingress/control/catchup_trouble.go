package control

import (
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/github"
)

// refusalHold is how long the server leaves alone a token or a hook that GitHub has refused, unless it is bidden.
const refusalHold = 6 * time.Hour

// gitHubError is a failed request to GitHub. Its cause may echo a secret, and its text does not.
type gitHubError struct {
	cause error
	text  string
	// ofOneDelivery says that GitHub will not redeliver one delivery, and may well the next.
	ofOneDelivery bool
}

func (e *gitHubError) Error() string { return e.text }
func (e *gitHubError) Unwrap() error { return e.cause }

func fromGitHub(err error) error {
	if err == nil {
		return nil
	}
	return &gitHubError{cause: err}
}

// trouble is why catching up fails, for as long as it does. As an error, it says that a request was held back.
type trouble struct {
	text   string
	status int
	// No request is made before until. Only a rate limit also holds back one that is bidden.
	until       time.Time
	rateLimited bool
}

func (t *trouble) Error() string { return t.text }

// troubleScope is what a trouble affects: a hook or, if that is empty, all that uses a token.
type troubleScope struct {
	account string
	access  domain.Access
	hook    string
}

func troubleScopes(account *domain.Account, hook *domain.AppliedHook) (ofToken, ofHook troubleScope) {
	return troubleScope{account.ID, hook.Access, ""}, troubleScope{account.ID, hook.Access, hook.Identity().ID}
}

// catchUpTroubles keeps what is going wrong, so that the server's log says it once and GitHub is not pestered.
type catchUpTroubles struct {
	logger *slog.Logger

	mu      sync.Mutex
	current map[troubleScope]*trouble
}

func newCatchUpTroubles(logger *slog.Logger) *catchUpTroubles {
	return &catchUpTroubles{logger: logger, current: map[troubleScope]*trouble{}}
}

// hold returns the trouble that forbids a request about a hook now, if any.
func (t *catchUpTroubles) hold(account *domain.Account, hook *domain.AppliedHook, bidden bool, now time.Time) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	ofToken, ofHook := troubleScopes(account, hook)
	for _, known := range []*trouble{t.current[ofToken], t.current[ofHook]} {
		if known != nil && now.Before(known.until) && (known.rateLimited || !bidden) {
			return known
		}
	}
	return nil
}

// note logs an error unless it is the one that is known, and returns what the owner may be told of it.
func (t *catchUpTroubles) note(account *domain.Account, hook *domain.AppliedHook, err error, now time.Time) string {
	if held, is := errors.AsType[*trouble](err); is {
		return held.text
	}
	found, affectsToken := t.describe(err, now)
	ofToken, scope := troubleScopes(account, hook)
	if affectsToken {
		scope = ofToken
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	// The words of one outage differ from request to request, so only the status tells one trouble from another.
	if known := t.current[scope]; known == nil || known.status != found.status {
		t.logger.Warn("cannot catch up with GitHub",
			"user", account.Name, "handle", hook.Handle, "repository", hook.Repository, "error", found.text)
	}
	t.current[scope] = found
	return found.text
}

func (t *catchUpTroubles) describe(err error, now time.Time) (found *trouble, affectsToken bool) {
	failed, is := errors.AsType[*gitHubError](err)
	if !is {
		// A conflict is about the hook or its webhook. The rest is about getting the token.
		return &trouble{text: Explain(err, t.logger).Message}, domain.CodeOf(err) != domain.CodeConflict
	}
	found = &trouble{text: err.Error()}
	refusal, answered := errors.AsType[*github.Refusal](err)
	if !answered || refusal.Status >= http.StatusInternalServerError {
		found.status = http.StatusServiceUnavailable
		return found, !errors.Is(err, github.ErrTooManyAttempts)
	}
	found.status = refusal.Status
	switch {
	case refusal.Wait > 0:
		found.until, found.rateLimited = now.Add(refusal.Wait), true
		found.text += " (nothing is asked of GitHub before " + found.until.UTC().Format(time.RFC3339) + ")"
	case !failed.ofOneDelivery:
		found.until = now.Add(refusalHold)
	}
	return found, found.rateLimited || refusal.Status == http.StatusUnauthorized
}

// passEnded logs what a pass has done for a hook, and forgets the troubles that it did not meet.
func (t *catchUpTroubles) passEnded(account *domain.Account, hook *checkedHook) {
	logger := t.logger.With("user", account.Name, "handle", hook.Handle, "repository", hook.Repository)
	if hook.report.Asked > 0 {
		logger.Info("asked GitHub to redeliver what never arrived", "deliveries", hook.report.Asked)
	}
	if hook.firstCheck && hook.report.Unsure > 0 {
		logger.Warn("cannot tell whether deliveries that GitHub lists as failed have arrived, so they are not asked for",
			"deliveries", hook.report.Unsure)
	}
	if hook.report.Error != nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	ofToken, ofHook := troubleScopes(account, hook.AppliedHook)
	for _, scope := range []troubleScope{ofToken, ofHook} {
		// A rate limit may have begun since this pass made its last request.
		if known := t.current[scope]; known != nil && (!known.rateLimited || !hook.checkedAt.Before(known.until)) {
			logger.Info("catching up with GitHub works again")
			delete(t.current, scope)
		}
	}
}
