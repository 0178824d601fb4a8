package web

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
)

// sendTest sends a webhook a signed delivery, and goes to its list, where that delivery is the newest.
func sendTest(r *request) error {
	ref := control.WebhookRef{Package: r.PathValue("package"), Webhook: r.PathValue("webhook")}
	sample := control.Sample{WebhookRef: ref, Body: []byte(r.text("body")), Headers: map[string]string{}}
	for line := range strings.Lines(r.text("headers")) {
		name, value, isHeader := strings.Cut(strings.TrimSpace(line), ":")
		if isHeader {
			sample.Headers[strings.TrimSpace(name)] = strings.TrimSpace(value)
		} else if name != "" {
			return domain.Invalid("a header is given as Name: value, and %.60q has no colon", name)
		}
	}
	answer, err := r.Control.Webhooks.Send(r.ctx, r.caller, sample)
	if err == nil && answer.Status/100 == 4 && gjson.Get(answer.Body, "error.message").Exists() {
		err = domain.Invalid("the test was answered %d: %.300s", answer.Status,
			strings.TrimSuffix(gjson.Get(answer.Body, "error.message").Str, "."))
	}
	done := notice("Sent a test, which was answered %d %s.", answer.Status, http.StatusText(answer.Status))
	return r.finish(err, homePath+"?hook="+url.QueryEscape(hookValue(ref)), done)
}
