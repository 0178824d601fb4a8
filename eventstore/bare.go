package eventstore

import (
	"errors"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// scratchDir, in the data directory, exists only while a replay or a rebuild runs.
const scratchDir = "scratch"

// Bare is a store with rows, a log and modules alone, and little memory. It has no writer or vault.
type Bare struct {
	*Store
	remove func() error
}

// Close closes the store and, if it is a scratch store, deletes it.
func (b *Bare) Close() error { return errors.Join(b.db.Close(), b.remove()) }

func openBare(o Options, dir string, options *pebble.Options) (*Bare, error) {
	options.FS, options.Logger = o.FS, pebbleLogger{o.Logger}
	db, err := pebble.Open(dir, options)
	if err != nil {
		return nil, explainInUse(err, o)
	}
	b := &Bare{&Store{Rows: kv.NewRows(db), Modules: modulesOf(o), options: o, db: db}, func() error { return nil }}
	if b.Log, err = openLog(b.Rows, o.Logger); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// OpenReadOnly opens a data directory that no server is using, unless its log has lost events. It needs no key, and
// changes no data.
func OpenReadOnly(dir string) (*Bare, error) {
	o := Options{Dir: dir}
	o.fillDefaults()
	if err := checkExisting(o); err != nil {
		return nil, err
	}
	return openStopped(o)
}

// OpenScratch opens an empty store under dir, for projections to be rebuilt in. One at a time may use a dir.
func OpenScratch(dir string) (*Bare, error) { return openScratch(Options{Dir: dir}) }

// OpenScratch is the function of that name, under the store's own directory. It refuses a second at once.
func (s *Store) OpenScratch() (*Bare, error) {
	if !s.scratching.TryLock() {
		return nil, domain.Errorf(domain.CodeUnavailable, "another replay or rebuild is running: try again when it has ended")
	}
	b, err := openScratch(s.options)
	if err != nil {
		s.scratching.Unlock()
		return nil, err
	}
	remove := b.remove
	b.remove = func() error {
		defer s.scratching.Unlock()
		return remove()
	}
	return b, nil
}

func openScratch(o Options) (*Bare, error) {
	o.fillDefaults()
	dir := o.FS.PathJoin(o.Dir, scratchDir)
	remove := func() error { return o.FS.RemoveAll(dir) }
	if err := remove(); err != nil {
		return nil, err
	}
	options := &pebble.Options{
		DisableWAL: true, FormatMajorVersion: pebble.FormatNewest, MemTableSize: 8 << 20, MemTableStopWritesThreshold: 3, CacheSize: 40 << 20,
		// Rows are written once and read once, so few compactions pay.
		L0CompactionThreshold: 64, L0StopWritesThreshold: 256, LBaseMaxBytes: 256 << 20,
	}
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	options.Experimental.ValueSeparationPolicy = separateLargeValues
	b, err := openBare(o, dir, options)
	if err == nil {
		b.remove = remove
	}
	return b, err
}
