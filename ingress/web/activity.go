package web

import (
	"slices"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
)

// maxTroublesShown keeps the deliveries on the first screens. The index marks every webhook in trouble.
const maxTroublesShown = 3

type activityView struct {
	control.Found
	Filter control.DeliveryFilter
	// Search is the text that is searched for. HasTimes says that the span was given by its ends, and not as a period.
	Search             string
	Filtered, HasTimes bool
	Period             period
	Periods            []period
	Zone               string
	// Hooks are those of Choices that the filter lists.
	Choices      []hookChoice
	Hooks        []string
	KodyIDs      map[string]string
	Troubles     []control.Trouble
	MoreTroubles int
	Failures     control.Failures
	// Chart is nil for a search and for a cause, whose rows it cannot count.
	Chart *chart
}

func kodyIDs(sources []control.DeliverySource) map[string]string {
	ids := make(map[string]string, len(sources))
	for _, source := range sources {
		ids[source.PackageID] = source.KodyID
	}
	return ids
}

func activityPage(r *request) (err error) {
	now := r.Now().In(r.zone())
	v := activityView{Periods: periods, Zone: now.Location().String(), Search: strings.TrimSpace(r.FormValue("q"))}
	if v.Filter, err = r.deliveryFilter(); err != nil {
		return err
	}
	sources := r.Control.Deliveries.Sources(r.caller)
	v.Hooks, v.HasTimes = hookValues(v.Filter.Webhooks), !v.Filter.Since.IsZero() || !v.Filter.Until.IsZero()
	v.KodyIDs, v.Choices = kodyIDs(sources), hookChoices(sources, v.Hooks)
	isCounted := v.Search == "" && v.Filter.Cause == "" && !v.Filter.Waiting
	v.Filtered = v.Hooks != nil || v.Filter.Outcomes != nil || v.HasTimes || !isCounted
	if err := r.addTroubles(&v); err != nil {
		return err
	}
	if v.Period = allTime; isCounted && !v.HasTimes {
		if v.Period, err = r.periodOf(v.Filter, now); err != nil {
			return err
		}
		v.Filter.Since = v.Period.since(now)
	}
	if isCounted {
		if v.Chart, err = r.chartOf(v.Filter, v.Period, now); err != nil {
			return err
		}
	}
	if v.Search != "" {
		search := control.SearchQuery{DeliveryFilter: v.Filter, Text: v.Search}
		v.Found, err = r.Control.Deliveries.Search(r.ctx, r.caller, search)
	} else {
		v.Deliveries, err = r.Control.Deliveries.List(r.ctx, r.caller, v.Filter)
	}
	if err != nil {
		return err
	}
	return r.show("activity", v)
}

// periodOf returns the period that the address names or else the shortest that has a delivery, so that a quiet
// webhook's page is not empty.
func (r *request) periodOf(filter control.DeliveryFilter, now time.Time) (period, error) {
	if i := slices.IndexFunc(periods, func(p period) bool { return p.Name == r.FormValue("period") }); i >= 0 {
		return periods[i], nil
	}
	filter.Limit = 1
	newest, err := r.Control.Deliveries.List(r.ctx, r.caller, filter)
	if len(newest.Deliveries) == 0 {
		return periodBackTo(now, now), err
	}
	return periodBackTo(newest.Deliveries[0].ReceivedAt, now), nil
}

// addTroubles adds what needs the owner, among the filter's webhooks and at any time.
func (r *request) addTroubles(v *activityView) (err error) {
	chosen := control.DeliveryFilter{Webhooks: v.Filter.Webhooks, Limit: 1}
	if v.Failures, err = r.Control.Deliveries.Failures(r.ctx, r.caller, chosen); err != nil {
		return err
	}
	var only control.PackageRef
	if len(chosen.Webhooks) == 1 {
		only.Package = chosen.Webhooks[0].Package
	}
	if v.Troubles, err = r.Control.Deliveries.Troubles(r.ctx, r.caller, only); err != nil {
		return err
	}
	v.Troubles = slices.DeleteFunc(v.Troubles, func(t control.Trouble) bool {
		return v.Hooks != nil && !slices.Contains(v.Hooks, t.Package) && !slices.Contains(v.Hooks, hookValue(t.WebhookRef))
	})
	if v.MoreTroubles = max(len(v.Troubles)-maxTroublesShown, 0); v.MoreTroubles > 0 {
		v.Troubles = v.Troubles[:maxTroublesShown]
	}
	return nil
}

// LocalTime writes an end of the span for its field, if the address gave it.
func (v activityView) LocalTime(t time.Time) string {
	if !v.HasTimes || t.IsZero() {
		return ""
	}
	return t.Format(localTimeLayout)
}

// Shows reports whether the list is narrowed to an outcome.
func (v activityView) Shows(outcome domain.Outcome) bool {
	return slices.Contains(v.Filter.Outcomes, outcome)
}

// Older returns the cursor of the next page, or nothing.
func (v activityView) Older() string {
	if v.NextCursor == nil {
		return ""
	}
	return *v.NextCursor
}
