package withsdks_test

import (
	"crypto"
	"crypto/hmac"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Each mock checks credentials as its service documents, and shares no code with the SDK.

func gitHub(key *rsa.PublicKey) http.Handler {
	const installationToken = "ghs_0123456789"
	mux := http.NewServeMux()
	mux.HandleFunc("POST /app/installations/2/access_tokens", func(w http.ResponseWriter, r *http.Request) {
		_, jwt, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		pieces := append(strings.Split(jwt, "."), "", "")
		claims, _ := base64.RawURLEncoding.DecodeString(pieces[1])
		signature, _ := base64.RawURLEncoding.DecodeString(pieces[2])
		digest := sha256.Sum256([]byte(pieces[0] + "." + pieces[1]))
		isCurrent := gjson.GetBytes(claims, "iss").Int() == 1 && gjson.GetBytes(claims, "exp").Int() > time.Now().Unix()
		if !isCurrent || rsa.VerifyPKCS1v15(key, crypto.SHA256, digest[:], signature) != nil {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"token":%q,"expires_at":"2099-01-01T00:00:00Z"}`, installationToken)
	})
	mux.HandleFunc("POST /repos/acme/api/issues/3/comments", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "token "+installationToken {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.Copy(w, r.Body)
	})
	return mux
}

var sigV4 = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=AKID/(\S+), SignedHeaders=(\S+), Signature=(\w+)$`)

// s3 answers with the body's SHA-256 as its ETag.
func s3(secret string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		given := append(sigV4.FindStringSubmatch(r.Header.Get("Authorization")), "", "", "", "")
		scope, signedHeaders, signature := given[1], given[2], given[3]
		r.Header.Set("Host", r.Host)
		path, query, _ := strings.Cut(r.RequestURI, "?")
		canonical := fmt.Sprintf("%s\n%s\n%s\n", r.Method, path, query)
		for name := range strings.SplitSeq(signedHeaders, ";") {
			canonical += name + ":" + r.Header.Get(name) + "\n"
		}
		canonical += fmt.Sprintf("\n%s\n%x", signedHeaders, sha256.Sum256(body))
		toSign := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", r.Header.Get("X-Amz-Date"), scope, sha256.Sum256([]byte(canonical)))
		key := []byte("AWS4" + secret)
		for _, step := range append(strings.Split(scope, "/"), toSign) {
			mac := hmac.New(sha256.New, key)
			mac.Write([]byte(step))
			key = mac.Sum(nil)
		}
		if signature != fmt.Sprintf("%x", key) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		w.Header().Set("ETag", fmt.Sprintf("%x", sha256.Sum256(body)))
	}
}

func model(key string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+key {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, text := range []string{"Looks ", "good ✓"} {
			const event = "event: content_block_delta\ndata: " + `{"type":"content_block_delta","delta":{"text":"%s"}}` + "\n\n"
			fmt.Fprintf(w, event, text)
			w.(http.Flusher).Flush()
		}
	}
}

// slackAndStripe serves testdata/guests/clients.
func slackAndStripe(key string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == "/never":
			<-r.Context().Done()
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/here", http.StatusFound)
		case r.URL.Path == "/here":
			fmt.Fprint(w, "found")
		case r.FormValue("token") == key || r.Header.Get("Authorization") == "Bearer "+key:
			fmt.Fprint(w, `{"ok":true,"ts":"1.2","id":"cus_1"}`)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}
}
