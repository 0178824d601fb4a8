package web

import (
	"slices"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
)

// localTimeLayout is how a field of the type datetime-local has its value. Browsers leave out seconds that are zero.
const localTimeLayout = "2006-01-02T15:04:05"

// deliveryFilter reads the filter of a page or a form. Each "hook" is PACKAGE/WEBHOOK or a whole PACKAGE, and
// "package" with "webhook" is one more.
func (r *request) deliveryFilter() (filter control.DeliveryFilter, err error) {
	filter = control.DeliveryFilter{
		Cause: r.FormValue("cause"), Waiting: r.FormValue("waiting") != "", Cursor: r.FormValue("cursor"),
		Destination: r.FormValue("destination"),
	}
	for _, hook := range r.Form["hook"] {
		pkg, webhook, _ := strings.Cut(hook, "/")
		filter.Webhooks = append(filter.Webhooks, control.WebhookRef{Package: pkg, Webhook: webhook})
	}
	if pkg := r.FormValue("package"); pkg != "" {
		filter.Webhooks = append(filter.Webhooks, control.WebhookRef{Package: pkg, Webhook: r.FormValue("webhook")})
	}
	if outcome := r.FormValue("outcome"); outcome != "" {
		filter.Outcomes = []domain.Outcome{domain.Outcome(outcome)}
	}
	if filter.Since, err = r.timeField("since"); err != nil {
		return filter, err
	}
	filter.Until, err = r.timeField("until")
	return filter, err
}

// timeField reads a time, which is in the browser's zone unless it has one.
func (r *request) timeField(name string) (time.Time, error) {
	text, zone := r.FormValue(name), r.zone()
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339, localTimeLayout, "2006-01-02T15:04"} {
		if t, err := time.ParseInLocation(layout, text, zone); err == nil {
			return t.In(zone), nil
		}
	}
	return time.Time{}, domain.Invalid("%s must be a time such as 2027-01-31T09:00:00Z", name)
}

// maxChoices bounds the webhooks that the filter offers. A package that is chosen has its own listed in any case.
const maxChoices = 200

// hookChoice is a box of the filter's list: a package, with its webhooks under it.
type hookChoice struct {
	Value, Label string
	Chosen       bool
	Webhooks     []hookChoice
}

func hookValue(ref control.WebhookRef) string {
	// The names of jobs and exports, unlike those of webhooks, can have capitals.
	if _, isInternal := domain.TargetNamed("", ref.Webhook); !isInternal {
		ref.Webhook = strings.ToLower(ref.Webhook)
	}
	return strings.TrimSuffix(strings.ToLower(ref.Package)+"/"+ref.Webhook, "/")
}

// hookValues returns a filter's list as it is written in an address.
func hookValues(chosen []control.WebhookRef) (values []string) {
	for _, ref := range chosen {
		values = append(values, hookValue(ref))
	}
	return values
}

func hookChoices(sources []control.DeliverySource, chosen []string) (choices []hookChoice) {
	choice := func(ref control.WebhookRef, label string) hookChoice {
		return hookChoice{Value: hookValue(ref), Label: label, Chosen: slices.Contains(chosen, hookValue(ref))}
	}
	room := maxChoices
	for _, source := range sources {
		pkg := choice(control.WebhookRef{Package: source.KodyID}, source.KodyID)
		listsAll := pkg.Chosen || len(source.Webhooks) <= room
		for _, name := range source.Webhooks {
			if webhook := choice(control.WebhookRef{Package: source.KodyID, Webhook: name}, name); listsAll || webhook.Chosen {
				pkg.Webhooks = append(pkg.Webhooks, webhook)
			}
		}
		choices, room = append(choices, pkg), room-len(pkg.Webhooks)
	}
	return choices
}

// hooksLabel says in a few words which webhooks a filter lists.
func hooksLabel(chosen []string) string {
	switch len(chosen) {
	case 0:
		return "All webhooks"
	case 1:
		return chosen[0]
	}
	return chosen[0] + " and " + count(len(chosen)-1) + " more"
}
