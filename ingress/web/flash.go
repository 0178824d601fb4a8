package web

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
)

const (
	// flashLifetime is how long a flash waits for its page. One that waits for a sign-in has flashLifetimeSignedOut.
	flashLifetime          = 5 * time.Minute
	flashLifetimeSignedOut = time.Hour

	// refreshHeader marks the requests with which the script updates a page. Nobody would see a flash that one took.
	refreshHeader = "Hookwell-Refresh"
)

// flash is what a form leaves for the page that follows it, which shows it once.
type flash struct {
	// Page is the path of that page.
	Page   string
	Notice string
	// Credential is a URL, a token or a secret's value, and Subject names whose it is.
	Subject, Credential string
	// Secret goes with a URL, for a webhook that has its own.
	Secret string
	// Kind goes with a token.
	Kind domain.TokenKind
	// Refusal is set, and nothing else, if the form did not work.
	Refusal *refusal
}

func notice(format string, args ...any) flash { return flash{Notice: fmt.Sprintf(format, args...)} }

// accountID is strangers unless the request has a session.
func (r *request) accountID() string {
	if r.caller.Account == nil {
		return strangers
	}
	return r.caller.Account.ID
}

// putFlash names the flash in a cookie, and not in the session. After a double click the browser may still fetch the
// page that follows the first request, and drop it. That fetch must not take the flash of the second.
func (r *request) putFlash(page string, f flash) {
	page, _, _ = strings.Cut(page, "#")
	f.Page, _, _ = strings.Cut(page, "?")
	id, lifetime := rand.Text(), flashLifetime
	if r.accountID() == strangers {
		lifetime = flashLifetimeSignedOut
	}
	r.flashes.add(r.accountID(), id, f, lifetime)
	r.setCookie("flash", id, lifetime, http.SameSiteLaxMode)
	r.answer.flash = &f
}

// takeFlash returns the flash that waits for this page, if there is one.
func (r *request) takeFlash() flash {
	if !r.signedIn || r.Method != http.MethodGet || r.Header.Get(refreshHeader) != "" {
		return flash{}
	}
	id := r.cookie("flash")
	for _, account := range []string{r.accountID(), strangers} {
		if f, found := r.flashes.get(account, id); found && f.Page == r.URL.Path && r.flashes.forget(account, id) {
			return f
		}
	}
	return flash{}
}

// hasDroppedForm reports whether this browser sent a form after its session had ended.
func (r *request) hasDroppedForm() bool {
	_, found := r.flashes.get(strangers, r.cookie("flash"))
	return found
}
