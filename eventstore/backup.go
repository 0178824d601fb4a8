package eventstore

import (
	"archive/tar"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/klauspost/compress/gzip"

	"github.com/hookwell/hookwell/domain"
)

// A backup is a gzipped tar of a data directory: FORMAT, then keys/ring, then the files of log/ and modules/.
// It never holds the master key. The end of the gzip stream is written last and only on success, so its
// checksum tells a whole backup from any other. Nothing is written before the data has been read through, so a backup
// never holds damage.

// checkpointDir holds Pebble's checkpoint while a backup is written. Its tables are hard links.
const checkpointDir = "checkpoint"

// Backup writes a backup that has every event that was durable when it was called. The store goes on serving.
func (s *Store) Backup(to io.Writer) (err error) {
	if !s.backingUp.TryLock() {
		return domain.Errorf(domain.CodeConflict, "another backup is under way")
	}
	defer s.backingUp.Unlock()
	// The checkpoint may have a package that is removed before its modules have been copied.
	s.Modules.keeping.RLock()
	defer s.Modules.keeping.RUnlock()
	if s.Disk.Paused() {
		return domain.Errorf(domain.CodeUnavailable, "the disk is too full for a backup while serving: stop the server, and back up then")
	}
	dir := s.options.FS.PathJoin(s.options.Dir, checkpointDir)
	defer func() { err = errors.Join(err, s.options.FS.RemoveAll(dir)) }()
	known := s.progress()
	ring, err := s.checkpoint(dir)
	if err != nil {
		return err
	}
	checkpoint, err := openChecked(s.options, dir, known)
	if err == nil {
		err = errors.Join(checkpoint.backUp(to, ring, dir), checkpoint.Close())
	}
	if errors.Is(err, ErrDamaged) {
		s.options.Logger.Error("a backup was refused", "error", err)
		return domain.Errorf(domain.CodeConflict, "%v", err) // The operator is told the cause.
	}
	return err
}

// checkpoint returns the key ring that opens the checkpoint's rows.
func (s *Store) checkpoint(dir string) (ring []byte, err error) {
	s.Vault.upkeep.Lock()
	defer s.Vault.upkeep.Unlock()
	if err := s.db.Checkpoint(dir, pebble.WithFlushedWAL()); err != nil {
		return nil, err
	}
	return readFile(s.options.FS, s.options.keyPath(keyRingFile))
}

// BackupStopped writes a backup of a data directory that no server is using, or returns ErrInUse having written
// nothing. It needs neither the master key nor any free space in the directory.
func BackupStopped(to io.Writer, o Options) error {
	o.fillDefaults()
	if err := checkExisting(o); err != nil {
		return err
	}
	stopped, err := openStopped(o)
	if err != nil {
		return err
	}
	defer stopped.Close()
	ring, err := readFile(o.FS, o.keyPath(keyRingFile))
	if err != nil {
		return err
	}
	return stopped.backUp(to, ring, o.FS.PathJoin(o.Dir, pebbleDir))
}

// MasterKeyPath returns where a data directory keeps its master key, unless that is held outside it.
func MasterKeyPath(dir string) string {
	o := Options{Dir: dir}
	o.fillDefaults()
	return o.keyPath(masterKeyFile)
}

type backupWriter struct {
	*tar.Writer
	Options
}

// backUp writes a backup of a database that is open read-only in logDir.
func (b *Bare) backUp(to io.Writer, ring []byte, logDir string) error {
	o := b.options
	if _, _, err := checkRing(ring, o.Dir); err != nil {
		return err
	}
	if err := b.readThrough(logDir); err != nil {
		return err
	}
	return writeBackup(to, o, ring, logDir)
}

func writeBackup(to io.Writer, o Options, ring []byte, logDir string) error {
	zipped, _ := gzip.NewWriterLevel(to, gzip.BestSpeed) // the level is valid
	w := backupWriter{tar.NewWriter(zipped), o}
	if err := w.addFile(formatFile, o.FS.PathJoin(o.Dir, formatFile)); err != nil {
		return err
	}
	if err := w.add(path.Join(keysDir, keyRingFile), int64(len(ring)), strings.NewReader(string(ring))); err != nil {
		return err
	}
	if err := w.addDir(pebbleDir, logDir); err != nil {
		return err
	}
	// A module is stored before the event that names it, so this listing has all that the log needs.
	if err := w.addDir(modulesDir, o.FS.PathJoin(o.Dir, modulesDir)); err != nil {
		return err
	}
	if err := w.Close(); err != nil {
		return err
	}
	return zipped.Close()
}

func (w backupWriter) addDir(name, dir string) error {
	files, err := w.FS.List(dir)
	if err != nil {
		return err
	}
	slices.Sort(files)
	for _, file := range files {
		// Opening LOCK would release this process's lock on it.
		if file == "LOCK" || strings.HasSuffix(file, partialSuffix) {
			continue
		}
		if err := w.addFile(path.Join(name, file), w.FS.PathJoin(dir, file)); err != nil {
			return err
		}
	}
	return nil
}

func (w backupWriter) addFile(name, from string) error {
	file, err := w.FS.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return w.add(name, info.Size(), file)
}

func (w backupWriter) add(name string, size int64, content io.Reader) error {
	if err := w.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: w.Now()}); err != nil {
		return err
	}
	_, err := io.CopyN(w, content, size)
	return err
}
