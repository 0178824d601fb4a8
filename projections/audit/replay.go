package audit

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/tree"
	"github.com/hookwell/hookwell/projections"
)

// ReplayMemory is a limit for the garbage collector that suits a process which only replays.
const ReplayMemory = 180 << 20

// Replay rebuilds every projection from a log, and checks the rules over all of it. It runs no guest and
// reads no clock. Its memory grows with what owners have set up, and not with the deliveries.
type Replay struct {
	// Scratch is an empty store to rebuild in.
	Scratch *eventstore.Bare
	// At, if set, asks for the state at that time.
	At time.Time
	// Progress, if set, is told how many events of how many are done. Its error ends the replay.
	Progress func(done, total uint64) error
}

// Report is what a replay found.
type Report struct {
	// OK says that no rule was broken, and no projection differs.
	OK bool `json:"ok"`
	// SignatureChecked says that the log was held against a verifier key. Without one, anyone could have written it.
	SignatureChecked bool   `json:"signature_checked"`
	Events           uint64 `json:"events"`
	// Deliveries counts those that were accepted for a run, and Queued those of them that have no outcome yet.
	Deliveries  uint64       `json:"deliveries"`
	Queued      uint64       `json:"queued"`
	Projections []Comparison `json:"projections"`
	Rules       []Rule       `json:"rules"`
	// VaultChecked says that what is stored of deliveries was held against the log, which takes the master key.
	VaultChecked bool `json:"vault_checked"`
	// UncheckedBodies counts those of format 1 that the log can neither vouch for nor refute.
	UncheckedBodies uint64 `json:"unchecked_bodies,omitzero"`
	// Violations and ClockSteps have the first hundred of each.
	Violations     []Violation `json:"violations"`
	ClockSteps     []ClockStep `json:"clock_steps"`
	ClockStepCount uint64      `json:"clock_step_count"`
	State          *State      `json:"state,omitzero"`
}

// ClockStep is an event whose time is before that of the event before it. It breaks no rule, but the rules
// go by these times.
type ClockStep struct {
	Position uint64    `json:"position"`
	From     time.Time `json:"from"`
	To       time.Time `json:"to"`
}

// rebuild is one replay under way.
type rebuild struct {
	Replay
	report  Report
	views   projections.Views
	checker *checker
	// stops are done when the rebuild is exactly at their positions.
	stops []stop
}

type stop struct {
	position uint64
	do       func() error
}

func (r Replay) begin() (*rebuild, error) {
	views, err := projections.Load(r.Scratch.Store)
	b := &rebuild{Replay: r, views: views}
	b.checker = newChecker(&b.report, r.Scratch.Rows, views.Ledger, r.At)
	for _, p := range views.All() {
		b.report.Projections = append(b.report.Projections, Comparison{Name: p.Name()})
	}
	return b, err
}

func (b *rebuild) run(ctx context.Context, lines source, total uint64) error {
	slices.SortStableFunc(b.stops, func(x, y stop) int { return cmp.Compare(x.position, y.position) })
	if err := b.makeStops(); err != nil {
		return err
	}
	return decodeBatches(ctx, lines, func(events []*domain.Event) error {
		for len(events) > 0 {
			cut := uint64(len(events))
			if len(b.stops) > 0 {
				cut = min(cut, b.stops[0].position-b.report.Events)
			}
			if err := b.project(events[:cut]); err != nil {
				return err
			}
			if err := b.makeStops(); err != nil {
				return err
			}
			events = events[cut:]
		}
		if b.Progress == nil {
			return nil
		}
		return b.Progress(b.report.Events, total)
	})
}

func (b *rebuild) makeStops() error {
	for ; len(b.stops) > 0 && b.stops[0].position == b.report.Events; b.stops = b.stops[1:] {
		if err := b.stops[0].do(); err != nil {
			return err
		}
	}
	return nil
}

func (b *rebuild) project(events []*domain.Event) error {
	var all errgroup.Group
	for _, p := range b.views.All() {
		all.Go(func() error {
			if p.Table() == b.views.Ledger.Table() {
				if err := b.Scratch.Project(b.checker, events); err != nil {
					return err
				}
			}
			return b.Scratch.Project(p, events)
		})
	}
	return all.Wait()
}

func (b *rebuild) finish() Report {
	if b.checker.past != nil {
		b.checker.noteState()
	}
	b.report.OK = len(b.report.Violations) == 0 && !slices.ContainsFunc(b.report.Projections, func(c Comparison) bool { return c.Differences > 0 })
	return b.report
}

// Export replays an export of a whole log, which it verifies as it goes.
func (r Replay) Export(ctx context.Context, export io.Reader, key tree.Key, earlier ...tree.Checkpoint) (Report, error) {
	b, err := r.begin()
	if err != nil {
		return Report{}, err
	}
	err = b.run(ctx, func(visit func([]byte) error) error {
		// The file is read on after an event that cannot be replayed, since a seal may show that it was changed.
		var failure error
		v := verifier{key: key, earlier: earlier}
		_, err := v.read(export, func(line []byte) error {
			if v.from > 1 {
				return errPartial
			}
			if failure == nil {
				failure = visit(line)
			}
			return ctx.Err()
		})
		if err == nil && v.from > 1 {
			return errPartial
		}
		if err != nil {
			return err
		}
		return failure
	}, 0)
	b.report.SignatureChecked = err == nil && key.String() != ""
	return b.finish(), err
}

var errPartial = errors.New("the export does not start at the log's first event, and a replay needs them all: export without --from")
