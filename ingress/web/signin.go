package web

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

// ownPage matches the addresses to which signing in may lead. A backslash would let a cleaned path pass for a host.
var ownPage = regexp.MustCompile(`^/(account/|@)[^\\\s]*$`)

var errMistyped = domain.Invalid("the two passwords differ")

func goHome(r *request) error { return r.redirect(homePath) }

// askToSignIn leads, after the sign-in, to the page that was asked for or, for a form, to the page that it was on.
func (r *request) askToSignIn() error {
	next := r.URL.RequestURI()
	if r.Method == http.MethodPost {
		if next = r.from(); next != "" && r.route.Path != logoutPath {
			r.keepRefusal(errSignedOut, next)
		}
	}
	if !ownPage.MatchString(next) {
		return r.redirect(loginPath)
	}
	return r.redirect(loginPath + "?next=" + url.QueryEscape(next))
}

func (r *request) goOn() error {
	if next := r.FormValue("next"); ownPage.MatchString(next) {
		return r.redirect(next)
	}
	return goHome(r)
}

type loginView struct{ Name, Next, Problem string }

func loginPage(r *request) error {
	if r.signedIn {
		return r.goOn()
	}
	v := loginView{Next: r.FormValue("next")}
	if r.hasDroppedForm() {
		v.Problem = "your session has ended, so nothing was done. Sign in to go back to the form"
	}
	return r.show("login", v)
}

// client returns the browser's address. Of X-Forwarded-For only the last entry is the proxy's own word.
func (r *request) client() netip.Addr {
	forwarded := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
	last := strings.TrimSpace(forwarded[strings.LastIndex(forwarded, ",")+1:])
	if address, err := netip.ParseAddr(last); err == nil && r.BehindProxy {
		return address
	}
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // peers with no address share an allowance
	return peer.Addr()
}

func (r *request) attempt(passwordField string) control.Attempt {
	return control.Attempt{
		Name: r.field("name"), Password: r.PostFormValue(passwordField), Address: r.client(), Browser: r.cookie("browser"),
	}
}

func signIn(r *request) error {
	login, err := r.Control.Logins.SignIn(r.ctx, r.attempt("password"))
	if err != nil {
		status := api.StatusOf(err)
		if throttled, is := errors.AsType[*control.Throttled](err); is {
			status = http.StatusTooManyRequests
			r.w.Header().Set("Retry-After", fmt.Sprint(throttled.Wait.Seconds()))
		}
		return r.render(status, "login", loginView{r.field("name"), r.FormValue("next"), r.explain(err)})
	}
	if err := r.startSession(login); err != nil {
		return err
	}
	return r.goOn()
}

func signOut(r *request) error {
	if err := errors.Join(r.sessions.Destroy(r.ctx), r.Control.Logins.SignOut(r.ctx, r.caller)); err != nil {
		return err
	}
	return r.redirect(loginPath)
}

func setupPage(r *request) error { return r.showSetup(http.StatusOK, "") }

func (r *request) showSetup(status int, problem string) error {
	invitation, err := r.Control.Logins.OpenLink(r.PathValue("token"))
	if err != nil {
		return err
	}
	r.caller = control.Caller{} // the link may be for another account than the session's
	return r.render(status, "setup", map[string]any{"Invitation": invitation, "Problem": problem})
}

func (r *request) newPassword() (string, error) {
	if r.PostFormValue("password") != r.PostFormValue("again") {
		return "", errMistyped
	}
	return r.PostFormValue("password"), nil
}

func setUp(r *request) error {
	var login control.Login
	password, err := r.newPassword()
	if err == nil {
		login, err = r.Control.Logins.UseLink(r.ctx, r.PathValue("token"), password, r.client())
	}
	if err != nil {
		return r.showSetup(api.StatusOf(err), r.explain(err))
	}
	if err := r.startSession(login); err != nil {
		return err
	}
	return goHome(r)
}

func passwordPage(r *request) error { return r.show("password", nil) }

func changePassword(r *request) error {
	var login control.Login
	password, err := r.newPassword()
	if err == nil {
		login, err = r.Control.Logins.ChangePassword(r.ctx, r.caller, r.attempt("current"), password)
	}
	if err == nil {
		err = r.startSession(login)
	}
	return r.finish(err, passwordPath, notice("Changed your password, and signed out every other browser."))
}
