package eventstore

import (
	"cmp"
	"encoding/binary"
	"errors"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// migratedRow holds how many of migrateUsage's steps are done.
var migratedRow = kv.UsageTable.Key().Text("migrated")

// migrateUsage counts what format 1 stored, and moves its kept rows. Each step is one batch or can be done again.
func (s *Store) migrateUsage() error {
	steps := []func(done func(*Tx)) error{s.countLog, s.countBodies, s.moveKept}
	value, found, err := s.Rows.Get(migratedRow)
	first := 0
	if found {
		first = int(value[0])
	}
	for step := first; step < len(steps) && err == nil; step++ {
		err = steps[step](func(tx *Tx) { tx.Rows().Set(migratedRow, []byte{byte(step + 1)}) })
	}
	if err != nil || first == len(steps) {
		return err
	}
	// This cannot be left for later, when the server may have begun to use an engine that no event had named.
	s.reclaimer.modulesInDoubt.Store(true)
	return s.sweepModules()
}

func (s *Store) write(change func(*Tx)) error {
	return s.Submit(func(tx *Tx) error {
		change(tx)
		return nil
	})
}

// countLog makes the usage rows and the rows of the modules from the log, and adds each package's storage.
func (s *Store) countLog(done func(*Tx)) error {
	u := newUsage()
	uses, engines := map[[2]string]bool{}, map[string]bool{}
	err := s.Log.Lines(1, s.Log.Durable(), func(position uint64, line []byte) error {
		e, err := parseEvent(position, line)
		if err != nil {
			return err
		}
		u.count(e)
		switch d := e.Data.(type) {
		case *domain.RunFinished:
			engines[d.Engine] = true
		case *domain.PackagePublished:
			for _, program := range d.Programs {
				if uses[[2]string{cmp.Or(program.Script, program.Module), d.Package}] = true; program.Script != "" {
					engines[program.Module] = true
				}
			}
		}
		return nil
	})
	files, listErr := s.Modules.disk.List(s.Modules.dir)
	if err = errors.Join(err, listErr); err != nil {
		return err
	}
	for use := range uses {
		// A module that is missing takes no space.
		if info, err := s.Modules.disk.Stat(s.Modules.disk.PathJoin(s.Modules.dir, use[0])); err == nil {
			u.charge(u.packages[use[1]], domain.DiskUsage{Modules: info.Size()})
		}
	}
	for id, p := range u.packages {
		err := s.Storage.Keys(id, func(key string, size int) {
			u.charge(p, domain.DiskUsage{Storage: storedBytes(key, size)})
		})
		if err != nil {
			return err
		}
	}
	return s.write(func(tx *Tx) {
		s.usage = u
		for use := range uses {
			tx.Rows().Set(moduleUse(use[0], use[1]), nil)
		}
		for _, name := range files {
			if isModuleHash(name) && !engines[name] {
				tx.Rows().Set(moduleUse(name, noPackage), nil)
			}
		}
		done(tx)
	})
}

// countBodies gives each queue entry the size of its stored body.
func (s *Store) countBodies(done func(*Tx)) error {
	for all := spanUnder(queuedRows()); ; {
		var rows [][]byte
		err := s.Vault.scanErasable(all.from, all.to, func(key kv.Key, row []byte) bool {
			rows, all.from = append(rows, row), key.End()
			return len(rows) < migrationRows
		})
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			return s.write(done)
		}
		var uncounted []*Entry
		for _, row := range rows {
			e, err := decodeEntry(row)
			if err == nil && e.StoredBytes == 0 {
				uncounted = append(uncounted, e)
				_, err = s.Rows.View(bodyRow(e.Delivery), func(sealed []byte) error {
					e.StoredBytes = len(sealed)
					return nil
				})
			}
			if err != nil {
				return err
			}
		}
		err = s.write(func(tx *Tx) {
			for _, e := range uncounted {
				tx.chargeBody(1, e)
				tx.UpdateEntry(e)
			}
		})
		if err != nil {
			return err
		}
	}
}

// moveKept seals format 1's kept rows again under their packages' keys, and drops those of removed packages. A row's
// key is its hour, its kind and its run's position, and its value the hour of its key and the sealed content.
func (s *Store) moveKept(done func(*Tx)) error {
	type row struct {
		run   *domain.Event
		kind  KeptKind
		plain []byte
	}
	for all := spanUnder(kv.OldKeptTable.Key()); ; {
		var rows []row
		var failure error
		next, size := kv.Key(nil), 0
		err := s.Rows.Scan(all.from, all.to, func(key kv.Key, sealed []byte) bool {
			next = key.End()
			want := binary.BigEndian.Uint32(sealed)
			if hour, hourKey := s.Vault.hours.key(want); hour == want {
				run, runErr := s.Log.Event(key.LastNumber())
				plain, openErr := newSealer(hourKey[:]).open(sealed[4:], key)
				rows, size = append(rows, row{run, KeptKind(key[9]), plain}), size+len(plain)
				failure = errors.Join(runErr, openErr)
			}
			return failure == nil && len(rows) < migrationRows && size < maxBatchBytes
		})
		if err = errors.Join(err, failure); err != nil {
			return err
		}
		if next == nil {
			return s.write(done)
		}
		err = s.write(func(tx *Tx) {
			for _, r := range rows {
				failure = errors.Join(failure, tx.keep(r.run, r.kind, r.plain))
			}
			if failure == nil {
				tx.Rows().DeleteRange(all.from, next)
			}
		})
		if err = errors.Join(err, failure); err != nil {
			return err
		}
		s.compactSoon(span{all.from, next})
		all.from = next
	}
}
