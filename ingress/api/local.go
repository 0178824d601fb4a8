package api

import (
	"cmp"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/google/renameio/v2"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
)

// A running server leaves localFile in its data directory: an address on loopback, and a token that works only
// there and only until the server stops. Whoever can read the directory has its keys anyway.
const (
	localFile  = "local.json"
	userHeader = "Hookwell-User"
)

// Announce writes how commands on this machine reach the server, and returns a function that takes that back.
func Announce(dataDir string, client Client) (retract func() error, err error) {
	path := filepath.Join(dataDir, localFile)
	text, err := json.Marshal(client)
	if err != nil {
		return nil, err
	}
	return func() error { return os.Remove(path) }, renameio.WriteFile(path, text, 0o600, renameio.WithTempDir(dataDir))
}

// ErrNotServing is the error of Local when no server has the data directory open.
var ErrNotServing = errors.New("no server is running")

// Local returns a client of the server that is using a data directory.
func Local(dataDir string) (*Client, error) {
	text, err := os.ReadFile(filepath.Join(dataDir, localFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w on %s: start one with `hookwell serve --data %[2]s`, or set HOOKWELL_URL and HOOKWELL_TOKEN", ErrNotServing, dataDir)
	}
	if err != nil {
		return nil, err
	}
	client := &Client{}
	return client, json.Unmarshal(text, client)
}

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// ByToken accepts the tokens that accounts have created.
func ByToken(c *control.Control) Authenticator {
	return func(r *http.Request) (control.Caller, error) { return c.Tokens.Authenticate(bearer(r)) }
}

// ByLocalToken also accepts the local token, as the operator or as the user whom the request names.
func ByLocalToken(c *control.Control, token, operator string) Authenticator {
	return func(r *http.Request) (control.Caller, error) {
		if subtle.ConstantTimeCompare([]byte(bearer(r)), []byte(token)) == 1 {
			return c.Users.As(cmp.Or(r.Header.Get(userHeader), operator), domain.LocalActor)
		}
		return c.Tokens.Authenticate(bearer(r))
	}
}
