package eventstore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// UnlockVault lets a stopped directory's vault be read, with a master key or else the one in the directory.
func (b *Bare) UnlockVault(master []byte) error {
	o := b.options
	o.MasterKey = master
	key, err := masterKey(o, false)
	if err != nil {
		return err
	}
	file, err := readFile(o.FS, o.keyPath(keyRingFile))
	if err != nil {
		return err
	}
	text, err := unsealRing(file, newSealer(key), o.Dir)
	if err != nil {
		return err
	}
	var ring keyRing
	if err := json.Unmarshal(text, &ring); err != nil {
		return err
	}
	b.Vault = newVault(o, b.Rows, ring, newSealer(key))
	b.Vault.log = b.Log
	b.Queue = &Queue{rows: b.Rows, vault: b.Vault}
	return nil
}

// ErrUnchecked is the fault of a body that is Unchecked.
var ErrUnchecked = errors.New(domain.NotChecked)

// VaultVisit is told of something that the vault has of a delivery, and of the event that stands for it. The fault is nil
// if the two agree. Its error ends the check.
type VaultVisit func(delivery, position uint64, fault error) error

// CheckVault holds every queued body and kept row against the log, as far as a position. A server may go on meanwhile.
func (s *Store) CheckVault(ctx context.Context, last uint64, visit VaultVisit) error {
	for _, rows := range entryRows() {
		if err := s.checkEach(ctx, rows, func(key kv.Key, _ []byte) error { return s.checkEntry(key, last, visit) }); err != nil {
			return err
		}
	}
	var recent recentChunk
	return s.checkEach(ctx, kv.KeptTable.Key(), func(key kv.Key, value []byte) error {
		if position := key.LastNumber(); position <= last {
			return s.checkKeptRow(key, value, &recent, visit)
		}
		return nil
	})
}

// entryRows are the prefixes of the rows that hold an Entry.
func entryRows() []kv.Key { return []kv.Key{queuedRows(), failedRows(), erasableKey("waiting")} }

func (s *Store) checkEach(ctx context.Context, prefix kv.Key, check func(kv.Key, []byte) error) (failure error) {
	err := s.Rows.Scan(prefix, prefix.End(), func(key kv.Key, value []byte) bool {
		failure = cmp.Or(ctx.Err(), check(key, value))
		return failure == nil
	})
	return errors.Join(err, failure)
}

func (s *Store) checkEntry(key kv.Key, last uint64, visit VaultVisit) error {
	e, err := s.Queue.entry(key)
	if err != nil || e == nil || e.Delivery > last {
		return err
	}
	encoded, fault := s.Queue.Body(e)
	if fault == nil {
		return visit(e.Delivery, e.Delivery, s.judgePayload(e.Delivery, encoded))
	}
	if now, err := s.Queue.entry(key); err != nil || now == nil || now.BodyKey != e.BodyKey {
		return err // it has ended in the meantime
	}
	return visit(e.Delivery, e.Delivery, fmt.Errorf("%s: %w", s.Log.DeliveryID(e.Delivery), fault))
}

// recentChunk spares the rows of one chunk the opening of its key.
type recentChunk struct {
	row kv.Key
	key []byte
}

func (s *Store) checkKeptRow(key kv.Key, value []byte, recent *recentChunk, visit VaultVisit) error {
	run, err := s.Log.Event(key.LastNumber())
	if err != nil {
		return err
	}
	_, rest := key[1:].CutText()
	data, isRun := run.Data.(*domain.RunFinished)
	if !isRun || len(rest) < 2 {
		return visit(0, run.Position, fmt.Errorf("the vault has a row for event %d, which is no run", run.Position))
	}
	kind, row := KeptKind(rest[1]), splitRow(key, value)
	if !bytes.Equal(recent.row, row.chunk) {
		recent.row = row.chunk
		recent.key, _, _ = s.Vault.chunkKey(row.chunk) // a fault shows below
	}
	plain, found, _ := s.Vault.openRow(key, row, recent.key)
	if !found {
		// It has expired, or its keys have changed since the scan began, or it is damaged.
		var fault error
		if plain, found, fault = s.Vault.readKept(key); fault != nil {
			fault = fmt.Errorf("the stored %s of %s cannot be read: %w", kind, s.Log.DeliveryID(data.Delivery), fault)
			return visit(data.Delivery, run.Position, fault)
		}
	}
	if !found {
		return nil
	}
	if kind == KeptPayload {
		return visit(data.Delivery, run.Position, s.judgePayload(data.Delivery, plain))
	}
	return visit(data.Delivery, run.Position, s.Vault.checkKept(run, kind, plain))
}

func (s *Store) judgePayload(delivery uint64, encoded []byte) error {
	if err := s.Vault.CheckPayload(delivery, encoded); err != nil {
		return err
	}
	received, err := s.Log.Event(delivery)
	if err == nil && s.Vault.Unchecked(received, domain.DecodePayload(encoded).Body) {
		return ErrUnchecked
	}
	return err
}
