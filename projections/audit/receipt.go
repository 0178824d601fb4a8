package audit

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/tree"
)

// maxReceiptBytes is well above the longest timeline, with its proofs and its versions.
const maxReceiptBytes = 64 << 20

// Receipt proves that a delivery's events are in the log, and shows no other delivery.
type Receipt struct {
	// Delivery is the delivery's id.
	Delivery string        `json:"receipt"`
	Events   []ProvedEvent `json:"events"`
	// Published has the event that published each version that Events name: its declarations and its code's hashes.
	Published  []ProvedEvent `json:"published,omitempty"`
	Openings   []Opening     `json:"openings,omitempty"`
	Checkpoint string        `json:"checkpoint"`
}

// ProvedEvent is an event's line and its inclusion proof.
type ProvedEvent struct {
	Line  string           `json:"line"`
	Proof tlog.RecordProof `json:"proof"`
}

// Versions returns the versions of its package that a delivery's events name, in order.
func Versions(events []*domain.Event) (versions []int) {
	for _, e := range events {
		if version := gjson.GetBytes(e.Line, "data.version").Int(); version > 0 {
			versions = append(versions, int(version))
		}
	}
	slices.Sort(versions)
	return slices.Compact(versions)
}

// NewReceipt proves a delivery's events, and those that published its Versions, against a new checkpoint. The tree must
// have applied them.
func NewReceipt(signer *tree.Signer, events, published []*domain.Event) (Receipt, error) {
	checkpoint, err := signer.Checkpoint()
	if err != nil {
		return Receipt{}, err
	}
	var all []ProvedEvent
	for _, e := range slices.Concat(events, published) {
		proof, err := tlog.ProveRecord(checkpoint.N, int64(e.Position-1), signer)
		if err != nil {
			return Receipt{}, err
		}
		if !proves(proof, checkpoint, e) {
			return Receipt{}, tree.Tampered("event %d is not the one that the tree has", e.Position)
		}
		all = append(all, ProvedEvent{string(e.Line), proof})
	}
	return Receipt{
		Delivery: events[0].DeliveryID(), Events: all[:len(events)], Published: all[len(events):], Checkpoint: checkpoint.Note,
	}, nil
}

func proves(proof tlog.RecordProof, checkpoint tree.Checkpoint, e *domain.Event) bool {
	return tlog.CheckRecord(proof, checkpoint.N, checkpoint.Hash, int64(e.Position-1), tlog.RecordHash(e.Line)) == nil
}

// A tool that sorts a receipt's members puts "checkpoint" first.
var receiptStart = regexp.MustCompile(`^\x{feff}?\s*\{\s*"(receipt|checkpoint|events|published|openings)"`)

// IsReceipt tells a receipt from an export, without consuming any of it.
func IsReceipt(file *bufio.Reader) bool {
	start, _ := file.Peek(64) // whoever reads on meets the error again
	return receiptStart.Match(start)
}

// Proved is a receipt that has been verified. Its openings say nothing until Check is given their content.
type Proved struct {
	Events, Published []*domain.Event
	Openings          []Opening
	Checkpoint        tree.Checkpoint
}

// VerifyReceipt checks that a receipt's events are in the signed log, and are all about the delivery that it names.
func VerifyReceipt(file io.Reader, key tree.Key) (*Proved, error) {
	text, err := PlainText(io.LimitReader(file, maxReceiptBytes))
	if err != nil {
		return nil, err
	}
	var receipt Receipt
	if err := json.UnmarshalRead(text, &receipt, json.RejectUnknownMembers(true)); err != nil {
		return nil, fmt.Errorf("the receipt cannot be read: %w", err)
	}
	p := &Proved{Openings: receipt.Openings}
	if p.Checkpoint, err = key.OpenCheckpoint(receipt.Checkpoint); err != nil {
		return nil, err
	}
	if p.Events, err = inLog("entry", receipt.Events, p.Checkpoint); err != nil {
		return nil, err
	}
	if p.Published, err = inLog("version", receipt.Published, p.Checkpoint); err != nil {
		return nil, err
	}
	if err := p.checkTimeline(receipt.Delivery); err != nil {
		return nil, err
	}
	for _, opening := range p.Openings {
		if p.commitmentFor(opening).IsZero() {
			return nil, fmt.Errorf("the receipt opens a %.20q in event %d, and has no such commitment", opening.Part, opening.Position)
		}
	}
	return p, p.checkVersions()
}

func inLog(noun string, entries []ProvedEvent, checkpoint tree.Checkpoint) (events []*domain.Event, _ error) {
	for i, proved := range entries {
		e, err := domain.ParseEvent([]byte(proved.Line))
		if err != nil {
			return nil, fmt.Errorf("%s %d of the receipt: %w", noun, i+1, err)
		}
		if !proves(proved.Proof, checkpoint, e) {
			return nil, fmt.Errorf("%s %d of the receipt is not in the log: the event or its proof has been changed", noun, i+1)
		}
		events = append(events, e)
	}
	return events, nil
}

func (p *Proved) checkTimeline(id string) error {
	if len(p.Events) == 0 {
		return errors.New("the receipt has no events")
	}
	first, previous := p.Events[0], uint64(0)
	for i, e := range p.Events {
		delivery, _ := domain.DeliveryOf(e)
		if first.DeliveryID() != id || delivery != first.Position || e.Position <= previous {
			return fmt.Errorf("entry %d of the receipt is not the next event of %.40s", i+1, id)
		}
		previous = e.Position
	}
	return nil
}

// checkVersions sees that the receipt has just the versions that its events name. One of format 1 has none.
func (p *Proved) checkVersions() error {
	if len(p.Published) == 0 && domain.CommitmentOf(p.Events[0], domain.PartBody).IsZero() {
		return nil
	}
	target, _ := domain.TargetOf(p.Events[0].Data)
	isVersion := func(e *domain.Event, version int) bool {
		published, is := e.Data.(*domain.PackagePublished)
		return is && published.Package == target.Package && published.Version == version
	}
	if !slices.EqualFunc(p.Published, Versions(p.Events), isVersion) {
		return errors.New("the versions in the receipt are not those that its events name")
	}
	return nil
}
