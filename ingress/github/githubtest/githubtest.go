// Package githubtest is a GitHub on loopback, written from its documentation of repository webhooks, OAuth apps
// and signed deliveries. It shares no code with the adapter. Only tests import it.
package githubtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// The mock's OAuth app, the user who agrees to it, and a personal token that manages every repository.
const (
	ClientID     = "mock-client-id"
	ClientSecret = "mock-client-secret"
	Login        = "octocat"
	Token        = "ghp_mockPersonalToken"
)

// Config is a hook's configuration.
type Config struct {
	URL         string `json:"url"`
	ContentType string `json:"content_type"`
	Secret      string `json:"secret,omitempty"`
	InsecureSSL any    `json:"insecure_ssl"`
}

// Hook is a repository's webhook.
type Hook struct {
	ID     int      `json:"id"`
	Name   string   `json:"name"`
	Active bool     `json:"active"`
	Events []string `json:"events"`
	Config Config   `json:"config"`
}

// GitHub is the mock. It has the one repository acme/api, and is laid out as an Enterprise Server.
type GitHub struct {
	// API is the value for --github-api, and Host is what a token secret is approved for.
	API, Host string

	t  testing.TB
	mu sync.Mutex
	// TokenLifetime makes OAuth tokens expire, and come with a refresh token. Set it before the flow.
	TokenLifetime time.Duration
	hooks         []Hook
	tokens        map[string]bool
	codes         map[string]grant
	refreshes     map[string]bool
	requests      []string
	deliveries
	intercept func(http.ResponseWriter, *http.Request) bool
}

// Start starts a mock, which stops when the test ends.
func Start(t testing.TB) *GitHub {
	g := &GitHub{t: t, tokens: map[string]bool{Token: true}, codes: map[string]grant{}, refreshes: map[string]bool{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v3/repos/{owner}/{repo}/hooks", g.inRepo(g.list))
	mux.HandleFunc("POST /api/v3/repos/{owner}/{repo}/hooks", g.inRepo(g.create))
	mux.HandleFunc("PATCH /api/v3/repos/{owner}/{repo}/hooks/{id}", g.inRepo(g.update))
	g.routeDeliveries(mux)
	g.routeOAuth(mux)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		g.requests = append(g.requests, r.Method+" "+strings.TrimPrefix(r.URL.Path, "/api/v3"))
		intercept := g.intercept
		g.mu.Unlock()
		if version := r.Header.Get("X-Github-Api-Version"); version != "" && version != "2022-11-28" {
			refuse(w, http.StatusBadRequest, "Bad Request") // as Enterprise Server 3.20 does
		} else if intercept == nil || !intercept(w, r) {
			g.mu.Lock()
			defer g.mu.Unlock()
			mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(g.sending.Wait)
	t.Cleanup(server.Close)
	g.API, g.Host = server.URL+"/api/v3", server.Listener.Addr().String()
	return g
}

// Intercept shows each request to answer first, which reports whether it has answered.
func (g *GitHub) Intercept(answer func(http.ResponseWriter, *http.Request) bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.intercept = answer
}

// Requests returns the method and path of each request so far.
func (g *GitHub) Requests() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.requests)
}

// Hooks returns the repository's hooks, with their secrets.
func (g *GitHub) Hooks() []Hook {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.hooks)
}

// Add gives the repository a hook for pushes, as if somebody had made it by hand.
func (g *GitHub) Add(url string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.hooks = append(g.hooks, Hook{len(g.hooks) + 1, "web", true, []string{"push"}, Config{URL: url, ContentType: "json", InsecureSSL: 0}})
}

// Reply writes a JSON answer.
func Reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func refuse(w http.ResponseWriter, status int, message string) {
	Reply(w, status, map[string]string{"message": message, "status": strconv.Itoa(status)})
}

// Invalid writes the answer to a hook that fails validation.
func Invalid(w http.ResponseWriter, message string) {
	Reply(w, http.StatusUnprocessableEntity, map[string]any{
		"message": "Validation Failed", "errors": []any{map[string]string{"resource": "Hook", "code": "custom", "message": message}},
	})
}

func (g *GitHub) signedIn(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if g.tokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")] {
			next(w, r)
		} else {
			refuse(w, http.StatusUnauthorized, "Bad credentials")
		}
	}
}

func (g *GitHub) inRepo(next http.HandlerFunc) http.HandlerFunc {
	return g.signedIn(func(w http.ResponseWriter, r *http.Request) {
		if strings.EqualFold(r.PathValue("owner")+"/"+r.PathValue("repo"), "acme/api") {
			next(w, r)
		} else {
			refuse(w, http.StatusNotFound, "Not Found")
		}
	})
}

// shown is a hook as the API shows it.
func (h Hook) shown() Hook {
	if h.Config.Secret != "" {
		h.Config.Secret = "********"
	}
	return h
}

func (g *GitHub) list(w http.ResponseWriter, r *http.Request) {
	size, _ := strconv.Atoi(r.FormValue("per_page"))
	page, _ := strconv.Atoi(r.FormValue("page"))
	size, page = min(cmp.Or(size, 30), 100), max(page, 1)
	hooks := []Hook{}
	for _, hook := range g.hooks[min((page-1)*size, len(g.hooks)):min(page*size, len(g.hooks))] {
		hooks = append(hooks, hook.shown())
	}
	if page*size < len(g.hooks) {
		w.Header().Set("Link", fmt.Sprintf(`<%s/repositories/1/hooks?per_page=%d&page=%d>; rel="next"`, g.API, size, page+1))
	}
	Reply(w, http.StatusOK, hooks)
}

func (g *GitHub) create(w http.ResponseWriter, r *http.Request) {
	hook := Hook{ID: len(g.hooks) + 1, Name: "web", Active: true, Events: []string{"push"}}
	if g.read(w, r, &hook) {
		g.hooks = append(g.hooks, hook)
		Reply(w, http.StatusCreated, hook.shown())
	}
}

func (g *GitHub) update(w http.ResponseWriter, r *http.Request) {
	id, _ := strconv.Atoi(r.PathValue("id"))
	if id < 1 || id > len(g.hooks) {
		refuse(w, http.StatusNotFound, "Not Found")
		return
	}
	// An update that gives no secret removes it.
	hook := g.hooks[id-1]
	hook.Config.Secret, hook.Events = "", slices.Clone(hook.Events)
	if g.read(w, r, &hook) {
		g.hooks[id-1] = hook
		Reply(w, http.StatusOK, hook.shown())
	}
}

// read takes a request into a hook. Hooks may share a URL only if they share no event.
func (g *GitHub) read(w http.ResponseWriter, r *http.Request, hook *Hook) bool {
	if json.NewDecoder(r.Body).Decode(hook) != nil {
		refuse(w, http.StatusBadRequest, "Problems parsing JSON")
		return false
	}
	hook.Config.ContentType = cmp.Or(hook.Config.ContentType, "form")
	for _, other := range g.hooks {
		overlaps := slices.ContainsFunc(other.Events, func(event string) bool { return slices.Contains(hook.Events, event) })
		if other.ID != hook.ID && other.Config.URL == hook.Config.URL && overlaps {
			Invalid(w, "Hook already exists on this repository")
			return false
		}
	}
	return true
}
