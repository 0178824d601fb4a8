package web

// A form acts once. Each rendering of a page gives its forms a new random value. Two requests with the same value,
// target and fields are one form sent twice, as by a double click: the second waits for the first, and gets its answer.

import (
	"context"
	"crypto/sha256"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/hookwell/hookwell/ingress/control"
)

const (
	onceField = "once"
	// answerLifetime is how long a repeat gets the whole first answer, which may hold a credential. A later one is
	// told only that the form was sent before.
	answerLifetime = time.Minute
	// actTimeout bounds a form's work, which goes on when the browser has left.
	actTimeout = 3 * time.Minute
)

// answer is what a handler has told the browser, as far as it is needed to tell it again.
type answer struct {
	// caller is whose the flash is, and login is set if a session was started.
	caller control.Caller
	login  *control.Login
	flash  *flash
	// Either location is set, for a redirect, or page, with what it was rendered from.
	location string
	page     string
	status   int
	data     any
	header   http.Header
}

// submission is a form that has been sent. Its other fields may be read once done is closed.
type submission struct {
	done     chan struct{}
	ended    time.Time
	location string
	answer   atomic.Pointer[answer]
}

// actOnce calls act, unless this form has been sent before.
func (r *request) actOnce(route Route, act func()) {
	account := r.accountID()
	if route.changesSession {
		account = strangers // the repeat may come with the old session, the new one or none
	}
	if r.PostFormValue(onceField) == "" {
		act()
		return
	}
	// The fields include the session's CSRF token or a password, so only their sender can make this key.
	digest := sha256.Sum256([]byte(r.URL.RequestURI() + "\n" + r.PostForm.Encode()))
	key := string(digest[:])
	first, isNew := r.submissions.add(account, key, &submission{done: make(chan struct{})}, sessionLifetime)
	if !isNew {
		r.repeat(first, act)
		return
	}
	defer close(first.done)
	// A second click makes the browser hang up on the first request, which must not leave its work half done.
	var cancel context.CancelFunc
	r.ctx, cancel = context.WithTimeout(context.WithoutCancel(r.ctx), actTimeout)
	defer cancel()
	defer context.AfterFunc(r.Closed, cancel)()
	act()
	given := r.answer
	given.caller = r.caller
	first.ended, first.location = r.Now(), given.location
	first.answer.Store(&given)
	time.AfterFunc(answerLifetime, func() { first.answer.Store(nil) })
}

func (r *request) repeat(first *submission, act func()) {
	select {
	case <-first.done:
	case <-r.ctx.Done():
		return
	}
	given := first.answer.Load()
	isLate := given == nil || r.Now().Sub(first.ended) > answerLifetime
	var err error
	switch {
	case first.location == "" && (isLate || given.page == ""):
		// The answer was a download or a page, which is no longer at hand. Such forms only read.
		act()
	case isLate:
		if r.signedIn {
			r.putFlash(first.location, notice("This form was already sent %s, so it did not act again.", r.ago(first.ended)))
		}
		err = r.redirect(first.location)
	default:
		err = r.giveAgain(given)
	}
	if err != nil {
		r.fail(err)
	}
}

func (r *request) giveAgain(given *answer) error {
	r.caller = given.caller
	if given.login != nil {
		if err := r.startSession(*given.login); err != nil {
			return err
		}
	}
	if given.flash != nil {
		r.putFlash(given.flash.Page, *given.flash)
	}
	if given.location != "" {
		return r.redirect(given.location)
	}
	for name, values := range given.header {
		if name != "Set-Cookie" {
			r.w.Header()[name] = values
		}
	}
	return r.render(given.status, given.page, given.data)
}
