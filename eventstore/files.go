package eventstore

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// makeDir durably creates a directory that only its owner can enter.
func makeDir(disk vfs.FS, dir string) error {
	if _, err := disk.Stat(dir); err == nil {
		return nil
	}
	if err := disk.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return syncDir(disk, disk.PathDir(dir))
}

func syncDir(disk vfs.FS, dir string) error {
	file, err := disk.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func readFile(disk vfs.FS, path string) ([]byte, error) {
	file, err := disk.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

const partialSuffix = ".partial"

// writeFile replaces a file so that a crash leaves the old content or the new.
func writeFile(disk vfs.FS, path string, content []byte) error {
	partial := path + "." + rand.Text() + partialSuffix
	file, err := disk.Create(partial, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if disk == vfs.Default {
		// vfs has no modes, and leaves a new file readable by all.
		err = os.Chmod(partial, 0o600)
	}
	if err == nil {
		_, err = file.Write(bytes.Clone(content)) // a vfs.File may change what it is given
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, disk.Remove(partial))
	}
	if err := disk.Rename(partial, path); err != nil {
		return err
	}
	return syncDir(disk, disk.PathDir(path))
}

// removePartials deletes what a crash left of writeFile, which may be keys that must not outlive their time.
func removePartials(disk vfs.FS, dir string) error {
	names, err := disk.List(dir)
	for _, name := range names {
		if strings.HasSuffix(name, partialSuffix) {
			err = errors.Join(err, disk.Remove(disk.PathJoin(dir, name)))
		}
	}
	return err
}
