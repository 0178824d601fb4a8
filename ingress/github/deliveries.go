package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/domain/sender"
)

// GUIDHeader has the GUID of a delivery.
const GUIDHeader = "x-github-delivery"

// maxDeliveryPages bounds a listing, at 100 attempts a page, to a tenth of what a token may request in an hour.
const maxDeliveryPages = 500

// ErrTooManyAttempts comes with the newest attempts of a hook that has more than one listing reads.
var ErrTooManyAttempts = fmt.Errorf("only the hook's newest %d deliveries were checked", maxDeliveryPages*100)

// HookRef names a hook that exists. Repository is OWNER/REPO.
type HookRef struct{ Repository, ID string }

func (h HookRef) path() string { return "/repos/" + h.Repository + "/hooks/" + h.ID }

// Attempt is one try of GitHub's at sending a delivery.
type Attempt struct {
	// ID is this attempt's own. GUID is the X-GitHub-Delivery header, which a redelivery repeats.
	ID         int64     `json:"id"`
	GUID       string    `json:"guid"`
	At         time.Time `json:"delivered_at"`
	Redelivery bool      `json:"redelivery"`
	// Status is words, such as "timed out". Where no answer came, StatusCode is 0 or a 5xx of GitHub's own.
	Status     string `json:"status"`
	StatusCode int    `json:"status_code"`
}

// Retention is for how long GitHub can redeliver.
func (c *Client) Retention() time.Duration {
	if c.isEnterpriseServer() {
		return domain.RedeliveryHorizon
	}
	return 3 * 24 * time.Hour
}

// Sends reports whether a hook is active and has a URL.
func (c *Client) Sends(ctx context.Context, token string, hook HookRef, url string) (bool, error) {
	var remote remoteHook
	_, err := c.call(ctx, bearer(token), http.MethodGet, hook.path(), nil, &remote)
	return remote.Active != nil && *remote.Active && remote.Config.URL == url, err
}

// Attempts lists a hook's attempts since a time, newest first. Of the link to the next page it takes only the
// cursor, so that the token goes to no address that an answer names.
func (c *Client) Attempts(ctx context.Context, token string, hook HookRef, since time.Time) ([]Attempt, error) {
	var attempts []Attempt
	query := url.Values{"per_page": {"100"}}
	for range maxDeliveryPages {
		var page []Attempt
		got, err := c.call(ctx, bearer(token), http.MethodGet, hook.path()+"/deliveries?"+query.Encode(), nil, &page)
		if err != nil {
			return nil, err
		}
		for _, attempt := range page {
			if !attempt.At.Before(since) {
				attempts = append(attempts, attempt)
			}
		}
		if got.cursor == "" || len(page) == 0 || page[len(page)-1].At.Before(since) {
			return attempts, nil
		}
		query.Set("cursor", got.cursor)
	}
	return attempts, ErrTooManyAttempts
}

// Redeliver asks GitHub to send an attempt's delivery again. GitHub answers first, and may send it minutes later.
func (c *Client) Redeliver(ctx context.Context, token string, hook HookRef, attempt int64) error {
	path := fmt.Sprintf("%s/deliveries/%d/attempts", hook.path(), attempt)
	_, err := c.call(ctx, bearer(token), http.MethodPost, path, nil, nil)
	return err
}

// IdentifiesByGUID reports whether a webhook takes GitHub's GUID as the id of each delivery that has one.
func IdentifiesByGUID(w *manifest.Webhook) bool {
	if own := w.Replay; own != nil && own.DeliveryIDHeader+own.DeliveryIDField != "" {
		return strings.EqualFold(own.DeliveryIDHeader, GUIDHeader)
	}
	id, _ := w.Sender().DeliveryID(&sender.Request{Header: map[string]string{GUIDHeader: "guid"}})
	return id == "guid"
}
