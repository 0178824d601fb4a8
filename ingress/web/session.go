package web

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/alexedwards/scs/v2"
	"github.com/go-json-experiment/json"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
)

const (
	sessionLifetime = 24 * time.Hour
	browserLifetime = 365 * 24 * time.Hour
	maxSessions     = 10_000

	loginKey = "login"
	csrfKey  = "csrf"
	flashKey = "flash"
)

// sessionStore is in memory, and bounded, which scs's own is not.
type sessionStore struct {
	sessions *lru.Cache[string, storedSession]
}

type storedSession struct {
	data    []byte
	expires time.Time
}

func (s sessionStore) Find(token string) ([]byte, bool, error) {
	session, found := s.sessions.Get(token)
	return session.data, found && time.Now().Before(session.expires), nil
}

func (s sessionStore) Commit(token string, data []byte, expires time.Time) error {
	s.sessions.Add(token, storedSession{data, expires})
	return nil
}

func (s sessionStore) Delete(token string) error {
	s.sessions.Remove(token)
	return nil
}

func (s *site) newSessions() *scs.SessionManager {
	cache, _ := lru.New[string, storedSession](maxSessions) // fails only for a size below 1
	// Not scs.New, whose default store starts a goroutine that nothing would stop.
	return &scs.SessionManager{
		Store: sessionStore{cache}, Codec: scs.GobCodec{}, Lifetime: sessionLifetime, HashTokenInStore: true,
		// Lax, not Strict, since GitHub sends the browser back to a page that needs the session.
		Cookie: scs.SessionCookie{Name: s.cookieName("session"), Path: "/", HttpOnly: true, Secure: s.secure(), SameSite: http.SameSiteLaxMode, Persist: true},
		ErrorFunc: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, control.Explain(err, s.Logger).Message, http.StatusInternalServerError)
		},
	}
}

func (s *site) secure() bool { return s.origin.Scheme == "https" }

// cookieName has the port, since browsers share cookies between the servers of one host.
func (s *site) cookieName(purpose string) string {
	name := "hookwell" + s.origin.Port() + "_" + purpose
	if s.secure() {
		return "__Host-" + name
	}
	return name
}

func (r *request) startSession(login control.Login) error {
	if err := r.sessions.Destroy(r.ctx); err != nil {
		return err
	}
	r.sessions.Put(r.ctx, loginKey, login.Session)
	r.sessions.Put(r.ctx, csrfKey, rand.Text())
	http.SetCookie(r.w, &http.Cookie{
		Name: r.cookieName("browser"), Value: login.Browser, Path: "/", MaxAge: int(browserLifetime / time.Second),
		HttpOnly: true, Secure: r.secure(), SameSite: http.SameSiteStrictMode,
	})
	return nil
}

// flash is what a form leaves for the page that follows it, which shows it once.
type flash struct {
	// Page is the path of that page. Another, polling in a second tab, must not take it.
	Page            string
	Notice, Problem string
	// Credential is a URL, a token or a secret's value, and Subject names whose it is.
	Subject, Credential string
	// Secret goes with a URL, for a webhook that has its own.
	Secret string
}

func notice(format string, args ...any) flash { return flash{Notice: fmt.Sprintf(format, args...)} }

func (r *request) putFlash(page string, f flash) {
	page, _, _ = strings.Cut(page, "#")
	f.Page, _, _ = strings.Cut(page, "?")
	text, _ := json.Marshal(f, domain.AnyJSON) // cannot fail for strings
	r.sessions.Put(r.ctx, flashKey, text)
}

func (r *request) takeFlash() (f flash) {
	if json.Unmarshal(r.sessions.GetBytes(r.ctx, flashKey), &f) != nil || f.Page != r.URL.Path {
		return flash{}
	}
	r.sessions.Remove(r.ctx, flashKey)
	return f
}
