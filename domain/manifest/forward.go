package manifest

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/domain/sender"
)

// MaxDestinations is how many destinations a webhook may have.
const MaxDestinations = 20

// Destination is somewhere that a webhook passes its deliveries on to: a URL, or a listener who pulls them.
type Destination struct {
	Name string        `json:"name"`
	URL  string        `json:"url,omitzero"`
	Pull bool          `json:"pull,omitzero"`
	When sender.Filter `json:"when,omitempty"`
	// Headers have lower-case names, and may hold secrets' placeholders.
	Headers           map[string]string `json:"headers,omitempty"`
	SigningSecretName string            `json:"signingSecretName,omitzero"`
	// Concurrency is the webhook's unless the destination has its own, and 0 when neither is set.
	Concurrency int `json:"concurrency,omitzero"`
}

// Destination returns the destination with that name, or nil. w may be nil.
func (w *Webhook) Destination(name string) *Destination {
	for i := 0; w != nil && i < len(w.Forward); i++ {
		if w.Forward[i].Name == name {
			return &w.Forward[i]
		}
	}
	return nil
}

// Host returns the host of the destination's URL, with its port if it names one. A pull destination has none.
func (d *Destination) Host() string {
	if origin := urlOrigin.FindStringSubmatch(d.URL); origin != nil {
		return origin[1]
	}
	return ""
}

var (
	urlOrigin   = regexp.MustCompile(`^(?i:https?)://([^/?#]*)`)
	placeholder = regexp.MustCompile(`\{\{secret:[\w.-]{1,128}\}\}`)
)

func forwardRule() rule {
	value := text("", "", maxDescription, `[ -~]*`, "printable ASCII")
	destination := rule{kind: kindObject, fields: []rule{
		required(slug("name", "The destination's name, unique in the webhook.")),
		text("url", "Where deliveries are sent. Its host must be allowed.", maxDescription,
			`[Hh][Tt][Tt][Pp][Ss]?://[^\x00-\x20\x7f-\x9f]+`, `a URL, such as "https://ci.example.com/hook"`),
		{key: "pull", about: "Deliveries wait for `hookwell listen --destination`.", kind: kindBoolean, fallback: false},
		{
			key: "when", about: `From a place, such as "header:x-github-event" or "field:/ref", to the values that pass.`,
			kind: kindObject, max: 16, values: &rule{kind: kindValues},
		},
		{key: "headers", about: "Headers to add, which may hold {{secret:NAME}}.", kind: kindObject, max: 16, values: &value},
		nameOfSecret("signingSecretName", "The secret with which each attempt is signed as Standard Webhooks."),
		integer("concurrency", "The most requests at once. With 1, no delivery ever passes one that fails.", nil, 1, 64),
	}}
	return rule{
		key: "forward", about: "Where an ack webhook passes its deliveries on to.",
		kind: kindArray, min: 1, max: MaxDestinations, item: &destination,
	}
}

// maxValues is how many values a condition may list.
const maxValues = 64

// checkValues returns a kindValues as a list of text.
func (f *Faults) checkValues(path string, value gjson.Result) (texts []string) {
	for _, item := range value.Array() { // anything but an array is its own only item
		switch {
		case item.Type == gjson.String:
			f.checkString(path, &rule{max: maxText}, item.Str)
			texts = append(texts, item.Str)
		case item.Type == gjson.Number, item.IsBool():
			texts = append(texts, item.Raw)
		default:
			f.add(path, "must be a string, a number, true or false, or a list of these, not %s", describe(item))
		}
	}
	if len(texts) == 0 || len(texts) > maxValues {
		f.add(path, "must have from 1 to %d values", maxValues)
	}
	return texts
}

func valuesSchema() []any {
	one := []any{
		map[string]any{"type": kindString, "maxLength": maxText},
		map[string]any{"type": "number"}, map[string]any{"type": kindBoolean},
	}
	list := map[string]any{"type": kindArray, "minItems": 1, "maxItems": maxValues, "items": map[string]any{"anyOf": one}}
	return append(slices.Clone(one), list)
}

// finishForward checks a webhook's destinations, and what it may not have without an export.
func (f *Faults) finishForward(at string, w *Webhook) {
	if len(w.Forward) == 0 {
		if w.Export == "" && !f.paths[at+".forward"] {
			f.add(at+".export", `is required, unless the webhook has "forward"`)
		}
		return
	}
	if w.ResponseMode == Sync {
		f.add(at+".forward", `needs "responseMode": "ack", since a delivery is passed on after its answer`)
	}
	if w.Export == "" && w.InputMode == Params {
		f.add(at+".inputMode", `is for an export, and the webhook has none; a destination gets the whole body`)
	}
	if w.Export == "" && w.Retry != (Retry{}) {
		f.add(at+".retry", `is for an export, and the webhook has none; a destination is retried for 3 days`)
	}
	for i := range w.Forward {
		d, path := &w.Forward[i], element(at+".forward", i)
		if f.paths[path] {
			continue // not an object
		}
		if w.Destination(d.Name) != d {
			f.add(path+".name", "%s is already the name of another destination", quote(d.Name))
		}
		if d.Concurrency == 0 {
			d.Concurrency = w.Concurrency
		}
		f.checkWhereTo(path, d)
		f.finishHeaders(path+".headers", d)
		for _, key := range slices.Sorted(maps.Keys(d.When)) {
			if err := sender.CheckFilterKey(key); err != nil {
				f.add(child(path+".when", key), "%v", err)
			}
		}
		if len(d.When) == 0 {
			d.When = nil // as it comes back from an event
		}
	}
}

func (f *Faults) checkWhereTo(at string, d *Destination) {
	origin, err := url.Parse("http://" + d.Host())
	switch {
	case d.Pull && d.URL != "":
		f.add(at+".url", `does not go with "pull", whose listener says where deliveries go; keep one`)
	case d.Pull:
	case d.URL == "":
		f.add(at+".url", `is required, unless the destination has "pull": true`)
	case strings.Contains(d.Host(), "@"):
		f.add(at+".url", `may not hold a user or password; give an "authorization" in "headers", with a secret's placeholder`)
	case err != nil || origin.Hostname() == "":
		f.add(at+".url", "has no valid host; a secret's placeholder may stand only in its path or query")
	}
}

// connectionHeaders describe the connection or the body's bytes, so only the server sets them.
var connectionHeaders = []string{
	"host", "connection", "content-length", "content-encoding", "accept-encoding", "expect", "keep-alive",
	"proxy-authorization", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade",
}

// IsConnectionHeader reports whether a header, named in lower case, is never passed on to a destination.
func IsConnectionHeader(name string) bool { return slices.Contains(connectionHeaders, name) }

var headerPattern = whole(sender.HeaderPattern)

func (f *Faults) finishHeaders(at string, d *Destination) {
	given := d.Headers
	if d.Headers = nil; len(given) > 0 {
		d.Headers = map[string]string{}
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		name, value, path := strings.ToLower(key), given[key], child(at, key)
		switch _, repeated := d.Headers[name]; {
		case !headerPattern.MatchString(key):
			f.add(path, `is not a header's name, such as "authorization"`)
		case repeated:
			f.add(path, "is given twice")
		case IsConnectionHeader(name):
			f.add(path, "is set by the server")
		case strings.Contains(placeholder.ReplaceAllString(value, ""), "{{"):
			f.add(path, "has a placeholder that is not of the form {{secret:NAME}}")
		case d.Pull && placeholder.MatchString(value):
			f.add(path, `cannot hold a secret with "pull", since a secret is approved for a host and a listener has none`)
		}
		d.Headers[name] = value
	}
}
