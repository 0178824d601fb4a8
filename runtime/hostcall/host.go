package hostcall

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/hostcall/fetch"
	"github.com/hookwell/hookwell/runtime/hostcall/storage"
)

// maxArgsBytes keeps a guest from making the server decode megabytes that no call could use.
const maxArgsBytes = 256 << 10

// host is the executor.Host of one run.
type host struct {
	calls     *Calls
	account   string
	packageID string
	grants    Grants
	effects   *fetch.Effects
	// awaitAdmission is the run's AwaitDurable.
	awaitAdmission func()
	// delivery is the run's Delivery.
	delivery executor.Host

	tx      *storage.Tx
	abandon context.CancelFunc
	gaveWay atomic.Bool // the attempt was abandoned to end a deadlock

	mu      sync.Mutex
	fetches *journal // nil until the first fetch
}

// execute takes the run to its end, and starts it again if it guesses wrong or has to give way in a deadlock. That
// ends, because only the first attempt may guess, and after two deadlocks it locks the whole package. No fetch is in flight when it returns.
func (h *host) execute(ctx context.Context, exec executor.Runner, run *executor.Run) (executor.Outcome, error) {
	defer func() { h.fetches.close() }()
	h.delivery = run.Delivery
	for run.MayGuess = true; ; run.MayGuess = false {
		var attempt context.Context
		attempt, h.abandon = context.WithCancel(ctx)
		outcome, err := exec.Execute(attempt, run, h)
		switch h.abandon(); {
		case h.gaveWay.Swap(false):
			h.tx = h.tx.Retry()
			h.startAgain()
		case errors.Is(err, executor.ErrWrongGuess):
			h.Reset()
		default:
			if h.fetches != nil {
				outcome.Logs = h.fetches.session.AppendNotes(outcome.Logs)
			}
			return outcome, err
		}
	}
}

// Reset implements executor.Host.
func (h *host) Reset() {
	h.tx.Abort()
	h.startAgain()
}

func (h *host) startAgain() {
	if h.fetches.restart(); h.delivery != nil {
		h.delivery.Reset()
	}
}

// Call implements executor.Host.
func (h *host) Call(ctx context.Context, call executor.Call) executor.Reply {
	switch call.Op {
	case executor.OpFetch:
		request := fetch.Request{Body: call.Body}
		if err := decodeArgs(call, &request); err != nil {
			return executor.Reply{Error: err.Error()}
		}
		if h.gaveWay.Load() {
			return executor.Reply{Error: storage.ErrDeadlock.Error()}
		}
		h.tx.MarkIrreversible()
		h.awaitDurable()
		return h.journal().fetch(ctx, call, request)
	case executor.OpStorageGet, executor.OpStorageSet, executor.OpStorageDelete, executor.OpStorageList:
		return h.serveStorage(ctx, call)
	case executor.OpWorkflowsCreate, executor.OpStepBegin, executor.OpStepEnd:
		return h.serveDelivery(ctx, call)
	}
	return executor.Reply{Error: fmt.Sprintf("there is no host call %.64q for an export", call.Op)}
}

// awaitDurable comes before anything leaves the process for a run. The run may have begun before its delivery was
// durable, and may have read what another run wrote before that was.
func (h *host) awaitDurable() {
	if h.awaitAdmission != nil {
		h.awaitAdmission()
	}
	h.tx.AwaitDurable()
}

func replyOf(meta any, body []byte, err error) executor.Reply {
	var encoded []byte
	if err == nil {
		// A response header need not be UTF-8.
		encoded, err = json.Marshal(meta, jsontext.AllowInvalidUTF8(true))
	}
	if err != nil {
		return executor.Reply{Error: err.Error()}
	}
	return executor.Reply{Meta: encoded, Body: body}
}

func (h *host) journal() *journal {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.fetches == nil {
		session := h.calls.fetch.Session(h.packageID, h.grants, h.effects)
		session.Account = h.account
		h.fetches = newJournal(session, &h.calls.journalBytes)
	}
	return h.fetches
}

func decodeArgs(call executor.Call, into any) error {
	if len(call.Args) > maxArgsBytes {
		return fmt.Errorf("the call's arguments are over %d KiB", maxArgsBytes>>10)
	}
	if err := json.Unmarshal(call.Args, into); err != nil {
		return fmt.Errorf("the call's arguments are not valid: %w", err)
	}
	return nil
}
