package audit

import (
	"fmt"
	"slices"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
)

// Opening lets whoever has a body, a result or a run's writes check it against one event's commitment.
type Opening struct {
	Part     domain.Part `json:"part"`
	Position uint64      `json:"position"`
	Salt     domain.Salt `json:"salt"`
}

// Open opens the commitment to a part in each of a delivery's events that commits to the content with that hash. It
// refuses content that none commits to.
func Open(vault *eventstore.Vault, events []*domain.Event, part domain.Part, content domain.Hash) ([]Opening, error) {
	var openings []Opening
	for _, e := range events {
		if salt, opens := vault.Open(e, part, content); opens {
			openings = append(openings, Opening{part, e.Position, salt})
		}
	}
	id := events[0].DeliveryID()
	received, accepted := events[0].Data.(*domain.DeliveryReceived)
	committed := slices.ContainsFunc(events, func(e *domain.Event) bool { return !domain.CommitmentOf(e, part).IsZero() })
	var why string
	switch {
	case len(openings) > 0:
		return openings, nil
	case committed && part == domain.PartBody:
		why = fmt.Sprintf("that is not the body of %s, which was %d bytes as it arrived", id, received.Bytes)
	case committed:
		why = fmt.Sprintf("that is not the %s of any run of %s", part, id)
	case !accepted:
		why = fmt.Sprintf("%s was not accepted, so the log has no commitment to its %s", id, part)
	case received.Digest != "":
		why = fmt.Sprintf("%s is from data format 1, whose digests only the server can check", id)
	default:
		why = fmt.Sprintf("no run of %s has had any %s to commit to", id, part)
	}
	return nil, domain.Errorf(domain.CodeConflict, "%s", why)
}

// Check returns the position of the latest event that commits to the content with that hash.
func (p *Proved) Check(part domain.Part, content domain.Hash) (position uint64, err error) {
	opened := false
	for _, opening := range p.Openings {
		if opening.Part != part {
			continue
		}
		if opened = true; domain.Commit(opening.Salt, content) == p.commitmentFor(opening) {
			position = max(position, opening.Position)
		}
	}
	switch id := p.Events[0].DeliveryID(); {
	case !opened:
		return 0, fmt.Errorf("the receipt does not open the %s: its owner makes one that does with "+
			"`hookwell audit receipt %s --%[1]s FILE`", part, id)
	case position == 0:
		return 0, fmt.Errorf("that is not the %s of %s", part, id)
	}
	return position, nil
}

// commitmentFor returns the commitment that an opening is for, which is zero if the receipt has none such.
func (p *Proved) commitmentFor(opening Opening) domain.Commitment {
	for _, e := range p.Events {
		if e.Position == opening.Position {
			return domain.CommitmentOf(e, opening.Part)
		}
	}
	return domain.Commitment{}
}
