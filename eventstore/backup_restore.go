package eventstore

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/klauspost/compress/gzip"

	"github.com/hookwell/hookwell/domain"
)

const (
	// restoringFile is in a directory from the first write of a restore to its last, so that what a crash
	// leaves of one is never served.
	restoringFile = "RESTORING"
	// maxHeadBytes bounds each of a backup's first two entries.
	maxHeadBytes = 1 << 20
)

// Why a backup is refused.
var (
	ErrNotBackup     = errors.New("this is not a Hookwell backup")
	ErrDamagedBackup = errors.New("the backup is cut short or damaged")
)

var backupEntry = regexp.MustCompile(`^(` + pebbleDir + `|` + modulesDir + `)/[0-9A-Za-z][0-9A-Za-z._-]*$`)

func checkNotRestoring(o Options) error {
	if _, err := o.FS.Stat(o.FS.PathJoin(o.Dir, restoringFile)); err == nil {
		return fmt.Errorf("a restore into %s did not finish: empty the directory and run `hookwell restore` again", o.Dir)
	}
	return nil
}

// Restore makes o.Dir, which must be empty or absent, from a backup, records that in its log, and returns the
// backup's last event. o.MasterKey is required, and is saved in the directory if keepKey is set. After an error the
// directory is as it was.
func Restore(from io.Reader, o Options, keepKey bool) (last *domain.Event, err error) {
	o.fillDefaults()
	before, err := o.FS.List(o.Dir)
	existed := !errors.Is(err, fs.ErrNotExist)
	if err != nil && existed {
		return nil, err
	}
	// The root of a volume of its own is empty enough.
	if slices.ContainsFunc(before, func(name string) bool { return name != "lost+found" }) {
		return nil, fmt.Errorf("%s is not empty: restore into a new directory, with --data DIR", o.Dir)
	}
	r, err := openBackup(from, o)
	if err == nil {
		_, err = unsealRing(r.ring, newSealer(o.MasterKey), "the backup")
	}
	if err != nil {
		return nil, err
	}
	if err := makeDir(o.FS, o.Dir); err != nil {
		return nil, err
	}
	if last, err = r.restore(keepKey); err == nil {
		return last, nil
	}
	for _, name := range []string{pebbleDir, modulesDir, keysDir, formatFile, ballastFile, positionFile, restoringFile} {
		err = errors.Join(err, o.FS.RemoveAll(o.FS.PathJoin(o.Dir, name)))
	}
	if !existed {
		err = errors.Join(err, o.FS.Remove(o.Dir))
	}
	return nil, err
}

type backupReader struct {
	Options
	unzipped     io.Reader
	entries      *tar.Reader
	format, ring []byte
}

// openBackup reads as far as it takes to refuse a newer format, and to have the key ring.
func openBackup(from io.Reader, o Options) (*backupReader, error) {
	unzipped, err := gzip.NewReader(from)
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", ErrNotBackup, err)
	}
	r := &backupReader{Options: o, unzipped: unzipped, entries: tar.NewReader(unzipped)}
	if r.format, err = r.head(formatFile); err != nil {
		return nil, err
	}
	if err := checkFormatText(r.format, "the backup"); err != nil {
		return nil, err
	}
	if r.ring, err = r.head(path.Join(keysDir, keyRingFile)); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *backupReader) head(name string) ([]byte, error) {
	header, err := r.entries.Next()
	if errors.Is(err, tar.ErrHeader) || err == nil && (header.Name != name || header.Size > maxHeadBytes) {
		return nil, ErrNotBackup
	}
	if err != nil {
		return nil, damaged(err)
	}
	return io.ReadAll(backupErrors{r.entries})
}

func damaged(err error) error { return fmt.Errorf("%w (%w)", ErrDamagedBackup, err) }

// backupErrors tells a failure to read the backup from a failure to write the directory.
type backupErrors struct{ io.Reader }

func (b backupErrors) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err)
	}
	return n, err
}

func (r *backupReader) restore(keepKey bool) (*domain.Event, error) {
	at := func(name string) string { return r.FS.PathJoin(r.Dir, name) }
	err := errors.Join(
		writeFile(r.FS, at(restoringFile), nil), writeFile(r.FS, at(formatFile), r.format),
		makeDir(r.FS, at(pebbleDir)), makeDir(r.FS, at(modulesDir)), makeDir(r.FS, at(keysDir)),
		writeFile(r.FS, r.keyPath(keyRingFile), r.ring),
	)
	if err == nil && keepKey {
		err = writeFile(r.FS, r.keyPath(masterKeyFile), fmt.Appendf(nil, "%x\n", r.MasterKey))
	}
	if err == nil {
		err = errors.Join(r.eachFile(r.extract), syncDir(r.FS, at(pebbleDir)), syncDir(r.FS, at(modulesDir)))
	}
	if err != nil {
		return nil, err
	}
	restored, err := openStopped(r.Options)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(restored.readThrough(at(pebbleDir)), restored.Close()); err != nil {
		return nil, err
	}
	store, err := open(r.Options)
	if err != nil {
		return nil, err
	}
	last, err := store.Log.Event(store.Log.Durable())
	if operator := store.operator(); err == nil {
		err = store.Submit(func(tx *Tx) error {
			tx.Append(operator, "", &domain.BackupRestored{})
			return nil
		})
	}
	if err = errors.Join(err, store.Close()); err != nil {
		return nil, err
	}
	return last, errors.Join(r.FS.Remove(at(restoringFile)), syncDir(r.FS, r.Dir))
}

// CheckBackup reads a backup to its end, and sees that it is as it was written. It needs no key.
func CheckBackup(from io.Reader) error {
	r, err := openBackup(from, Options{})
	if err != nil {
		return err
	}
	return r.eachFile(func(string, io.Reader) error { return nil })
}

func (r *backupReader) eachFile(visit func(name string, content io.Reader) error) error {
	for {
		header, err := r.entries.Next()
		switch {
		case errors.Is(err, io.EOF):
			_, err = io.Copy(io.Discard, backupErrors{r.unzipped}) // reaches the checksum
			return err
		case err != nil:
			return damaged(err)
		case header.Typeflag != tar.TypeReg || !backupEntry.MatchString(header.Name):
			return damaged(fmt.Errorf("%.80q has no place in a data directory", header.Name))
		}
		if err := visit(header.Name, backupErrors{r.entries}); err != nil {
			return err
		}
	}
}

func (r *backupReader) extract(name string, content io.Reader) error {
	file, err := r.FS.Create(r.FS.PathJoin(r.Dir, name), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}
