package delivery

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
)

// ErrOverQuota refuses a request to an account that has used up its disk quota.
var ErrOverQuota = errors.New("the account is at its disk quota")

// ErrResultGone answers a repeat of a sync delivery that has run, and whose result has since been evicted.
var ErrResultGone = errors.New("the delivery's result is no longer kept")

// refuseOverQuota returns ErrOverQuota, and records that for the owner as far as the log can afford.
func (s *Service) refuseOverQuota(
	tx *eventstore.Tx, state *projections.WriterState, route Route, size int, cause error,
) error {
	rejected := &domain.DeliveryRejected{
		Target: route.Mint.Target, Bytes: size, Status: http.StatusServiceUnavailable,
		Reason: domain.ReasonOverQuota, Detail: cause.Error(),
	}
	window, _ := domain.RateSpend(rejected)
	withinRate := state.Rates.Wait(window, route.Webhook.RateLimitPerMinute, tx.Now()) == 0
	if withinRate && tx.MayRecordRefusal(route.Mint.Account) {
		tx.Append(route.Mint.Account, "", rejected)
	}
	return ErrOverQuota
}

// roomForRun refuses bytes that would take an account well past its quota. A quota that waiting bodies have filled
// leaves some room for the runs that free them.
func roomForRun(tx *eventstore.Tx, account string, bytes int64) error {
	quota := tx.Quota(account)
	return quota.Room(bytes - min(quota.Used.Bodies, quota.Limit/4))
}

// failIfStorageIsOverQuota turns a success into a failure if there is no room for its writes.
func (a *attempt) failIfStorageIsOverQuota(tx *eventstore.Tx) {
	if growth := a.writes.Growth(); growth > 0 && a.outcome.Failure == "" {
		if err := roomForRun(tx, a.Account, growth); err != nil {
			a.fail(domain.FailureOverQuota, "%v", err)
		}
	}
}

// fail makes a failure of an attempt whose outcome has not been recorded.
func (a *attempt) fail(failure domain.Failure, format string, args ...any) {
	a.outcome.Result, a.outcome.Failure, a.outcome.Detail = nil, failure, fmt.Sprintf(format, args...)
}
