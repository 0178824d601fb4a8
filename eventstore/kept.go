package eventstore

import (
	"crypto/sha256"
	"slices"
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
	KeptFetches   KeptKind = 'h'
	KeptPayload   KeptKind = 'p'
	KeptRecording KeptKind = 't'
)

var keptKinds = map[KeptKind]string{
	KeptResult: "result", KeptLogs: "log", KeptFailure: "error", KeptFetches: "list of fetches",
	KeptPayload: "request", KeptRecording: "recording",
}

func (k KeptKind) String() string { return keptKinds[k] }

// evictableKinds are what a run that succeeded may lose early, to make room.
var evictableKinds = []KeptKind{KeptResult, KeptLogs, KeptFetches}

func hourOf(t time.Time) uint32 { return uint32(t.Unix() / 3600) }

// series is a package's kept rows of one kind. They sort by the hour in which they expire and then by the position of
// their run, so what expires, what is evicted and what a removed package had are each one range:
//
//	table, package id, 'd' if they can be evicted or else 'k', kind, hour, position
type series struct {
	pkg       string
	kind      KeptKind
	evictable bool
}

func (s series) key(table kv.Table) kv.Key {
	class := byte('k')
	if s.evictable {
		class = 'd'
	}
	return table.Key().Text(s.pkg).Bytes(class, byte(s.kind))
}

func (s series) usage(bytes int64) domain.DiskUsage {
	if s.evictable {
		return domain.DiskUsage{Delivered: bytes}
	}
	return domain.DiskUsage{Kept: bytes}
}

// keptRow returns the place of what is kept of a RunFinished, and when it can no longer be read.
// The key that seals it is destroyed when that hour ends.
func keptRow(run *domain.Event, kind KeptKind) (in series, key kv.Key, until time.Time) {
	data := run.Data.(*domain.RunFinished)
	switch kind {
	case KeptResult:
		until = run.Time.Add(domain.ResultRetention)
	case KeptLogs, KeptFailure, KeptFetches:
		until = run.Time.Add(domain.LogRetention)
	case KeptPayload, KeptRecording:
		until = data.KeptUntil
	}
	in = series{data.Package, kind, data.Failure == "" && slices.Contains(evictableKinds, kind)}
	return in, in.key(kv.KeptTable).Number(uint64(hourOf(until)), run.Position), until
}

// Keep stores something of a RunFinished until it expires or is evicted. Nothing is stored of an empty value or for a
// package that has been removed. An account that is at its quota gets no more of what a run can make large at will
// and eviction cannot free: recordings, and the logs and details of failures.
func (tx *Tx) Keep(run *domain.Event, kind KeptKind, plain []byte) {
	if len(plain) == 0 {
		return
	}
	succeeded := run.Data.(*domain.RunFinished).Failure == ""
	dispensable := kind == KeptRecording || !succeeded && kind != KeptPayload
	if dispensable && tx.Quota(run.Account).Full() {
		return
	}
	if err := tx.keep(run, kind, plain); err != nil {
		tx.store.options.Logger.Error("cannot keep a run's output", "position", run.Position, "error", err)
	}
}

func (tx *Tx) keep(run *domain.Event, kind KeptKind, plain []byte) error {
	in, key, until := keptRow(run, kind)
	p := tx.store.usage.packages[in.pkg]
	if p == nil {
		return nil
	}
	c, err := p.kept.chunkFor(tx, in, hourOf(until), run.Position)
	if err != nil {
		return err
	}
	sealed := c.sealRow(key, plain)
	tx.Rows().Set(key, sealed)
	size := int64(len(key) + len(sealed))
	c.bytes, c.last, c.changed = c.bytes+size, run.Position, true
	tx.store.usage.charge(p, in.usage(size))
	return nil
}

// Kept returns what Keep stored, unless it has expired, been evicted or been shredded, or its package has been removed.
// What the log does not stand for is a domain.ErrAltered.
func (v *Vault) Kept(run *domain.Event, kind KeptKind) (plain []byte, found bool, err error) {
	_, key, until := keptRow(run, kind)
	if !v.options.Now().Before(until) {
		return nil, false, nil
	}
	if plain, found, err = v.readKept(key); !found {
		return nil, false, err
	}
	if err := v.checkKept(run, kind, plain); err != nil {
		return nil, false, err
	}
	return plain, true, nil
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
