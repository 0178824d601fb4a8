package eventstore

import (
	"crypto/sha256"
	"encoding/binary"
	"sync"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// KeptKind says what a kept row holds.
type KeptKind byte

// What is kept of a run.
const (
	KeptResult    KeptKind = 'r'
	KeptLogs      KeptKind = 'l'
	KeptFailure   KeptKind = 'f'
	KeptPayload   KeptKind = 'p'
	KeptRecording KeptKind = 't'
)

func hourOf(t time.Time) uint32 { return uint32(t.Unix() / 3600) }

func hourKey(hour uint32) kv.Key { return kv.KeptTable.Key().Number(uint64(hour)) }

// keptRow returns the key of what is kept of a RunFinished, and when it can no longer be read.
// The key that seals it is destroyed when that hour ends.
func keptRow(run *domain.Event, kind KeptKind) (kv.Key, time.Time) {
	var until time.Time
	switch kind {
	case KeptResult:
		until = run.Time.Add(domain.ResultRetention)
	case KeptLogs, KeptFailure:
		until = run.Time.Add(domain.LogRetention)
	case KeptPayload, KeptRecording:
		until = run.Data.(*domain.RunFinished).KeptUntil
	}
	return hourKey(hourOf(until)).Bytes(byte(kind)).Number(run.Position), until
}

// Keep stores something of a RunFinished until it expires. Nothing is stored of an empty value.
func (tx *Tx) Keep(run *domain.Event, kind KeptKind, plain []byte) {
	if len(plain) == 0 {
		return
	}
	key, until := keptRow(run, kind)
	hour, sealer := tx.store.Vault.hours.from(hourOf(until))
	tx.Rows().Set(key, sealer.seal(binary.BigEndian.AppendUint32(nil, hour), plain, key))
}

// Kept returns what Keep stored, unless it has expired.
func (v *Vault) Kept(run *domain.Event, kind KeptKind) (plain []byte, found bool, err error) {
	key, until := keptRow(run, kind)
	if !v.options.Now().Before(until) {
		return nil, false, nil
	}
	_, err = v.rows.View(key, func(sealed []byte) (err error) {
		want := binary.BigEndian.Uint32(sealed)
		if hour, sealer := v.hours.from(want); hour == want {
			found = true
			plain, err = sealer.open(sealed[4:], key)
		}
		return err
	})
	return plain, found, err
}

// hourKeys derives the keys of the hours to come from that of the first.
type hourKeys struct {
	mu    sync.Mutex
	first uint32
	keys  [][keySize]byte
}

func (h *hourKeys) startAt(hour uint32, key []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.first, h.keys = hour, [][keySize]byte{[keySize]byte(key)}
}

// key returns the key of that hour or, if it has been destroyed, of the first that has not.
func (h *hourKeys) key(hour uint32) (uint32, [keySize]byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	hour = max(hour, h.first)
	for len(h.keys) <= int(hour-h.first) {
		h.keys = append(h.keys, sha256.Sum256(h.keys[len(h.keys)-1][:]))
	}
	return hour, h.keys[hour-h.first]
}

func (h *hourKeys) from(hour uint32) (uint32, sealer) {
	hour, key := h.key(hour)
	return hour, newSealer(key[:])
}
