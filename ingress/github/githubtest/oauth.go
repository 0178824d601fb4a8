package githubtest

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/hookwell/hookwell/domain/testkit"
)

// grant is what a code stands for.
type grant struct{ challenge, callback string }

func (g *GitHub) routeOAuth(mux *http.ServeMux) {
	mux.HandleFunc("GET /login/oauth/authorize", g.authorize)
	mux.HandleFunc("POST /login/oauth/access_token", g.issue)
	mux.HandleFunc("DELETE /api/v3/applications/"+ClientID+"/token", g.revoke)
	mux.HandleFunc("GET /api/v3/user", g.signedIn(func(w http.ResponseWriter, _ *http.Request) {
		Reply(w, http.StatusOK, map[string]string{"login": Login})
	}))
}

// authorize agrees at once, and sends the browser back.
func (g *GitHub) authorize(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("client_id") != ClientID || r.FormValue("code_challenge_method") != "S256" {
		refuse(w, http.StatusNotFound, "Not Found")
		return
	}
	code, callback := rand.Text(), r.FormValue("redirect_uri")
	g.codes[code] = grant{r.FormValue("code_challenge"), callback}
	http.Redirect(w, r, callback+"?"+url.Values{"code": {code}, "state": {r.FormValue("state")}}.Encode(), http.StatusFound)
}

// Agree visits the page on which a user agrees, and returns the query with which they would be sent back.
func (g *GitHub) Agree(page string) (state, code string) {
	g.t.Helper()
	request, err := http.NewRequest(http.MethodGet, page, nil)
	testkit.OK(g.t, err)
	response, err := http.DefaultTransport.RoundTrip(request)
	testkit.OK(g.t, err)
	response.Body.Close()
	back, err := response.Location()
	testkit.OK(g.t, err)
	return back.Query().Get("state"), back.Query().Get("code")
}

// issue answers as a form, and with 200 even for a refusal.
func (g *GitHub) issue(w http.ResponseWriter, r *http.Request) {
	challenge := sha256.Sum256([]byte(r.FormValue("code_verifier")))
	code, refresh := r.FormValue("code"), r.FormValue("refresh_token")
	answer := url.Values{}
	switch {
	case r.FormValue("client_id") != ClientID || r.FormValue("client_secret") != ClientSecret:
		answer.Set("error", "incorrect_client_credentials")
	case refresh != "" && !g.refreshes[refresh]:
		answer.Set("error", "bad_refresh_token")
	case refresh == "" && g.codes[code] != grant{base64.RawURLEncoding.EncodeToString(challenge[:]), r.FormValue("redirect_uri")}:
		answer.Set("error", "bad_verification_code")
	default:
		answer = url.Values{"access_token": {"gho_" + rand.Text()}, "token_type": {"bearer"}}
		g.tokens[answer.Get("access_token")] = true
		if g.TokenLifetime > 0 {
			answer.Set("expires_in", strconv.Itoa(int(g.TokenLifetime.Seconds())))
			answer.Set("refresh_token", "ghr_"+rand.Text())
			g.refreshes[answer.Get("refresh_token")] = true
		}
	}
	delete(g.codes, code)
	delete(g.refreshes, refresh)
	w.Header().Set("Content-Type", "application/x-www-form-urlencoded")
	_, _ = w.Write([]byte(answer.Encode()))
}

func (g *GitHub) revoke(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Token string `json:"access_token"`
	}
	if id, secret, _ := r.BasicAuth(); id != ClientID || secret != ClientSecret || json.NewDecoder(r.Body).Decode(&body) != nil {
		refuse(w, http.StatusUnprocessableEntity, "Validation Failed")
		return
	}
	delete(g.tokens, body.Token)
	w.WriteHeader(http.StatusNoContent)
}

// Tokens returns the tokens that work, Token among them.
func (g *GitHub) Tokens() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Sorted(maps.Keys(g.tokens))
}
