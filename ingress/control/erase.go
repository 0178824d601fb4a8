package control

import (
	"cmp"
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/hookwell/hookwell/domain"
)

// Erased says what an erasure did or, in a dry run, how many deliveries it would erase.
type Erased struct {
	Erased int `json:"erased"`
	Skipped
}

// EraseFilter selects the deliveries to erase, whatever their outcome unless it names some. It takes no limit or cursor.
type EraseFilter struct {
	DeliveryFilter
	// Search selects what DeliveryService.Search finds, however long that takes.
	Search string `json:"search,omitempty"`
	// All must be set for a filter that selects the whole account, so that a misspelt one does not.
	All    bool `json:"all,omitzero"`
	DryRun bool `json:"dry_run,omitzero"`
}

// Erase destroys a delivery's body and all that is kept of its runs. If it is still to run, it never will. The same goes
// for its forwards and follow-up runs.
func (c *DeliveryService) Erase(ctx context.Context, caller Caller, in DeliveryRef) (out Erased, err error) {
	erase := c.withRelated(c.config.Deliveries.Erase)
	err = c.actOnOne(ctx, caller, "erase a delivery", in, func(ctx context.Context, actor string, one []uint64, report func(error)) error {
		var first error
		err := erase(ctx, actor, one, func(refusal error) {
			if first = cmp.Or(first, refusal); refusal == nil {
				out.Erased++
			} else {
				out.note(refusal)
			}
		})
		if out.Erased == 0 {
			report(first)
		}
		return err
	})
	return out, err
}

// withRelated extends an action to all that is erased with the deliveries. It goes a generation at a time, since a run
// may ask for a follow-up until it has been stopped.
func (c *DeliveryService) withRelated(act deliveryAction) deliveryAction {
	return func(ctx context.Context, actor string, positions []uint64, report func(error)) error {
		seen := map[uint64]bool{}
		for len(positions) > 0 {
			if err := cmp.Or(act(ctx, actor, positions, report), c.freshHistory(ctx)); err != nil {
				return err
			}
			var next []uint64
			for _, position := range positions {
				others, err := c.config.Projections.History.ErasedWith(position)
				if err != nil {
					return err
				}
				seen[position], next = true, append(next, others...)
			}
			slices.Sort(next)
			positions = slices.DeleteFunc(slices.Compact(next), func(position uint64) bool { return seen[position] })
		}
		return nil
	}
}

// EraseAll erases the deliveries that a filter selects, oldest first.
func (c *DeliveryService) EraseAll(ctx context.Context, caller Caller, in EraseFilter) (Erased, error) {
	switch {
	case in.Limit != 0 || in.Cursor != "":
		return Erased{}, domain.Invalid("an erasure takes no limit or cursor: narrow it by time")
	case !in.All && in.selectsAll():
		return Erased{}, domain.Invalid(`the filter selects every delivery of the account: set "all" if that is meant`)
	case len(in.Outcomes) == 0:
		in.Outcomes = slices.DeleteFunc(domain.Outcomes(), func(o domain.Outcome) bool { return !o.StoresAnything() })
	}
	act := c.config.Deliveries.Erase
	if in.DryRun {
		act = c.pretendToErase
	}
	if err := caller.mustOwn("erase deliveries"); err != nil {
		return Erased{}, err
	}
	positions, err := c.selectToErase(ctx, caller, in)
	if err != nil {
		return Erased{}, err
	}
	done, skipped, err := actOnEach(ctx, caller, positions, c.withRelated(act))
	return Erased{done, skipped}, err
}

func (c *DeliveryService) selectToErase(ctx context.Context, caller Caller, in EraseFilter) (positions []uint64, _ error) {
	if in.Search == "" {
		return c.selectAll(ctx, caller, in.DeliveryFilter)
	}
	query := SearchQuery{DeliveryFilter: in.DeliveryFilter, Text: in.Search}
	for query.Limit = MaxPageSize; len(positions) <= maxBulk; {
		found, err := c.Search(ctx, caller, query)
		if err != nil {
			return nil, err
		}
		for _, d := range found.Deliveries.Deliveries {
			positions = append(positions, d.First.Position)
		}
		if found.NextCursor == nil {
			slices.Sort(positions)
			return slices.Compact(positions), nil
		}
		query.Cursor = *found.NextCursor
	}
	return nil, errTooManyMatch
}

func (f EraseFilter) selectsAll() bool {
	members, _ := json.Marshal(f.DeliveryFilter, domain.StoredJSON) // each is left out unless it is set
	return string(members) == "{}" && f.Search == ""
}

func (c *DeliveryService) pretendToErase(ctx context.Context, _ string, positions []uint64, report func(error)) error {
	for _, position := range positions {
		d, err := c.config.Projections.History.Delivery(position)
		if err != nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
		report(d.RefuseErasure())
	}
	return nil
}
