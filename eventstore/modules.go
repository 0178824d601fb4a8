package eventstore

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/hookwell/hookwell/domain"
)

// Modules keeps modules and scripts as files, each named by its hex SHA-256.
type Modules struct {
	disk  vfs.FS
	dir   string
	loans loans
	// keeping is shared by those who need no file to be deleted meanwhile: publishes, backups and replays.
	keeping sync.RWMutex
}

func modulesOf(o Options) *Modules {
	return &Modules{disk: o.FS, dir: o.FS.PathJoin(o.Dir, modulesDir)}
}

func openModules(o Options) (*Modules, error) {
	m := modulesOf(o)
	if err := makeDir(m.disk, m.dir); err != nil {
		return nil, err
	}
	return m, removePartials(m.disk, m.dir)
}

// Put stores content durably and for good, as a JavaScript engine is. For a package's, see Store.PutModules.
func (m *Modules) Put(content []byte) (isNew bool, err error) {
	hash := domain.ModuleHash(content)
	if _, err = m.stored(hash); err == nil {
		return false, nil
	}
	return errors.Is(err, fs.ErrNotExist), writeFile(m.disk, m.disk.PathJoin(m.dir, hash), content)
}

// Get returns the content with that name, after checking that it is unchanged.
func (m *Modules) Get(hash string) ([]byte, error) {
	if content, lent := m.loans.find(hash); lent {
		return content, nil
	}
	return m.stored(hash)
}

// Check reads a module's file. Its error is fs.ErrNotExist or ErrDamaged if that is missing or changed.
func (m *Modules) Check(hash string) error {
	if !isModuleHash(hash) {
		return fs.ErrNotExist
	}
	_, err := m.stored(hash)
	return err
}

// Keep stops the files of removed packages from being deleted, until release is called.
func (m *Modules) Keep() (release func()) {
	m.keeping.RLock()
	return m.keeping.RUnlock
}

func isModuleHash(name string) bool {
	raw, err := hex.DecodeString(name)
	return err == nil && len(raw) == sha256.Size
}

func (m *Modules) stored(hash string) ([]byte, error) {
	if !isModuleHash(hash) {
		return nil, fmt.Errorf("%.70q is not a module's hash", hash)
	}
	content, err := readFile(m.disk, m.disk.PathJoin(m.dir, hash))
	if err != nil {
		return nil, err
	}
	if domain.ModuleHash(content) != hash {
		return nil, fmt.Errorf("%w: module %s has changed: publish its package again", ErrDamaged, hash)
	}
	return content, nil
}
