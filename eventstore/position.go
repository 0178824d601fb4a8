package eventstore

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/hookwell/hookwell/eventstore/kv"
)

// Pebble takes a damaged end of its manifest or of its write-ahead log for one that a crash has cut short, opens
// with what is left, and deletes the rest. So the store notes in a file of its own how far the log has come, and looks
// at the database read-only before it lets Pebble change anything.
//
// The note is only ever of what is durable, so it may lag. It is written in the background and on Close.
const (
	positionFile     = "POSITION"
	positionInterval = time.Second
)

// ErrDamaged marks the errors that say that stored data has been lost or changed.
var ErrDamaged = errors.New("the data is damaged")

// progress is how far the writer has come.
type progress struct {
	events uint64
	// upkeep counts the commits that had no event, such as those that move rows to a new key.
	upkeep uint64
}

var upkeepKey = kv.WriterTable.Key().Text("upkeep")

func (p progress) text() []byte {
	line := fmt.Appendf(nil, "%d %d", p.events, p.upkeep)
	return fmt.Appendf(line, " %08x\n", crc32.ChecksumIEEE(line))
}

// readPosition returns no progress for a directory that has no note: one of format 1, or one just restored.
func readPosition(o Options) (p progress, err error) {
	path := o.FS.PathJoin(o.Dir, positionFile)
	text, err := readFile(o.FS, path)
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	} else if err != nil {
		return p, err
	}
	if _, err := fmt.Sscan(string(text), &p.events, &p.upkeep); err != nil || string(p.text()) != string(text) {
		return progress{}, fmt.Errorf("%w: %s, which says where the log ends, fails its checksum", ErrDamaged, path)
	}
	return p, nil
}

// positionNote keeps the file up to date.
type positionNote struct {
	upkeep atomic.Uint64
	// written is used by one goroutine at a time.
	written progress
}

func (s *Store) progress() progress { return progress{s.Log.Durable(), s.position.upkeep.Load()} }

func (s *Store) notePosition() error {
	now := s.progress()
	if now == s.position.written {
		return nil
	}
	err := writeFile(s.options.FS, s.options.FS.PathJoin(s.options.Dir, positionFile), now.text())
	if err == nil {
		s.position.written = now
	}
	return err
}

// notePositionOrLog is for when a note that lags does no harm, as on a full disk.
func (s *Store) notePositionOrLog() {
	if err := s.notePosition(); err != nil && s.Disk.Room() == nil {
		s.options.Logger.Error("cannot note where the log ends", "error", err)
	}
}

func storedUpkeep(rows kv.Rows) (uint64, error) {
	value, found, err := rows.Get(upkeepKey)
	if !found {
		return 0, err
	}
	return kv.Key(value).LastNumber(), nil
}

// checkReaches returns ErrDamaged if the database lacks something that it is known to have had. It reads only the
// events that are in no table yet, so its time does not grow with the log.
func checkReaches(db *pebble.DB, known progress) error {
	rows := kv.NewRows(db)
	last, err := lastInTables(db)
	if err != nil {
		return err
	}
	// If the manifest has lost tables, the write-ahead log begins past the end of those that are left.
	var gap error
	err = rows.Scan(eventKey(last+1), kv.LogTable.Key().End(), func(key kv.Key, _ []byte) bool {
		if last++; key.LastNumber() != last {
			gap = fmt.Errorf("%w: events %d to %d are missing from the log", ErrDamaged, last, key.LastNumber()-1)
		}
		return gap == nil
	})
	upkeep, upkeepErr := storedUpkeep(rows)
	switch err = errors.Join(err, gap, upkeepErr); {
	case err != nil:
		return err
	case last < known.events:
		return fmt.Errorf("%w: the log ends at event %d, and it had %d", ErrDamaged, last, known.events)
	case upkeep < known.upkeep:
		return fmt.Errorf("%w: the database has lost its last writes, which came after event %d", ErrDamaged, last)
	}
	return nil
}

func lastInTables(db *pebble.DB) (position uint64, err error) {
	events, err := db.NewIter(&pebble.IterOptions{
		LowerBound: kv.LogTable.Key(), UpperBound: kv.LogTable.Key().End(), OnlyReadGuaranteedDurable: true,
	})
	if err != nil {
		return 0, err
	}
	if events.Last() {
		position = kv.Key(events.Key()).LastNumber()
	}
	return position, events.Close()
}

// openChecked opens a database read-only, if it has all that is known of it.
func openChecked(o Options, dir string, known progress) (*Bare, error) {
	b, err := openBare(o, dir, &pebble.Options{
		ReadOnly: true, CacheSize: 8 << 20,
		// Damage is then an error of the read that finds it, and does not end the process.
		EventListener: &pebble.EventListener{DataCorruption: func(pebble.DataCorruptionInfo) {}},
	})
	if err == nil {
		if err = checkReaches(b.db, known); err != nil {
			err = errors.Join(err, b.Close())
		}
	}
	return b, asDamage(err)
}

// asDamage marks what Pebble cannot read as damage, unless the cause is the system's.
func asDamage(err error) error {
	var refusal *fs.PathError
	bySystem := errors.As(err, &refusal) && !errors.Is(err, fs.ErrNotExist)
	if err == nil || bySystem || errors.Is(err, ErrInUse) || errors.Is(err, ErrDamaged) {
		return err
	}
	if found := pebble.ExtractDataCorruptionInfo(err); found != nil {
		return fmt.Errorf("%w: %s: %w", ErrDamaged, found.Path, found.Details)
	}
	return fmt.Errorf("%w: %w", ErrDamaged, err)
}

// openStopped opens the database of a data directory that no server is using, read-only and checked.
func openStopped(o Options) (*Bare, error) {
	known, err := readPosition(o)
	if err != nil {
		return nil, err
	}
	return openChecked(o, o.FS.PathJoin(o.Dir, pebbleDir), known)
}
