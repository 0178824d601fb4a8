package web

import (
	"fmt"
	"strings"

	"github.com/hookwell/hookwell/ingress/control"
)

const failuresPath = "/account/failures"

type failuresView struct {
	control.Failures
	Hooks []string
	// Until goes with each form, so that it acts on no delivery that has come since the page was made.
	Until string
}

func failuresPage(r *request) error {
	filter, err := r.deliveryFilter()
	if err != nil {
		return err
	}
	filter = control.DeliveryFilter{Webhooks: filter.Webhooks, Until: r.Now()}
	v := failuresView{Hooks: hookValues(filter.Webhooks), Until: timeParam(filter.Until)}
	if v.Failures, err = r.Control.Deliveries.Failures(r.ctx, r.caller, filter); err != nil {
		return err
	}
	return r.show("failures", v)
}

func retryFailures(r *request) error {
	filter, err := r.deliveryFilter()
	if err != nil {
		return err
	}
	filter.Waiting = true
	out, err := r.Control.Deliveries.RetryAll(r.ctx, r.caller, filter)
	done := notice("Queued %s again.%s", plural(out.Retried, "failure"), skippedWords(out.Skipped))
	return r.finish(err, r.back(failuresPath), done)
}

func dismissFailures(r *request) error {
	filter, err := r.deliveryFilter()
	if err != nil {
		return err
	}
	filter.Waiting = true
	out, err := r.Control.Deliveries.DismissAll(r.ctx, r.caller, filter)
	done := notice("Dismissed %s.%s", plural(out.Dismissed, "failure"), skippedWords(out.Skipped))
	return r.finish(err, r.back(failuresPath), done)
}

func skippedWords(skipped control.Skipped) string {
	if skipped.SkippedCount == 0 {
		return ""
	}
	examples := skipped.Reasons[:min(len(skipped.Reasons), 2)]
	return fmt.Sprintf(" Skipped %s: %s.", count(skipped.SkippedCount), strings.Join(examples, "; "))
}
