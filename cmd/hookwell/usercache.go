package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// maxUserCacheBytes is the size at which the user's cache of compiled modules starts afresh.
const maxUserCacheBytes = 512 << 20

// lockUserCache returns the directory that keeps compiled modules from one `hookwell run` to the next. It is
// for one sandbox at a time, so dir is "" while another has it, and where the user has no cache.
func lockUserCache() (dir string, release func()) {
	release = func() {}
	home, err := os.UserCacheDir()
	if dir = filepath.Join(home, "hookwell", "compiled"); err != nil || os.MkdirAll(dir, 0o700) != nil {
		return "", release
	}
	lock, err := os.OpenFile(dir+".lock", os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return "", release
	}
	release = func() { lock.Close() }
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil || sizeOf(dir) > maxUserCacheBytes && os.RemoveAll(dir) != nil {
		return "", release
	}
	return dir, release
}

func sizeOf(dir string) (size int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}
