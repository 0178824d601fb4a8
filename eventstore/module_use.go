package eventstore

import (
	"errors"
	"io/fs"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// A row of ModuleTable says that some version of a package has a module. The file is deleted once all of its rows
// name packages that do not exist. One that has no row, such as a JavaScript engine, stays for good.
func moduleUse(hash, pkg string) kv.Key { return kv.ModuleTable.Key().Text(hash, pkg) }

// noPackage has the modules of a publish until that is recorded.
const noPackage = ""

// PutModules stores the modules and scripts of a version, by hash, and then calls publish, which must pass them to
// UseModules. If it does not, or the process ends first, the files that no package uses are deleted again.
func (s *Store) PutModules(blobs map[string][]byte, publish func() error) (err error) {
	s.Modules.keeping.RLock()
	defer s.Modules.keeping.RUnlock()
	defer func() {
		if err != nil {
			s.reclaimer.modulesInDoubt.Store(true)
		}
	}()
	err = s.Submit(func(tx *Tx) error {
		for hash := range blobs {
			tx.Rows().Set(moduleUse(hash, noPackage), nil)
		}
		return nil
	})
	for _, content := range blobs {
		if err == nil {
			_, err = s.Modules.Put(content)
		}
	}
	if err != nil {
		return err
	}
	return publish()
}

// NewModuleBytes returns the size of those blobs that no earlier version of a package has.
func (s *Store) NewModuleBytes(pkg string, blobs map[string][]byte) (bytes int64, err error) {
	for hash, content := range blobs {
		_, used, err := s.Rows.Get(moduleUse(hash, pkg))
		if err != nil {
			return 0, err
		}
		if !used {
			bytes += int64(len(content))
		}
	}
	return bytes, nil
}

// UseModules keeps blobs for as long as a package exists, and charges it their NewModuleBytes.
func (tx *Tx) UseModules(pkg string, blobs map[string][]byte, newBytes int64) {
	for hash := range blobs {
		tx.Rows().Delete(moduleUse(hash, noPackage))
		tx.Rows().Set(moduleUse(hash, pkg), nil)
	}
	tx.store.usage.charge(tx.store.usage.packages[pkg], domain.DiskUsage{Modules: newBytes})
}

// sweepModules deletes the modules that no package uses, unless a publish or a backup is under way.
func (s *Store) sweepModules() (err error) {
	m := s.Modules
	if !s.reclaimer.modulesInDoubt.Load() || !m.keeping.TryLock() {
		return nil
	}
	defer m.keeping.Unlock()
	s.reclaimer.modulesInDoubt.Store(false)
	// Once Submit has returned, the removal of each package that is not among these is durable.
	exists := map[string]bool{}
	err = s.Submit(func(*Tx) error {
		for id := range s.usage.packages {
			exists[id] = true
		}
		return nil
	})
	if err != nil {
		return err
	}
	used, stale := map[string]bool{}, []kv.Key(nil)
	err = s.Rows.Scan(kv.ModuleTable.Key(), kv.ModuleTable.Key().End(), func(key kv.Key, _ []byte) bool {
		hash, rest := key[1:].CutText()
		pkg, _ := rest.CutText()
		if used[hash] = used[hash] || exists[pkg]; !exists[pkg] {
			stale = append(stale, moduleUse(hash, pkg))
		}
		return true
	})
	if err != nil || len(stale) == 0 {
		return err
	}
	for hash := range used {
		if used[hash] {
			continue
		}
		if err := m.disk.Remove(m.disk.PathJoin(m.dir, hash)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := syncDir(m.disk, m.dir); err != nil {
		return err
	}
	return s.Submit(func(tx *Tx) error {
		for _, key := range stale {
			tx.Rows().Delete(key)
		}
		return nil
	})
}
