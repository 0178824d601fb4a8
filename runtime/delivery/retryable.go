package delivery

import (
	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/projections/history"
)

// CheckRetry returns the conflict with which Retry would refuse a delivery now, or nil. It changes nothing. The
// ledger must have caught up.
func (s *Service) CheckRetry(d *history.Delivery) (err error) {
	asked := subject{Delivery: d}
	if asked.entry, err = s.entryOf(d); err != nil {
		return err
	}
	if _, err := s.planRetry("", asked); err != nil {
		return err
	}
	run, ran := d.Last.Data.(*domain.RunFinished)
	if !ran || run.Key == "" {
		return nil
	}
	holder, err := s.Projections.Ledger.Entry(domain.LedgerKey{Handle: run.Handle, Key: run.Key})
	if err != nil || !holder.Holds(s.Store.Now()) {
		return err
	}
	return asked.checkHolder(holder, s.Store.Log.Epochs())
}

// checkHolder refuses the retry of a delivery whose idempotency key another one holds by now.
func (d subject) checkHolder(holder domain.LedgerEntry, ids domain.Epochs) error {
	if holder.Delivery == d.First.Position {
		return nil
	}
	return d.refuse("cannot be retried: the sender has since delivered it again, as %s", ids.DeliveryID(holder.Delivery))
}
