package domain

import (
	"slices"
	"strings"
	"time"
)

// RedeliveryHorizon is the longest that any GitHub keeps a delivery for redelivery.
const RedeliveryHorizon = 7 * 24 * time.Hour

// Access is how a request to a provider is authorised.
type Access struct {
	Host string `json:"host"`
	// TokenSecret is empty if the account's integration gives the token.
	TokenSecret string `json:"token_secret,omitempty"`
}

// Period is a stretch of time. One that has not ended has no Until.
type Period struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until,omitzero"`
}

// AppliedHook is a repository's hook that was given a minted webhook's URL.
type AppliedHook struct {
	Target
	Repository string `json:"repository"`
	// RemoteID is empty until an apply has succeeded. Access is that of the last one that did.
	RemoteID string `json:"remote_id,omitempty"`
	Access   Access `json:"access"`
	// Given is what the last apply that succeeded sent.
	Given Given `json:"given,omitzero"`
	// Since is when the first apply of this hook began. What it sent before may have gone to another webhook.
	Since time.Time `json:"since,omitzero"`
	// Disabled is when the webhook was disabled, within the RedeliveryHorizon.
	Disabled []Period `json:"disabled,omitempty"`

	// Unfinished counts the applies that have no answer yet. The latest of them began at Started, with Trying and Giving.
	Unfinished int       `json:"unfinished,omitzero"`
	Started    time.Time `json:"started"`
	Trying     Access    `json:"trying"`
	Giving     Given     `json:"giving,omitzero"`
}

// Given is a URL and a signing secret, as they were at a position in the log.
type Given struct {
	Position   uint64 `json:"position"`
	Generation int    `json:"generation"`
	Secret     string `json:"secret,omitempty"`
}

// Outdated names what a hook was given that has changed since, "URL" or "secret", or returns "".
func (c *Catalog) Outdated(hook *AppliedHook, mint *Mint) string {
	if hook.Given.Generation != mint.Generation {
		return "URL"
	}
	if secret := c.Secrets.Named(mint.Account, hook.Given.Secret); secret != nil && secret.Revision > hook.Given.Position {
		return "secret"
	}
	return ""
}

// GitHub takes a repository's name in any letter case.
func appliedHookID(handle, repository string) string {
	return handle + "/" + strings.ToLower(repository)
}

// Identity implements Row.
func (h *AppliedHook) Identity() Identity {
	return Identity{"applied hook", appliedHookID(h.Handle, h.Repository), h.Handle, strings.ToLower(h.Repository)}
}

// DisabledAt reports whether the webhook was disabled at a time, give or take slack.
func (h *AppliedHook) DisabledAt(at time.Time, slack time.Duration) bool {
	return slices.ContainsFunc(h.Disabled, func(p Period) bool {
		return !at.Before(p.From.Add(-slack)) && (p.Until.IsZero() || at.Before(p.Until.Add(slack)))
	})
}

// RedeliveryAsked records that a provider is about to be asked to send a delivery again. It is durable before that.
type RedeliveryAsked struct {
	fact
	Target
	Repository string `json:"repository"`
	RemoteID   string `json:"remote_id"`
	// RemoteDelivery is the provider's id of its first attempt. It is text because it can be above 2^53.
	RemoteDelivery string `json:"remote_delivery"`
}

// RedeliveryRefused records that the provider will not do what a RedeliveryAsked asked.
type RedeliveryRefused struct {
	fact
	Target
	RemoteDelivery string `json:"remote_delivery"`
	HTTPStatus     int    `json:"http_status"`
}

func (c *Catalog) applyToAppliedHooks(e *Event) {
	switch d := e.Data.(type) {
	case *ApplyStarted:
		c.startApply(e, d)
	case *ApplyFinished:
		c.finishApply(d)
	case *WebhookDisabled:
		c.updateAppliedHooks(d.Handle, func(h *AppliedHook) { h.Disabled = withDisabled(h.Disabled, e.Time) })
	case *WebhookEnabled:
		c.updateAppliedHooks(d.Handle, func(h *AppliedHook) { h.Disabled = withEnabled(h.Disabled, e.Time) })
	}
}

func (c *Catalog) startApply(e *Event, d *ApplyStarted) {
	mint, at := c.Mints.ByID(d.Handle), e.Time
	if mint == nil {
		return
	}
	hook := AppliedHook{Target: d.Target, Repository: d.Repository}
	if old := c.AppliedHooks.ByID(hook.Identity().ID); old != nil {
		hook = *old
	} else if !mint.Enabled {
		hook.Disabled = []Period{{From: at}}
	}
	hook.Unfinished, hook.Started, hook.Trying = hook.Unfinished+1, at, Access{d.Host, d.TokenSecret}
	hook.Giving = Given{e.Position, d.Generation, d.HookSecret}
	put(c, &c.AppliedHooks, &hook)
}

func (c *Catalog) finishApply(d *ApplyFinished) {
	id := appliedHookID(d.Handle, d.Repository)
	update(c, &c.AppliedHooks, id, func(h *AppliedHook) {
		h.Unfinished--
		if d.RemoteID == "" {
			return
		}
		if d.RemoteID != h.RemoteID || h.Trying.Host != h.Access.Host {
			h.Since = h.Started
		}
		h.RemoteID, h.Access, h.Given = d.RemoteID, h.Trying, h.Giving
	})
	if h := c.AppliedHooks.ByID(id); h != nil && h.RemoteID == "" && h.Unfinished == 0 {
		remove(c, &c.AppliedHooks, id)
	}
}

func (c *Catalog) updateAppliedHooks(handle string, change func(*AppliedHook)) {
	for _, hook := range c.AppliedHooks.Of(handle) {
		update(c, &c.AppliedHooks, hook.Identity().ID, change)
	}
}

func (c *Catalog) removeAppliedHooks(handle string) {
	for _, hook := range c.AppliedHooks.Of(handle) {
		remove(c, &c.AppliedHooks, hook.Identity().ID)
	}
}

// maxDisabledPeriods bounds a row. Past it, the two oldest periods become one.
const maxDisabledPeriods = 100

func withDisabled(periods []Period, at time.Time) []Period {
	if len(periods) > 0 && periods[len(periods)-1].Until.IsZero() {
		return periods
	}
	periods = slices.DeleteFunc(slices.Clone(periods), func(p Period) bool { return at.Sub(p.Until) > RedeliveryHorizon })
	if len(periods) == maxDisabledPeriods {
		periods[1].From = periods[0].From
		periods = periods[1:]
	}
	return append(periods, Period{From: at})
}

func withEnabled(periods []Period, at time.Time) []Period {
	periods = slices.Clone(periods)
	if last := len(periods) - 1; last >= 0 && periods[last].Until.IsZero() {
		periods[last].Until = at
	}
	return periods
}
