package eventstore

import (
	"errors"
	"io"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	walCategory vfs.DiskWriteCategory = "pebble-wal"
	// smallSyncBytes is the most for which zeros are worth writing ahead. A larger batch shares its sync among many.
	smallSyncBytes = 32 << 10
)

var walZeros [256 << 10]byte

// walFS halves the time of a small sync of the write-ahead log. One that makes a file longer must also write its inode,
// or the file system's journal, so zeros are written ahead and most syncs only overwrite. Pebble gets the same by
// reusing old logs, but has none until it has filled two. It reads a tail of zeros as it does a reused log's.
type walFS struct {
	vfs.FS
	// live is the log that is being written.
	live atomic.Pointer[walFile]
}

type walFile struct {
	vfs.File
	name    string
	written atomic.Int64
	// synced is what written was at the last sync, and size how long the file is, or less.
	synced, size int64
}

func (disk *walFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := disk.FS.Create(name, category)
	if err != nil || category != walCategory {
		return file, err
	}
	return disk.begin(file, name)
}

func (disk *walFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := disk.FS.ReuseForWrite(old, name, category)
	if err != nil {
		return nil, err
	}
	return disk.begin(file, name)
}

func (disk *walFS) begin(file vfs.File, name string) (vfs.File, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	log := &walFile{File: file, name: name, size: info.Size()}
	disk.live.Store(log)
	return log, nil
}

// Open gives a checkpoint only what has been written of the live log. A copy that read on, and was overtaken by the
// writer, would have a gap with synced records after it, which is damage.
func (disk *walFS) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := disk.FS.Open(name, options...)
	if log := disk.live.Load(); err == nil && log != nil && log.name == name {
		return firstPart{file, io.LimitReader(file, log.written.Load())}, nil
	}
	return file, err
}

func (disk *walFS) Unwrap() vfs.FS { return disk.FS }

type firstPart struct {
	vfs.File
	part io.Reader
}

func (f firstPart) Read(p []byte) (int, error) { return f.part.Read(p) }

func (f *walFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	f.written.Add(int64(n))
	return n, err
}

// SyncData is called by the goroutine that writes.
func (f *walFile) SyncData() error {
	written := f.written.Load()
	if f.size = max(f.size, written); written-f.synced <= smallSyncBytes && f.size-written < smallSyncBytes {
		n, _ := f.WriteAt(walZeros[:], f.size) // Without them, syncs are only slower.
		f.size += int64(n)
	}
	f.synced = written
	return f.File.SyncData()
}
