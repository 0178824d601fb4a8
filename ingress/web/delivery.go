package web

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/projections/history"
)

// maxRunsShown bounds a delivery's page, since each run may have a large result and long logs.
const maxRunsShown = 10

type deliveryView struct {
	control.DeliveryDetail
	KodyID, Path string
	// Back is the list from which the delivery was opened, with its filter.
	Back, BackLabel string
	Steps           []step
	// Attempts are the latest runs, newest first.
	Attempts    []attemptView
	EarlierRuns int
	Forwards    []*history.Delivery
	// NotRetryable is the refusal that a retry would get.
	NotRetryable string
	// Request is nil if there is none to show, and NoRequest then says why.
	Request   *requestView
	NoRequest string
}

// Live reports whether the delivery, or a forward of it, has no outcome yet.
func (v deliveryView) Live() bool {
	isQueued := func(d *history.Delivery) bool { return d.Outcome == domain.Queued || d.Outcome == domain.Waiting }
	return isQueued(v.Delivery) || slices.ContainsFunc(v.Forwards, isQueued)
}

// RanExport reports whether the request is for a webhook's export, so that `hookwell run` can try it.
func (v deliveryView) RanExport() bool {
	received, is := v.Delivery.First.Data.(*domain.DeliveryReceived)
	return is && !received.NoExport && (received.Source == domain.FromURL || received.Source == domain.FromOwner)
}

type attemptView struct {
	control.Run
	ThrownAt                string
	Error, Output, LogLines preview
}

// step is one event of a delivery's timeline.
type step struct {
	*domain.Event
	Outcome     domain.Outcome
	Title, Note string
}

// cameFrom returns the address of the list from which this page was opened, or else that of another.
func (r *request) cameFrom(otherwise string) string {
	if back := r.FormValue("back"); ownPage.MatchString(back) {
		return back
	}
	return otherwise
}

func (r *request) deliveryRef() control.DeliveryRef {
	return control.DeliveryRef{ID: r.PathValue("delivery")}
}

func deliveryPage(r *request) (err error) {
	v := deliveryView{Back: r.cameFrom(homePath), BackLabel: "Activity"}
	if v.DeliveryDetail, err = r.Control.Deliveries.Show(r.ctx, r.caller, r.deliveryRef()); err != nil {
		return err
	}
	if part := r.FormValue("download"); part != "" {
		return r.downloadPart(v.DeliveryDetail, part)
	}
	if back, err := url.Parse(v.Back); err == nil && back.Path == failuresPath {
		v.BackLabel = "Failures"
	}
	v.Path, v.KodyID = homePath+"/"+v.Delivery.ID, kodyIDs(r.Control.Deliveries.Sources(r.caller))[v.Delivery.PackageID]
	v.EarlierRuns = max(len(v.Runs)-maxRunsShown, 0)
	for _, run := range slices.Backward(v.Runs[v.EarlierRuns:]) {
		v.Attempts = append(v.Attempts, attemptView{
			Run: run, ThrownAt: domain.ThrownAt(run.Detail), Error: previewText(run.Detail, maxErrorLine),
			Output: previewJSON(run.Result), LogLines: previewText(run.Logs, maxPreviewLine),
		})
	}
	for _, e := range v.Timeline {
		v.Steps = append(v.Steps, stepOf(e))
	}
	for _, id := range v.Delivery.Forwards {
		forward, err := r.Control.Deliveries.Show(r.ctx, r.caller, control.DeliveryRef{ID: id})
		if err != nil {
			return err
		}
		v.Forwards = append(v.Forwards, forward.Delivery)
	}
	if refusal := r.Control.Deliveries.CheckRetry(r.ctx, v.Delivery); refusal != nil {
		v.NotRetryable = r.explain(refusal)
	}
	// Each look at the request is an event, and a refresh, which leaves that part as it is, is no look.
	if r.Header.Get(refreshHeader) == "" {
		if err := r.addRequest(&v); err != nil {
			return err
		}
	}
	return r.show("delivery", v)
}

func (r *request) addRequest(v *deliveryView) error {
	kept, err := r.Control.Deliveries.Request(r.ctx, r.caller, r.deliveryRef())
	switch domain.CodeOf(err) {
	case domain.CodeConflict, domain.CodeUnavailable:
		v.NoRequest = r.explain(err)
		return nil
	}
	if err == nil {
		v.Request = newRequestView(kept)
	}
	return err
}

// downloadPart answers with the body, or with the whole of what a preview of an attempt shows the start of.
func (r *request) downloadPart(detail control.DeliveryDetail, part string) error {
	id := detail.Delivery.ID
	if part == "body" {
		kept, err := r.Control.Deliveries.Request(r.ctx, r.caller, r.deliveryRef())
		if err != nil {
			return err
		}
		return r.download(id+extensionOf(kept.Body), kept.Body)
	}
	i := slices.IndexFunc(detail.Runs, func(run control.Run) bool { return strconv.Itoa(run.Attempt) == r.FormValue("attempt") })
	if i < 0 {
		return domain.NotFound("%s has no such attempt", id)
	}
	run := detail.Runs[i]
	content := map[string][]byte{"result": run.Result, "error": []byte(run.Detail), "logs": []byte(run.Logs)}[part]
	if len(content) == 0 {
		return domain.NotFound("that part of attempt %d is not kept", run.Attempt)
	}
	return r.download(fmt.Sprintf("%s-attempt-%d-%s%s", id, run.Attempt, part, extensionOf(content)), content)
}

func stepOf(e *domain.Event) step {
	moved, _ := domain.TransitionOf(e)
	s := step{Event: e, Outcome: moved.To, Title: outcomeName(moved.To)}
	switch d := e.Data.(type) {
	case *domain.DeliveryReceived:
		if s.Title, s.Note = "Accepted", fmt.Sprintf("Logged as event %d", e.Position); d.Source.IsInternal() {
			s.Title = "Created"
		}
	case *domain.DeliveryRejected:
		s.Note = fmt.Sprintf("Answered %d", d.Status)
	case *domain.DeliveriesThrottled:
		s.Note = plural(d.Added, "request")
	case *domain.DeliveryRequeued:
		if s.Title = fmt.Sprintf("Queued for attempt %d", d.Attempt); d.Manual && d.From == domain.Waiting {
			s.Note = "Started early by the owner"
		} else if d.Manual {
			s.Note = "Retried by the owner"
		}
	case *domain.RunFinished:
		s.Title = fmt.Sprintf("Attempt %d succeeded", d.Attempt)
		if s.Note = fmt.Sprintf("Version %d, %s", d.Version, micros(d.Micros)); d.Failure != "" {
			s.Title, s.Outcome = fmt.Sprintf("Attempt %d failed", d.Attempt), domain.Failed
		}
	}
	return s
}

func retryDelivery(r *request) error {
	return r.actOnDelivery(r.Control.Deliveries.Retry, "Queued %s again, for the package's current version.")
}

func dismissDelivery(r *request) error {
	return r.actOnDelivery(r.Control.Deliveries.Dismiss, "Dismissed %s.")
}

type deliveryAction func(context.Context, control.Caller, control.DeliveryRef) (control.None, error)

func (r *request) actOnDelivery(act deliveryAction, done string) error {
	ref := r.deliveryRef()
	if _, err := domain.ParseDeliveryID(ref.ID); err != nil {
		return err
	}
	_, err := act(r.ctx, r.caller, ref)
	return r.finish(err, r.back(homePath+"/"+ref.ID), notice(done, ref.ID))
}
