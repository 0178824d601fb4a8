// Package eventstore keeps the event log and, in the same Pebble database, the vault of what must be
// erasable and the projections' rows.
//
// Commands take turns to add to the log. All that they have added is committed in one synced batch, and only
// then does the durable mark move, past which nobody reads.
package eventstore

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// Format is the version of the data directory's layout.
const Format = 2

// The entries of the data directory.
const (
	formatFile = "FORMAT"
	pebbleDir  = "log"
	keysDir    = "keys"
	modulesDir = "modules"
)

// Options configure a store. Only Dir is required.
type Options struct {
	Dir string
	FS  vfs.FS
	// MasterKey is the 32-byte key that seals the key ring. Without it, one is kept in the data directory.
	MasterKey []byte
	// DiskReserve is the free space, in bytes, below which Room refuses. The default suits the disk's size.
	DiskReserve uint64
	// AcceptLoss opens a damaged directory as far as it is whole, and records that in the log.
	AcceptLoss bool
	Now        func() time.Time
	Logger     *slog.Logger
}

// Store is an open data directory. Each of its parts reads one kind of thing, and Submit writes any of them.
type Store struct {
	Log     *Log
	Vault   *Vault
	Queue   *Queue
	Storage *Storage
	Modules *Modules
	Disk    *Disk
	// Rows is for the projections.
	Rows kv.Rows

	options  Options
	db       *pebble.DB
	writer   writer
	position positionNote
	clock    clock
	// usage and identify belong to the writer, once that has started.
	identify  Identifier
	usage     *usage
	reclaimer reclaimer

	backingUp, scratching sync.Mutex

	stop       chan struct{}
	background sync.WaitGroup
}

// Open opens the data directory, and creates it if need be.
func Open(options Options) (*Store, error) {
	options.fillDefaults()
	if err := checkNotRestoring(options); err != nil {
		return nil, err
	}
	return open(options)
}

// OpenExisting is Open for a directory that must already hold data.
func OpenExisting(options Options) (*Store, error) {
	options.fillDefaults()
	if err := checkExisting(options); err != nil {
		return nil, err
	}
	return open(options)
}

// checkExisting refuses a directory that is not whole data of a format that can be read.
func checkExisting(o Options) error {
	if _, err := o.FS.Stat(o.FS.PathJoin(o.Dir, formatFile)); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is not a Hookwell data directory: name one with --data", o.Dir)
	}
	return errors.Join(checkFormat(o.FS, o.Dir), checkNotRestoring(o))
}

func open(options Options) (*Store, error) {
	if err := checkFormat(options.FS, options.Dir); err != nil {
		return nil, err
	}
	loss, err := checkBeforeOpening(options)
	if err != nil {
		return nil, err
	}
	disk, err := openDisk(options)
	if err != nil {
		return nil, err
	}
	db, err := openPebble(options, disk)
	if err != nil {
		return nil, err
	}
	s := &Store{Rows: kv.NewRows(db), options: options, db: db, Disk: disk, stop: make(chan struct{})}
	if err := s.start(loss); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

func (o *Options) fillDefaults() {
	if o.FS == nil {
		o.FS = vfs.Default
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
}

func (s *Store) start(loss *domain.LossAccepted) (err error) {
	if s.Log, err = openLog(s.Rows, s.options.Logger); err != nil {
		return err
	}
	last := &domain.Event{}
	if position := s.Log.Durable(); position > 0 {
		if last, err = s.Log.Event(position); err != nil {
			return err
		}
	}
	if s.Vault, err = openVault(s.options, s.Rows, last.Position == 0); err != nil {
		return err
	}
	s.Vault.log = s.Log
	s.clock.set(s.Vault.ring.Clock)
	upkeep, err := storedUpkeep(s.Rows)
	if err != nil {
		return err
	}
	s.position.upkeep.Store(upkeep)
	if s.usage, err = loadUsage(s.Rows); err != nil {
		return err
	}
	s.reclaimer.wake = make(chan struct{}, 1)
	s.Queue, s.Storage = &Queue{s.Rows, s.Vault}, &Storage{s.Rows, s.Vault}
	if s.Modules, err = openModules(s.options); err != nil {
		return err
	}
	// A crash may have left these, of a backup and of the position's note.
	disk, dir := s.options.FS, s.options.Dir
	if err := errors.Join(disk.RemoveAll(disk.PathJoin(dir, checkpointDir)), removePartials(disk, dir)); err != nil {
		return err
	}
	s.Disk.watch()
	s.startWriter(last)
	if loss != nil {
		if err := errors.Join(s.recordLoss(loss), s.notePosition()); err != nil {
			s.stopWriter()
			return err
		}
	}
	if err := s.migrate(); err != nil {
		s.stopWriter()
		return fmt.Errorf("cannot upgrade the data to format %d: %w", Format, err)
	}
	s.background.Go(func() { s.every(diskInterval, s.Disk.watch) })
	s.background.Go(func() { s.every(positionInterval, s.notePositionOrLog) })
	s.background.Go(s.reclaimRegularly)
	s.background.Go(s.eraseRegularly)
	return nil
}

// Now reads the store's clock.
func (s *Store) Now() time.Time { return s.options.Now() }

// Close commits what has been submitted and closes the store. All readers must have ended.
func (s *Store) Close() error {
	close(s.stop)
	s.background.Wait()
	s.stopWriter()
	s.notePositionOrLog()
	return s.db.Close()
}

func (s *Store) every(interval time.Duration, do func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			do()
		case <-s.stop:
			return
		}
	}
}

func formatText() []byte { return fmt.Appendf(nil, "%d\n", Format) }

func checkFormat(disk vfs.FS, dir string) error {
	if err := makeDir(disk, dir); err != nil {
		return err
	}
	path := disk.PathJoin(dir, formatFile)
	text, err := readFile(disk, path)
	if errors.Is(err, fs.ErrNotExist) {
		return writeFile(disk, path, formatText())
	}
	if err != nil {
		return err
	}
	return checkFormatText(text, dir)
}

// checkFormatText judges the content of the FORMAT file of a directory or a backup.
func checkFormatText(text []byte, of string) error {
	format, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return fmt.Errorf("the %s file of %s does not hold a format number: is this Hookwell's data?", formatFile, of)
	}
	if format > Format {
		return fmt.Errorf("%s has data format %d, and this Hookwell reads up to format %d: use a newer Hookwell", of, format, Format)
	}
	return nil
}
