package bundle

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
)

// Source is all that a bundle may read. Names are clean, slash-separated and relative to the package.
type Source interface {
	// Find returns the name of a regular file with its links resolved, or "" if there is none.
	Find(name string) string
	// Read returns a file's content.
	Read(name string) ([]byte, error)
}

// Memory is a Source that holds its files.
type Memory map[string][]byte

// Find implements Source.
func (m Memory) Find(name string) string {
	if _, ok := m[name]; !ok {
		return ""
	}
	return name
}

// Read implements Source.
func (m Memory) Read(name string) ([]byte, error) {
	content, ok := m[name]
	if !ok {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return content, nil
}

// Disk is a Source on a directory. No name or link leads out of it.
type Disk struct{ Root *os.Root }

const (
	maxFileBytes = 64 << 20
	maxLinks     = 40
)

// Find implements Source. Links are resolved because pnpm keeps a package's dependencies beside its real place.
func (d Disk) Find(name string) string {
	if info, err := d.Root.Stat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	resolved, rest := "", name
	for links := 0; rest != "" && links < maxLinks; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(resolved, part)
		if target, err := d.Root.Readlink(next); err == nil {
			rest = strings.TrimSuffix(target+"/"+rest, "/")
			links++
		} else {
			resolved = next
		}
	}
	return resolved
}

// Read implements Source.
func (d Disk) Read(name string) ([]byte, error) {
	info, err := d.Root.Stat(name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New(name + " is not a regular file")
	case info.Size() > maxFileBytes:
		return nil, fmt.Errorf("%s is over the limit of %d MiB", name, maxFileBytes>>20)
	}
	return d.Root.ReadFile(name)
}
