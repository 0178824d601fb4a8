package eventstore

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Modules keeps modules and scripts as files, each named by its hex SHA-256.
type Modules struct {
	disk vfs.FS
	dir  string
}

func openModules(o Options) (*Modules, error) {
	m := &Modules{o.FS, o.FS.PathJoin(o.Dir, modulesDir)}
	if err := makeDir(m.disk, m.dir); err != nil {
		return nil, err
	}
	return m, removePartials(m.disk, m.dir)
}

// Put stores content durably and returns its name.
func (m *Modules) Put(content []byte) (string, error) {
	hash := hashOf(content)
	if _, err := m.Get(hash); err == nil {
		return hash, nil
	}
	return hash, writeFile(m.disk, m.disk.PathJoin(m.dir, hash), content)
}

// Get returns the content with that name, after checking that it is unchanged.
func (m *Modules) Get(hash string) ([]byte, error) {
	if raw, err := hex.DecodeString(hash); err != nil || len(raw) != sha256.Size {
		return nil, fmt.Errorf("%.70q is not a module's hash", hash)
	}
	content, err := readFile(m.disk, m.disk.PathJoin(m.dir, hash))
	if err != nil {
		return nil, err
	}
	if hashOf(content) != hash {
		return nil, fmt.Errorf("module %s is damaged: publish its package again", hash)
	}
	return content, nil
}

func hashOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}
