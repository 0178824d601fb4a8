package eventstore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// readThrough reads all of a database that is open read-only in dir, and the modules of its data directory, and
// returns ErrDamaged if anything fails its checksum or is missing. It needs no key.
func (b *Bare) readThrough(dir string) error {
	if err := b.checkTables(dir); err != nil {
		return asDamage(err)
	}
	published, err := b.checkRows()
	if err != nil {
		return asDamage(err)
	}
	return checkModules(b.options, published)
}

// checkTables reads the blocks that no scan does, such as filters.
func (b *Bare) checkTables(dir string) error {
	levels, err := b.db.SSTables()
	if err != nil {
		return err
	}
	options := &pebble.Options{}
	options.EnsureDefaults()
	for _, table := range slices.Concat(levels...) {
		path := b.options.FS.PathJoin(dir, table.BackingSSTNum.String()+".sst")
		file, err := b.options.FS.Open(path)
		if err != nil {
			return err
		}
		readable, err := sstable.NewSimpleReadable(file)
		if err != nil {
			return errors.Join(err, file.Close())
		}
		reader, err := sstable.NewReader(context.Background(), readable, options.MakeReaderOptions())
		if err != nil {
			return errors.Join(fmt.Errorf("%s: %w", path, err), readable.Close())
		}
		if err := errors.Join(reader.ValidateBlockChecksums(), reader.Close()); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

// versions are those of each package that has not been removed, by its id, oldest first.
type versions map[string][]*domain.Release

// checkRows reads every value, since large ones are in files of their own, and sees that the log has no gap.
func (b *Bare) checkRows() (versions, error) {
	published := versions{}
	err := b.Log.Lines(1, b.Log.Durable(), func(position uint64, line []byte) error {
		if !bytes.Contains(line, []byte(`"type":"Package`)) {
			return nil
		}
		e, err := parseEvent(position, line)
		if err != nil {
			return err
		}
		switch d := e.Data.(type) {
		case *domain.PackagePublished:
			release := &domain.Release{Version: d.Version, Name: d.Name, Programs: d.Programs}
			published[d.Package] = append(published[d.Package], release)
		case *domain.PackageRemoved:
			delete(published, d.Package)
		}
		return nil
	})
	all := func(kv.Key, []byte) bool { return true }
	return published, errors.Join(err,
		b.Rows.Scan(kv.Key{0}, kv.LogTable.Key(), all), b.Rows.Scan(kv.LogTable.Key().End(), kv.Key{0xff}, all))
}

// checkModules wants every module's file whole, and those of the live versions there. An earlier version's may be
// gone for good, and that must not put an end to backups.
func checkModules(o Options, published versions) error {
	modules := &Modules{disk: o.FS, dir: o.FS.PathJoin(o.Dir, modulesDir)}
	names, err := o.FS.List(modules.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, name := range names {
		if !isModuleHash(name) {
			continue
		}
		if _, err := modules.stored(name); errors.Is(err, ErrDamaged) {
			return fmt.Errorf("%w, or delete the file if no live version needs it", err)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) { // A publish that is refused takes its modules back.
			return err
		}
	}
	slices.Sort(names)
	for _, id := range slices.Sorted(maps.Keys(published)) {
		releases := published[id]
		for _, release := range releases {
			for _, program := range release.Programs {
				// The JavaScript engine is not needed, since the server has its own.
				hash := cmp.Or(program.Script, program.Module)
				if _, found := slices.BinarySearch(names, hash); found {
					continue
				}
				if release == releases[len(releases)-1] {
					return fmt.Errorf("%w: module %s, which %s runs, is missing: publish that package again",
						ErrDamaged, hash, release.Name)
				}
				o.Logger.Warn("a module of an earlier version is missing, so that version cannot be rerun or rolled back to",
					"package", release.Name, "version", release.Version, "module", hash)
			}
		}
	}
	return nil
}
