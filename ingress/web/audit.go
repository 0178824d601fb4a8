package web

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
)

// eventKind is a group of types of event. It goes by their names, so that a new type joins its like.
type eventKind struct {
	Name, Label string
	types       *regexp.Regexp
}

var eventKinds = []eventKind{
	{"sign-ins", "Sign-ins and passwords", regexp.MustCompile(`^(Sign|Password|SetupLink)`)},
	{"reveals", "Reveals and looks at bodies", regexp.MustCompile(`^(URLRevealed|Body|Bodies)`)},
	{"urls", "Webhooks and their URLs", regexp.MustCompile(`^(Webhook|URL|Destination|Listen)`)},
	{"packages", "Packages and their settings", regexp.MustCompile(`^(Package|Host|Variable|Storage|Job|Schedule)`)},
	{"secrets", "Secrets", regexp.MustCompile(`^Secret`)},
	{"tokens", "Tokens", regexp.MustCompile(`^Token`)},
	{"deliveries", "Retries and other acts on deliveries", regexp.MustCompile(`^Delivery`)},
	{"github", "GitHub", regexp.MustCompile(`^(Integration|Apply|Redelivery)`)},
	{"server", "Users, backups and exports", regexp.MustCompile(`^(Account|Quota|Backup|Loss|Log)`)},
}

// eventTypesOf returns the types of a kind or, for any other name, the type of that name.
func eventTypesOf(name string) []string {
	if i := slices.IndexFunc(eventKinds, func(kind eventKind) bool { return kind.Name == name }); i >= 0 {
		return slices.DeleteFunc(domain.EventTypes(), func(t string) bool { return !eventKinds[i].types.MatchString(t) })
	}
	if name == "" {
		return nil
	}
	return []string{name}
}

// choice is an option of a list.
type choice struct{ Value, Label string }

type auditView struct {
	control.Events
	Kinds, Actors []choice
	Filtered      bool
}

// including adds the chosen value to a list that lacks it, as when a row's link has chosen a token that is revoked.
func including(choices []choice, value string) []choice {
	if value == "" || slices.ContainsFunc(choices, func(c choice) bool { return c.Value == value }) {
		return choices
	}
	return append(choices, choice{value, value})
}

// day reads a date, and returns when that day and the next begin in the browser's zone.
func (r *request) day(name string) (start, end time.Time, err error) {
	text := r.FormValue(name)
	if text == "" {
		return start, end, nil
	}
	if start, err = time.ParseInLocation(time.DateOnly, text, r.zone()); err != nil {
		return start, end, domain.Invalid("%s must be a date such as 2027-01-31", name)
	}
	return start, start.AddDate(0, 0, 1), nil
}

func auditPage(r *request) (err error) {
	filter := control.EventFilter{Types: eventTypesOf(r.FormValue("type")), Actor: r.FormValue("actor"), Cursor: r.FormValue("cursor")}
	if filter.Since, _, err = r.day("from"); err != nil {
		return err
	}
	if _, filter.Until, err = r.day("to"); err != nil {
		return err
	}
	v := auditView{
		Actors:   []choice{{"web", "The pages"}, {"local", "The command line"}, {"link", "A set-up link"}},
		Filtered: filter.Types != nil || filter.Actor != "" || !filter.Since.IsZero() || !filter.Until.IsZero(),
	}
	if v.Events, err = r.Control.Audit.ListActions(r.ctx, r.caller, filter); err != nil {
		return err
	}
	tokens, err := r.Control.Tokens.List(r.ctx, r.caller, control.None{})
	if err != nil {
		return err
	}
	for _, token := range tokens.Tokens {
		v.Actors = append(v.Actors, choice{token.ID, "Token " + cmp.Or(token.Name, token.ID)})
	}
	for _, kind := range eventKinds {
		v.Kinds = append(v.Kinds, choice{kind.Name, kind.Label})
	}
	v.Kinds, v.Actors = including(v.Kinds, r.FormValue("type")), including(v.Actors, filter.Actor)
	return r.show("audit", v)
}
