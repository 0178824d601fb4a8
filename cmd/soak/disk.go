package main

import (
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// disk is where the data directory is: a small tmpfs where this user may mount one, which then fills to the last
// byte. Elsewhere it is a directory whose reserve is set just under the free space, and a filler crosses that.
type disk struct {
	dir     string
	mounted bool
	// reserve is the server's --disk-reserve, or zero for its default.
	reserve uint64
}

// headroom is the space above the reserve, without a tmpfs.
const headroom = 768 << 20

func newDisk(dir string) (*disk, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	d := &disk{dir: dir}
	if d.mounted = exec.Command("mount", "-t", "tmpfs", "-o", "size=1g", "tmpfs", dir).Run() == nil; d.mounted {
		log.Print("the disk is a tmpfs of 1 GiB")
		return d, nil
	}
	free, err := d.free()
	if err == nil && free < 3*headroom {
		err = errors.New("the temporary directory needs 3 GiB of free space")
	}
	d.reserve = free - headroom
	log.Print("cannot mount a tmpfs: the disk will only fill as far as the reserve")
	return d, err
}

func (d *disk) free() (uint64, error) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(d.dir, &stat)
	return stat.Bavail * uint64(stat.Bsize), err
}

func (d *disk) filler() string { return filepath.Join(d.dir, "filler") }

func (d *disk) fill() error {
	file, err := os.Create(d.filler())
	if err != nil {
		return err
	}
	defer file.Close()
	chunk := make([]byte, 4<<20)
	for written := 0; written < 2*headroom; written += len(chunk) {
		if _, err := file.Write(chunk); errors.Is(err, syscall.ENOSPC) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return file.Sync()
}

func (d *disk) empty() error { return os.Remove(d.filler()) }

func (d *disk) remove() {
	os.Remove(d.filler())
	if d.mounted {
		// Lazily, since a sandbox process may take a moment to follow its server.
		if output, err := exec.Command("umount", "-l", d.dir).CombinedOutput(); err != nil {
			log.Printf("cannot unmount %s: %s", d.dir, output)
		}
	}
}
