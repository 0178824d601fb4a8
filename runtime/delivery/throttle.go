package delivery

import (
	"sync/atomic"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections/history"
)

// throttled counts the requests that got a 429, by handle. Only the writer's goroutine uses rows.
type throttled struct {
	rows     map[string]*throttledRow
	unlogged atomic.Bool
}

// throttledRow is a webhook's row of history for one minute, with the event that will be logged next.
type throttledRow struct {
	account string
	minute  time.Time
	next    domain.DeliveriesThrottled
}

func (s *Service) countThrottled(tx *eventstore.Tx, mint *domain.Mint) {
	row := s.throttled.rows[mint.Handle]
	if row == nil {
		row = s.lastThrottledRow(mint)
		s.throttled.rows[mint.Handle] = row
	}
	if minute := tx.Now().Truncate(time.Minute); !minute.Equal(row.minute) {
		row.log(tx)
		row.minute, row.next = minute, domain.DeliveriesThrottled{Target: mint.Target}
	}
	row.next.Added++
	row.next.Count++
	if row.next.Row == 0 {
		row.log(tx)
	} else {
		s.throttled.unlogged.Store(true)
	}
}

// lastThrottledRow finds the row that was begun before a restart. Failing that, the minute gets a second row.
func (s *Service) lastThrottledRow(mint *domain.Mint) *throttledRow {
	row := &throttledRow{account: mint.Account}
	last, _, _ := s.Projections.History.List(history.Query{Scope: mint.Handle, Outcomes: []domain.Outcome{domain.RateLimited}, Limit: 1})
	if len(last) > 0 {
		row.minute = last[0].ReceivedAt.Truncate(time.Minute)
		row.next = domain.DeliveriesThrottled{Target: mint.Target, Count: last[0].Count, Row: last[0].First.Position}
	}
	return row
}

func (r *throttledRow) log(tx *eventstore.Tx) {
	if r.next.Added == 0 {
		return
	}
	data := r.next
	if e := tx.Append(r.account, "", &data); r.next.Row == 0 {
		r.next.Row = e.Position
	}
	r.next.Added = 0
}

// LogThrottled brings history's counts of throttled requests up to date.
func (s *Service) LogThrottled() {
	if !s.throttled.unlogged.Load() || s.Store.Disk.Room() != nil {
		return
	}
	// A store that has closed loses only these counts.
	_ = s.Store.Submit(func(tx *eventstore.Tx) error {
		s.throttled.unlogged.Store(false)
		for _, row := range s.throttled.rows {
			row.log(tx)
		}
		return nil
	})
}
