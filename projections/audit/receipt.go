package audit

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/tree"
)

// maxReceiptBytes is well above the longest timeline, with its proofs.
const maxReceiptBytes = 16 << 20

// Receipt proves that a delivery's events are in the log, and shows no other event.
type Receipt struct {
	// Delivery is the delivery's id.
	Delivery   string        `json:"receipt"`
	Events     []ProvedEvent `json:"events"`
	Checkpoint string        `json:"checkpoint"`
}

// ProvedEvent is an event's line and its inclusion proof.
type ProvedEvent struct {
	Line  string           `json:"line"`
	Proof tlog.RecordProof `json:"proof"`
}

// NewReceipt proves a delivery's timeline, which the tree must have applied, against a new checkpoint.
func NewReceipt(signer *tree.Signer, timeline []*domain.Event) (Receipt, error) {
	checkpoint, err := signer.Checkpoint()
	if err != nil {
		return Receipt{}, err
	}
	receipt := Receipt{Delivery: domain.DeliveryID(timeline[0].Position), Checkpoint: checkpoint.Note}
	for _, e := range timeline {
		proof, err := tlog.ProveRecord(checkpoint.N, int64(e.Position-1), signer)
		if err != nil {
			return Receipt{}, err
		}
		if !proves(proof, checkpoint, e) {
			return Receipt{}, tree.Tampered("event %d is not the one that the tree has", e.Position)
		}
		receipt.Events = append(receipt.Events, ProvedEvent{string(e.Line), proof})
	}
	return receipt, nil
}

func proves(proof tlog.RecordProof, checkpoint tree.Checkpoint, e *domain.Event) bool {
	return tlog.CheckRecord(proof, checkpoint.N, checkpoint.Hash, int64(e.Position-1), tlog.RecordHash(e.Line)) == nil
}

// A tool that sorts a receipt's members puts "checkpoint" first.
var receiptStart = regexp.MustCompile(`^\x{feff}?\s*\{\s*"(receipt|checkpoint|events)"`)

// IsReceipt tells a receipt from an export, without consuming any of it.
func IsReceipt(file *bufio.Reader) bool {
	start, _ := file.Peek(64) // whoever reads on meets the error again
	return receiptStart.Match(start)
}

// VerifyReceipt checks a receipt, and returns the delivery's events and the checkpoint that has them.
func VerifyReceipt(file io.Reader, key tree.Key) ([]*domain.Event, tree.Checkpoint, error) {
	text, err := PlainText(io.LimitReader(file, maxReceiptBytes))
	if err != nil {
		return nil, tree.Checkpoint{}, err
	}
	var receipt Receipt
	if err := json.UnmarshalRead(text, &receipt, json.RejectUnknownMembers(true)); err != nil {
		return nil, tree.Checkpoint{}, fmt.Errorf("the receipt cannot be read: %w", err)
	}
	checkpoint, err := key.OpenCheckpoint(receipt.Checkpoint)
	if err != nil {
		return nil, checkpoint, err
	}
	if len(receipt.Events) == 0 {
		return nil, checkpoint, errors.New("the receipt has no events")
	}
	var events []*domain.Event
	for i, proved := range receipt.Events {
		e, err := domain.ParseEvent([]byte(proved.Line))
		if err != nil {
			return nil, checkpoint, fmt.Errorf("entry %d of the receipt: %w", i+1, err)
		}
		if !proves(proved.Proof, checkpoint, e) {
			return nil, checkpoint, fmt.Errorf("entry %d of the receipt is not in the log: the event or its proof has been changed", i+1)
		}
		transition, _ := domain.TransitionOf(e)
		if domain.DeliveryID(transition.Delivery) != receipt.Delivery || i == 0 && transition.Delivery != e.Position || i > 0 && e.Position <= events[i-1].Position {
			return nil, checkpoint, fmt.Errorf("entry %d of the receipt is not the next event of %.40s", i+1, receipt.Delivery)
		}
		events = append(events, e)
	}
	return events, checkpoint, nil
}
