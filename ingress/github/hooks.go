package github

import (
	"context"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/sender"
)

const (
	maxEvents = 100
	// maxPages bounds a listing, at 100 hooks a page.
	maxPages = 20
)

var (
	ownerName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,99}$`)
	repoName  = regexp.MustCompile(`^[A-Za-z0-9._-]{1,100}$`)
	eventName = regexp.MustCompile(`^(\*|[a-z0-9_]{1,64})$`)
)

// Hook is a repository's webhook. Events, ContentType and Active may be left out: an existing hook keeps its
// own, and a new one gets push, json and true.
type Hook struct {
	Owner, Repo string
	Events      []string
	ContentType string
	Active      *bool
	URL, Secret string
}

// Check refuses a hook whose names could change the request's path, or which GitHub would not take.
func (h Hook) Check() error {
	switch {
	case !ownerName.MatchString(h.Owner):
		return domain.Invalid("owner must be the name of a GitHub user or organisation, such as acme")
	case !repoName.MatchString(h.Repo) || h.Repo == "." || h.Repo == "..":
		return domain.Invalid("repo must be a repository's name without its owner, such as api")
	case len(h.Events) > maxEvents || slices.ContainsFunc(h.Events, func(e string) bool { return !eventName.MatchString(e) }):
		return domain.Invalid("events must be up to %d of GitHub's lower-case event names, such as push and pull_request, or *", maxEvents)
	case h.ContentType != "" && h.ContentType != "json" && h.ContentType != "form":
		return domain.Invalid("contentType must be json or form")
	}
	return nil
}

func (h Hook) path() string { return "/repos/" + h.Owner + "/" + h.Repo + "/hooks" }

// remoteHook is a hook as the API reads and writes it.
type remoteHook struct {
	ID     int64    `json:"id,omitzero"`
	Name   string   `json:"name,omitempty"`
	Active *bool    `json:"active,omitzero"`
	Events []string `json:"events,omitempty"`
	Config struct {
		URL         string `json:"url"`
		ContentType string `json:"content_type"`
		Secret      string `json:"secret,omitempty"`
		// InsecureSSL is a string or a number.
		InsecureSSL any `json:"insecure_ssl,omitzero"`
	} `json:"config"`
}

// Registered is GitHub's answer to the request that wrote a hook.
type Registered struct {
	Status int
	ID     string
}

// Register makes the repository send to a URL. It updates the hook that has an earlier URL of the same
// webhook, and creates one only if there is none.
func (c *Client) Register(ctx context.Context, token string, h Hook) (Registered, error) {
	registered, err := c.register(ctx, token, h)
	if StatusOf(err) == http.StatusUnprocessableEntity && strings.Contains(err.Error(), "already exists") {
		// Another apply has created it since the listing.
		return c.register(ctx, token, h)
	}
	return registered, err
}

func (c *Client) register(ctx context.Context, token string, h Hook) (Registered, error) {
	existing, err := c.find(ctx, token, h)
	if err != nil {
		return Registered{}, err
	}
	want := remoteHook{Name: "web", Active: new(true), Events: []string{"push"}}
	want.Config.ContentType, want.Config.InsecureSSL = "json", "0"
	method, path := http.MethodPost, h.path()
	if existing != nil {
		want = remoteHook{Active: existing.Active, Events: existing.Events, Config: existing.Config}
		method, path = http.MethodPatch, fmt.Sprintf("%s/%d", path, existing.ID)
	}
	// A listing shows stars for the secret, and an update without one removes it.
	want.Config.URL, want.Config.Secret = h.URL, h.Secret
	if len(h.Events) > 0 {
		want.Events = h.Events
	}
	if h.ContentType != "" {
		want.Config.ContentType = h.ContentType
	}
	if h.Active != nil {
		want.Active = h.Active
	}
	var written remoteHook
	got, err := c.call(ctx, bearer(token), method, path, want, &written)
	if err != nil {
		return Registered{}, err
	}
	return Registered{got.status, strconv.FormatInt(written.ID, 10)}, nil
}

// find returns the hook that has the URL or, failing that, the first that has an earlier one, or nil.
// It counts pages itself, so that the token goes to no address that an answer names.
func (c *Client) find(ctx context.Context, token string, h Hook) (earlier *remoteHook, err error) {
	for page := 1; page <= maxPages; page++ {
		var hooks []*remoteHook
		got, err := c.call(ctx, bearer(token), http.MethodGet, fmt.Sprintf("%s?per_page=100&page=%d", h.path(), page), nil, &hooks)
		if err != nil {
			return nil, err
		}
		for _, hook := range hooks {
			switch {
			case hook == nil:
			case hook.Config.URL == h.URL:
				return hook, nil
			case earlier == nil && sameWebhook(hook.Config.URL, h.URL):
				earlier = hook
			}
		}
		if !got.nextPage {
			return earlier, nil
		}
	}
	return nil, fmt.Errorf("the repository has over %d pages of hooks", maxPages)
}

// sameWebhook reports whether a URL is the current one before a rotation, or before the origin changed.
// One that differs in both may belong to another server.
func sameWebhook(other, current string) bool {
	at := strings.LastIndex(current, "/")
	return strings.HasPrefix(other, current[:at+1]) || strings.HasSuffix(other, current[at:])
}

// Satisfies reports whether a delivery, signed as GitHub signs, passes a webhook's verification.
func Satisfies(s *sender.Sender) bool {
	key, body := []byte("key"), []byte("{}")
	sign := func(algorithm func() hash.Hash) string {
		mac := hmac.New(algorithm, key)
		mac.Write(body)
		return hex.EncodeToString(mac.Sum(nil))
	}
	request := &sender.Request{Method: http.MethodPost, Body: body, Header: map[string]string{
		"x-hub-signature": "sha1=" + sign(sha1.New), "x-hub-signature-256": "sha256=" + sign(sha256.New), "x-github-delivery": "1",
	}}
	return s.Verify(request, func(string) [][]byte { return [][]byte{key} }, time.Time{}) == nil
}
