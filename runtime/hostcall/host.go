package hostcall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/hostcall/fetch"
	"github.com/hookwell/hookwell/runtime/hostcall/storage"
)

// maxArgsBytes keeps a guest from making the server decode megabytes that no call could use.
const maxArgsBytes = 256 << 10

// host is the executor.Host of one run.
type host struct {
	client    *fetch.Client
	store     *storage.Store
	packageID string
	grants    Grants

	tx      *storage.Tx
	abandon context.CancelFunc
	gaveWay atomic.Bool // the attempt was abandoned to end a deadlock

	mu      sync.Mutex
	fetches *fetch.Session // nil until the first fetch
}

func (h *host) attempt(ctx context.Context, exec executor.Runner, run *executor.Run) (executor.Outcome, error) {
	ctx, h.abandon = context.WithCancel(ctx)
	defer h.abandon()
	h.gaveWay.Store(false)
	return exec.Execute(ctx, run, h)
}

// heldUp reports whether a run timed out after spending over a tenth of its time behind other runs' locks, as
// the end of a backlog does when every delivery wants one key. That is no failure of its own.
func (h *host) heldUp(outcome executor.Outcome, run *executor.Run) bool {
	return outcome.Failure == domain.FailureTimeout && h.tx.Waited() > cmp.Or(run.Timeout, executor.DefaultTimeout)/10
}

// Reset implements executor.Host.
func (h *host) Reset() {
	h.fetches = nil
	h.tx.Abort()
}

// Call implements executor.Host.
func (h *host) Call(ctx context.Context, call executor.Call) executor.Reply {
	meta, body, err := h.serve(ctx, call)
	if err != nil {
		return executor.Reply{Error: err.Error()}
	}
	// A response header need not be UTF-8.
	encoded, err := json.Marshal(meta, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return executor.Reply{Error: err.Error()}
	}
	return executor.Reply{Meta: encoded, Body: body}
}

func (h *host) serve(ctx context.Context, call executor.Call) (meta any, body []byte, err error) {
	switch call.Op {
	case executor.OpFetch:
		request := fetch.Request{Body: call.Body}
		if err := decodeArgs(call, &request); err != nil {
			return nil, nil, err
		}
		if h.gaveWay.Load() {
			return nil, nil, storage.ErrDeadlock
		}
		response, err := h.session().Do(ctx, request)
		return response, response.Body, err
	case executor.OpStorageGet, executor.OpStorageSet, executor.OpStorageDelete, executor.OpStorageList:
		meta, body, err = h.serveStorage(ctx, call)
		if errors.Is(err, storage.ErrDeadlock) {
			h.gaveWay.Store(true)
			h.abandon()
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", call.Op, err)
		}
		return meta, body, err
	}
	return nil, nil, fmt.Errorf("there is no host call %.64q for an export", call.Op)
}

func (h *host) serveStorage(ctx context.Context, call executor.Call) (meta any, body []byte, err error) {
	var args struct {
		Key    string `json:"key"`
		Prefix string `json:"prefix"`
		After  string `json:"after"`
		Limit  int    `json:"limit"`
	}
	if err := decodeArgs(call, &args); err != nil {
		return nil, nil, err
	}
	var presence struct {
		Found bool `json:"found"`
	}
	switch call.Op {
	case executor.OpStorageGet:
		body, presence.Found, err = h.tx.Get(ctx, args.Key)
		return presence, body, err
	case executor.OpStorageDelete:
		presence.Found, err = h.tx.Delete(ctx, args.Key)
		return presence, nil, err
	case executor.OpStorageSet:
		// The copy outlives the call, and does not keep the rest of a message alive.
		return struct{}{}, nil, h.tx.Set(ctx, args.Key, append([]byte{}, call.Body...))
	}
	var page struct {
		Keys []string `json:"keys"`
		More bool     `json:"more"`
	}
	page.Keys, page.More, err = h.tx.List(ctx, args.Prefix, args.After, args.Limit)
	return page, nil, err
}

func (h *host) session() *fetch.Session {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.fetches == nil {
		h.fetches = h.client.Session(h.packageID, h.grants)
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
