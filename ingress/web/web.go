// Package web is control as pages: HTML rendered on the server, with forms that work without JavaScript.
//
// A page is a row of Routes, a handler that calls control, and a file in templates. Only a session opens a
// page: no token does, so nothing here is within an agent's reach.
package web

import (
	"context"
	"fmt"
	"html/template"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/alexedwards/scs/v2"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
)

const (
	// maxFormBytes holds the largest secret, percent-encoded.
	maxFormBytes = 4 * control.MaxSecretBytes
	formTimeout  = 30 * time.Second

	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)

// Config holds the pages' parts.
type Config struct {
	Control  *control.Control
	Requests *control.Requests
	// Origin is where browsers reach the pages.
	Origin domain.Origin
	// BehindProxy says that the last address in X-Forwarded-For is the client's.
	BehindProxy bool
	Now         func() time.Time
	Logger      *slog.Logger
	// Closed ends when the server closes. Only that cuts a form's work short.
	Closed context.Context
}

type site struct {
	Config
	origin      *url.URL
	sessions    *scs.SessionManager
	crossOrigin *http.CrossOriginProtection
	templates   map[string]*template.Template
	flashes     memory[flash]
	submissions memory[*submission]
	// A ServeMux cannot match part of a segment, so the paths that begin with /@ have one of their own.
	account, packages *http.ServeMux
}

// Handler serves every page.
func Handler(config Config) (http.Handler, error) {
	s := &site{Config: config, crossOrigin: http.NewCrossOriginProtection(), account: http.NewServeMux(), packages: http.NewServeMux()}
	var err error
	if s.origin, err = url.Parse(config.Origin.String()); err != nil {
		return nil, err
	}
	if err := s.crossOrigin.AddTrustedOrigin(config.Origin.String()); err != nil {
		return nil, err
	}
	s.sessions = s.newSessions()
	if s.templates, err = s.parseTemplates(); err != nil {
		return nil, err
	}
	for _, route := range Routes() {
		mux := s.account
		if strings.HasPrefix(route.Path, "/@") {
			mux = s.packages
		}
		mux.Handle(route.Method+" "+strings.Replace(route.Path, "/@", "/", 1), s.serve(route))
	}
	s.account.HandleFunc("GET /static/{file}", serveStatic)
	missing := s.serve(Route{Public: true, handle: func(*request) error { return errNoPage }})
	s.account.Handle("/", missing)
	s.packages.Handle("/", missing)
	return s, nil
}

var errNoPage = domain.NotFound("there is no such page")

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	switch {
	case !s.isOwnHost(r.Host):
		http.Error(w, fmt.Sprintf("The pages are not served as %.100q. To reach them by that name, start the server with --admin-origin.", r.Host),
			http.StatusMisdirectedRequest)
	case strings.HasPrefix(r.URL.Path, "/@"):
		s.packages.ServeHTTP(w, r)
	default:
		s.account.ServeHTTP(w, r)
	}
}

// isOwnHost keeps out a stranger's page whose name has been pointed at this address. That takes a name,
// so any IP address passes.
func (s *site) isOwnHost(host string) bool {
	name := strings.ToLower((&url.URL{Host: host}).Hostname())
	_, err := netip.ParseAddr(name)
	return err == nil || name == "localhost" || name == s.origin.Hostname()
}

func (s *site) serve(route Route) http.Handler {
	return s.sessions.LoadAndSave(http.HandlerFunc(func(w http.ResponseWriter, raw *http.Request) {
		r := &request{Request: raw, site: s, route: route, w: w, ctx: raw.Context()}
		r.resumeSession()
		if err := r.admit(); err != nil {
			r.fail(err)
		} else if route.Method == http.MethodPost {
			r.actOnce(route, r.handle)
		} else {
			r.handle()
		}
	}))
}

// admit counts the request against its account's share, and reads its form.
func (r *request) admit() error {
	if r.signedIn {
		if err := r.Requests.Admit(r.Request, r.caller); err != nil {
			return err
		}
	}
	if r.route.Method != http.MethodPost {
		return nil
	}
	if r.crossOrigin.Check(r.Request) != nil {
		return domain.Errorf(domain.CodeForbidden, "this form was sent from another site")
	}
	r.Body = http.MaxBytesReader(r.w, r.Body, maxFormBytes)
	_ = http.NewResponseController(r.w).SetReadDeadline(time.Now().Add(formTimeout)) // fails only when the client has gone
	if err := r.ParseForm(); err != nil {
		// The fields are lost, but the refusal can still go back to the form's page.
		if referrer, err := url.Parse(r.Referer()); err == nil {
			r.PostForm = url.Values{fromField: {referrer.RequestURI()}}
		}
		return domain.Invalid("the form cannot be read, or is over %d KiB", maxFormBytes>>10)
	}
	_ = http.NewResponseController(r.w).SetReadDeadline(time.Time{})
	return nil
}

// handle calls the route's handler, if the session allows that.
func (r *request) handle() {
	user := r.PathValue("user")
	var err error
	switch {
	case r.route.Public:
		err = r.route.handle(r)
	case !r.signedIn:
		err = r.askToSignIn()
	case user != "" && !strings.EqualFold(user, "@"+r.caller.Account.Name):
		err = errNoPage
	case r.route.Method == http.MethodPost && !r.hasCSRFToken():
		err = errStaleForm
	default:
		err = r.route.handle(r)
	}
	if err != nil {
		r.fail(err)
	}
}
