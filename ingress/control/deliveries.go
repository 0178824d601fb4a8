package control

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections/history"
)

// The size of a page of a listing.
const (
	DefaultPageSize = 25
	MaxPageSize     = 1000
)

// DeliveryService reads history, and acts on deliveries.
type DeliveryService struct{ *core }

// Deliveries is a page of deliveries, newest first. NextCursor is nil on the last.
type Deliveries struct {
	Deliveries []*history.Delivery `json:"deliveries"`
	NextCursor *string             `json:"next_cursor"`
}

// List returns a page of history. It has every delivery that has been answered.
func (c *DeliveryService) List(ctx context.Context, caller Caller, in DeliveryFilter) (Deliveries, error) {
	query, err := c.queryOf(ctx, caller, in)
	if err != nil {
		return Deliveries{}, err
	}
	deliveries, more, err := c.config.Projections.History.List(query)
	c.addMessages(caller, deliveries...)
	out := Deliveries{Deliveries: listOf(deliveries)}
	if more {
		out.NextCursor = &deliveries[len(deliveries)-1].ID
	}
	return out, err
}

// addMessages gives each delivery whose latest run failed the first line of its error. An agent gets none here, since
// a URL that had been cut short could no longer be found and hidden.
func (c *core) addMessages(caller Caller, deliveries ...*history.Delivery) {
	if caller.Kind != domain.OwnerToken {
		return
	}
	for _, d := range deliveries {
		if run, ran := d.Last.Data.(*domain.RunFinished); ran && run.Failure != "" {
			d.Message = domain.Headline(c.failureDetail(d.Last))
		}
	}
}

// failureDetail returns what a run's failure said. One that cannot be read is no reason to refuse a whole list, and
// Show reports it.
func (c *core) failureDetail(run *domain.Event) string {
	detail, _, _ := c.config.Store.Vault.Kept(run, eventstore.KeptFailure)
	return string(detail)
}

func (c *core) freshHistory(ctx context.Context) error {
	c.config.Deliveries.LogThrottled()
	return c.config.Projections.CatchUp(ctx, c.config.Projections.History)
}

// DeliveryRef names a delivery by its id.
type DeliveryRef struct {
	ID string `json:"id"`
}

// findDelivery returns one of the caller's deliveries.
func (c *core) findDelivery(ctx context.Context, caller Caller, id string) (*history.Delivery, error) {
	position, err := domain.ParseDeliveryID(id)
	if err != nil {
		return nil, err
	}
	if err := c.freshHistory(ctx); err != nil {
		return nil, err
	}
	delivery, err := c.config.Projections.History.Delivery(position)
	if err == nil && (delivery == nil || delivery.First.Account != caller.Account.ID || !delivery.First.Names(id)) {
		return nil, domain.NotFound("there is no delivery %s: see `hookwell deliveries`", id)
	}
	return delivery, err
}

// Run is one attempt at a delivery. Result, Detail, Logs and Fetches are empty once they have expired.
type Run struct {
	Attempt    int            `json:"attempt"`
	Version    int            `json:"version"`
	FinishedAt time.Time      `json:"finished_at"`
	Failure    domain.Failure `json:"failure,omitempty"`
	Detail     string         `json:"detail,omitempty"`
	Result     jsontext.Value `json:"result,omitzero"`
	Logs       string         `json:"logs"`
	Fuel       uint64         `json:"fuel"`
	Micros     int64          `json:"micros"`
	Fetches    []domain.Fetch `json:"fetches,omitempty"`
	NoRetry    domain.NoRetry `json:"no_retry,omitempty"`
	// Altered names what is stored of the run and is not what the log records. It is left out.
	Altered []string `json:"altered,omitempty"`
	// FollowUps are the ids of the follow-up runs that it created.
	FollowUps []string `json:"follow_ups,omitempty"`
	// KeptUntil is when the body and the recording expire, for a webhook with retainDays.
	KeptUntil *time.Time `json:"kept_until"`
}

// DeliveryDetail is a delivery with its runs and its events, both oldest first.
type DeliveryDetail struct {
	Delivery *history.Delivery `json:"delivery"`
	Runs     []Run             `json:"runs"`
	Timeline []*domain.Event   `json:"-"`
	// Stalled says that it is queued, and that a fault of the server's keeps it from running.
	Stalled bool `json:"stalled,omitzero"`
	// Cause names its group of failures, while it waits as one.
	Cause string `json:"cause,omitempty"`
}

// Show describes one delivery.
func (c *DeliveryService) Show(ctx context.Context, caller Caller, in DeliveryRef) (DeliveryDetail, error) {
	delivery, err := c.findDelivery(ctx, caller, in.ID)
	if err != nil {
		return DeliveryDetail{}, err
	}
	detail := DeliveryDetail{Delivery: delivery, Runs: []Run{}, Cause: delivery.WaitingCause(c.config.Store.Now())}
	c.addMessages(caller, delivery)
	if target, _ := domain.TargetOf(delivery.First.Data); delivery.Outcome == domain.Queued {
		detail.Stalled = c.config.Deliveries.IsStalled(caller.Account.ID, target)
	}
	if detail.Timeline, err = c.config.Projections.History.Timeline(delivery); err != nil {
		return DeliveryDetail{}, err
	}
	for _, e := range detail.Timeline {
		if finished, is := e.Data.(*domain.RunFinished); is {
			run, err := c.runOf(e, finished)
			if err != nil {
				return DeliveryDetail{}, err
			}
			detail.Runs = append(detail.Runs, run)
		}
	}
	return detail, nil
}

// CheckRetry returns the refusal that Retry would give for a delivery that Show has given, or nil.
func (c *DeliveryService) CheckRetry(ctx context.Context, d *history.Delivery) error {
	if err := c.config.Projections.CatchUp(ctx, c.config.Projections.Ledger); err != nil {
		return err
	}
	return c.config.Deliveries.CheckRetry(d)
}

func (c *core) runOf(e *domain.Event, finished *domain.RunFinished) (Run, error) {
	kept := map[eventstore.KeptKind]string{}
	var altered []string
	for _, kind := range []eventstore.KeptKind{
		eventstore.KeptResult, eventstore.KeptLogs, eventstore.KeptFailure, eventstore.KeptFetches,
	} {
		value, _, err := c.config.Store.Vault.Kept(e, kind)
		if errors.Is(err, domain.ErrAltered) {
			altered = append(altered, kind.String())
		} else if err != nil {
			return Run{}, err
		}
		kept[kind] = strings.ToValidUTF8(string(value), "\ufffd")
	}
	run := Run{
		Attempt: finished.Attempt, Version: finished.Version, FinishedAt: e.Time, Failure: finished.Failure, Detail: kept[eventstore.KeptFailure],
		Logs: kept[eventstore.KeptLogs], Fuel: finished.Fuel, Micros: finished.Micros, KeptUntil: ifAfter(finished.KeptUntil, c.config.Store.Now()),
		NoRetry: finished.NoRetry, Altered: altered,
	}
	for i := range uint64(finished.FollowUps) {
		run.FollowUps = append(run.FollowUps, c.config.Store.Log.DeliveryID(e.Position+1+i))
	}
	if result := kept[eventstore.KeptResult]; result != "" {
		run.Result = jsontext.Value(result)
	}
	if fetches := kept[eventstore.KeptFetches]; fetches != "" {
		return run, json.Unmarshal([]byte(fetches), &run.Fetches)
	}
	return run, nil
}
