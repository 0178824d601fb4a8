package hostcall

import (
	"context"
	"errors"
	"fmt"

	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/hostcall/storage"
)

type storageArgs struct {
	Key    string   `json:"key"`
	Prefix string   `json:"prefix"`
	After  string   `json:"after"`
	Limit  int      `json:"limit"`
	Steps  []string `json:"steps"`
}

func (h *host) serveStorage(ctx context.Context, call executor.Call) executor.Reply {
	var args storageArgs
	var meta any
	var body []byte
	err := decodeArgs(call, &args)
	if writes := call.Op == executor.OpStorageSet || call.Op == executor.OpStorageDelete; err == nil && writes {
		err = refuseInside(args.Steps)
	}
	if err == nil {
		meta, body, err = h.useStorage(ctx, call.Op, args, call.Body)
	}
	if errors.Is(err, storage.ErrDeadlock) {
		h.gaveWay.Store(true)
		h.abandon()
	}
	if err != nil {
		return executor.Reply{Error: fmt.Sprintf("%s: %v", call.Op, err)}
	}
	reply := replyOf(meta, body, nil)
	if call.Op == executor.OpStorageGet && len(args.Steps) == 0 {
		reply.WriteRoom = h.tx.Promise(args.Key, len(body))
	}
	return reply
}

func (h *host) useStorage(ctx context.Context, op string, args storageArgs, value []byte) (meta any, body []byte, err error) {
	var presence struct {
		Found bool `json:"found"`
	}
	switch op {
	case executor.OpStorageGet:
		body, presence.Found, err = h.tx.Get(ctx, args.Key)
		return presence, body, err
	case executor.OpStorageDelete:
		presence.Found, err = h.tx.Delete(ctx, args.Key)
		return presence, nil, err
	case executor.OpStorageSet:
		// The copy outlives the call, and does not keep the rest of a message alive.
		return struct{}{}, nil, h.tx.Set(ctx, args.Key, append([]byte{}, value...))
	}
	var page struct {
		Keys []string `json:"keys"`
		More bool     `json:"more"`
	}
	page.Keys, page.More, err = h.tx.List(ctx, args.Prefix, args.After, args.Limit)
	return page, nil, err
}
