package web

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
)

// maxTroublesShown keeps the deliveries on the first screens. The index marks every webhook in trouble.
const maxTroublesShown = 3

type activityView struct {
	control.Deliveries
	Filter       control.DeliveryFilter
	Filtered     bool
	Packages     []control.PackageInfo
	KodyIDs      map[string]string
	Troubles     []control.Trouble
	MoreTroubles int
	Periods      []period
	Period       period
	Chart        chart
}

func (r *request) deliveryFilter() (filter control.DeliveryFilter, err error) {
	filter = control.DeliveryFilter{Package: r.FormValue("package"), Cursor: r.FormValue("cursor")}
	if filter.Package != "" {
		filter.Webhook = r.FormValue("webhook")
	}
	if outcome := r.FormValue("outcome"); outcome != "" {
		filter.Outcomes = []domain.Outcome{domain.Outcome(outcome)}
	}
	for name, into := range map[string]*time.Time{"since": &filter.Since, "until": &filter.Until} {
		if text := r.FormValue(name); text != "" && into.UnmarshalText([]byte(text)) != nil {
			return filter, domain.Invalid("%s must be a time such as 2027-01-31T09:00:00Z", name)
		}
	}
	return filter, nil
}

func (r *request) kodyIDs() ([]control.PackageInfo, map[string]string, error) {
	list, err := r.Control.Packages.List(r.ctx, r.caller, control.None{})
	ids := make(map[string]string, len(list.Packages))
	for _, pkg := range list.Packages {
		ids[pkg.PackageID] = pkg.KodyID
	}
	return list.Packages, ids, err
}

func activityPage(r *request) (err error) {
	v := activityView{Periods: periods()}
	v.Period = v.Periods[max(0, slices.IndexFunc(v.Periods, func(p period) bool { return p.Name == r.FormValue("period") }))]
	if v.Filter, err = r.deliveryFilter(); err != nil {
		return err
	}
	v.Filtered = v.Filter.Package != "" || v.Filter.Outcomes != nil || !v.Filter.Since.IsZero() || !v.Filter.Until.IsZero()
	if v.Packages, v.KodyIDs, err = r.kodyIDs(); err != nil {
		return err
	}
	v.Deliveries, err = r.Control.Deliveries.List(r.ctx, r.caller, v.Filter)
	// A webhook that the package lacks is a filter that matches nothing. A missing package is refused below.
	if err != nil && domain.CodeOf(err) != domain.CodeNotFound {
		return err
	}
	if v.Troubles, err = r.Control.Deliveries.Troubles(r.ctx, r.caller, control.PackageRef{Package: v.Filter.Package}); err != nil {
		return err
	}
	if v.MoreTroubles = max(len(v.Troubles)-maxTroublesShown, 0); v.MoreTroubles > 0 {
		v.Troubles = v.Troubles[:maxTroublesShown]
	}
	starts := make([]time.Time, v.Period.buckets)
	for i := range starts {
		starts[i] = r.Now().UTC().Truncate(v.Period.step).Add(time.Duration(i+1-len(starts)) * v.Period.step)
	}
	counts, err := r.Control.Deliveries.Tally(r.ctx, r.caller, control.DeliveryFilter{Package: v.Filter.Package, Since: starts[0]}, starts[1:])
	if err != nil {
		return err
	}
	buckets := make([]bucket, len(starts))
	for i := range buckets {
		buckets[i] = bucket{starts[i], counts[i]}
	}
	v.Chart = newChart(v.Period, buckets)
	return r.show("activity", v)
}

// maxRunsShown bounds a delivery's page, since each run may have a large result and long logs.
const maxRunsShown = 10

type deliveryView struct {
	control.DeliveryDetail
	KodyID      string
	Steps       []step
	EarlierRuns int
}

// step is one event of a delivery's timeline.
type step struct {
	Time        time.Time
	Outcome     domain.Outcome
	Title, Note string
}

func deliveryPage(r *request) (err error) {
	var v deliveryView
	if v.DeliveryDetail, err = r.Control.Deliveries.Show(r.ctx, r.caller, control.DeliveryRef{ID: r.PathValue("delivery")}); err != nil {
		return err
	}
	_, ids, err := r.kodyIDs()
	if err != nil {
		return err
	}
	v.KodyID, v.EarlierRuns = ids[v.Delivery.PackageID], max(len(v.Runs)-maxRunsShown, 0)
	v.Runs = v.Runs[v.EarlierRuns:]
	slices.Reverse(v.Runs)
	for _, e := range v.Timeline {
		v.Steps = append(v.Steps, stepOf(e))
	}
	return r.show("delivery", v)
}

func stepOf(e *domain.Event) step {
	moved, _ := domain.TransitionOf(e)
	s := step{Time: e.Time, Outcome: moved.To, Title: outcomeName(moved.To)}
	switch d := e.Data.(type) {
	case *domain.DeliveryReceived:
		s.Title, s.Note = "Accepted", fmt.Sprintf("Logged as event %d", e.Position)
	case *domain.DeliveryRejected:
		s.Note = fmt.Sprintf("Answered %d", d.Status)
	case *domain.DeliveriesThrottled:
		s.Note = plural(d.Added, "request")
	case *domain.DeliveryRequeued:
		if s.Title = fmt.Sprintf("Queued for attempt %d", d.Attempt); d.Manual {
			s.Note = "Retried by the owner"
		}
	case *domain.RunFinished:
		s.Title, s.Note = fmt.Sprintf("Attempt %d succeeded", d.Attempt), "Ran for "+micros(d.Micros)
		if d.Failure != "" {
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

func (r *request) actOnDelivery(act func(context.Context, control.Caller, control.DeliveryRef) (control.None, error), done string) error {
	id := r.PathValue("delivery")
	if _, err := domain.ParseDeliveryID(id); err != nil {
		return err
	}
	_, err := act(r.ctx, r.caller, control.DeliveryRef{ID: id})
	return r.finish(err, homePath+"/"+id, notice(done, id))
}
