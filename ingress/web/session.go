package web

import (
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"time"

	"github.com/alexedwards/scs/v2"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/hookwell/hookwell/ingress/control"
)

const (
	sessionLifetime = 24 * time.Hour
	browserLifetime = 365 * 24 * time.Hour
	maxSessions     = 10_000

	loginKey = "login"
	csrfKey  = "csrf"
	endKey   = "end"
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

func (r *request) cookie(purpose string) string {
	if cookie, err := r.Cookie(r.cookieName(purpose)); err == nil {
		return cookie.Value
	}
	return ""
}

func (r *request) setCookie(purpose, value string, lifetime time.Duration, sameSite http.SameSite) {
	http.SetCookie(r.w, &http.Cookie{
		Name: r.cookieName(purpose), Value: value, Path: "/", MaxAge: int(lifetime / time.Second),
		HttpOnly: true, Secure: r.secure(), SameSite: sameSite,
	})
}

func (r *request) startSession(login control.Login) error {
	if err := r.sessions.Destroy(r.ctx); err != nil {
		return err
	}
	r.sessions.Put(r.ctx, loginKey, login.Session)
	r.sessions.Put(r.ctx, csrfKey, rand.Text())
	r.sessions.Put(r.ctx, endKey, r.Now().Add(sessionLifetime).Unix())
	r.setCookie("browser", login.Browser, browserLifetime, http.SameSiteStrictMode)
	r.answer.login = &login
	return nil
}

// resumeSession ends a session by the server's clock, like all else that expires. scs knows only the machine's.
func (r *request) resumeSession() {
	if r.Now().Unix() < r.sessions.GetInt64(r.ctx, endKey) {
		r.caller, r.signedIn = r.Control.Logins.Resume(r.sessions.GetString(r.ctx, loginKey))
	}
}

func (r *request) hasCSRFToken() bool {
	sent, wanted := r.PostFormValue(csrfKey), r.sessions.GetString(r.ctx, csrfKey)
	return subtle.ConstantTimeCompare([]byte(sent), []byte(wanted)) == 1
}
