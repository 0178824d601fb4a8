package web_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/ingress/github"
	"github.com/hookwell/hookwell/ingress/server"
)

// withGitHub gives the server an OAuth app on a mock whose user agrees at once, and whose one repository is acme/api.
func withGitHub(t *testing.T) func(*server.Config) {
	mux := http.NewServeMux()
	answer := func(pattern string, status int, body string) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		})
	}
	mux.HandleFunc("GET /login/oauth/authorize", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+url.Values{"code": {"code"}, "state": {r.FormValue("state")}}.Encode(), http.StatusFound)
	})
	answer("POST /login/oauth/access_token", http.StatusOK, `{"access_token": "gho_mock", "token_type": "bearer"}`)
	answer("GET /api/v3/user", http.StatusOK, `{"login": "acme-bot"}`)
	answer("GET /api/v3/repos/acme/api/hooks", http.StatusOK, `[]`)
	answer("POST /api/v3/repos/acme/api/hooks", http.StatusCreated, `{"id": 7}`)
	answer("/", http.StatusNotFound, `{"message": "Not Found"}`)
	mock := httptest.NewServer(mux)
	t.Cleanup(mock.Close)
	return func(c *server.Config) {
		c.GitHub = github.Config{API: mock.URL + "/api/v3", ClientID: "id", ClientSecret: "secret"}
	}
}

func (v *visitor) connectGitHub() {
	v.t.Helper()
	consent := strings.TrimPrefix(v.post("/account/integrations/github/connect").Header.Get("Refresh"), "0; url=")
	(&visitor{t: v.t, client: v.client, header: http.Header{}}).get(consent).has("Connected GitHub as acme-bot")
}
