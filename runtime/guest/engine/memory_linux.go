package engine

import (
	"bytes"
	"encoding/binary"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// useSmallPages keeps one written byte from costing a huge page.
func useSmallPages(mapping []byte) { _ = unix.Madvise(mapping, unix.MADV_NOHUGEPAGE) }

// newImage copies content into a file in memory, or onto the heap where the process may not make one.
func newImage(content []byte) *image {
	if fd, err := unix.MemfdCreate("snapshot", unix.MFD_CLOEXEC); err == nil {
		file := os.NewFile(uintptr(fd), "snapshot")
		if holes, err := writeSparse(file, content); err == nil {
			if mapped, err := unix.Mmap(fd, 0, len(content), unix.PROT_READ, unix.MAP_SHARED); err == nil {
				return &image{content: mapped, file: file, holes: holes}
			}
		}
		_ = file.Close()
	}
	return &image{content: bytes.Clone(content)}
}

// writeSparse leaves out the pages that are zero, as most of a snapshot's stack and heap are, and counts their bytes.
func writeSparse(file *os.File, content []byte) (holes int, err error) {
	var zeros [4096]byte
	for at := 0; at < len(content) && err == nil; at += len(zeros) {
		// The last page gives the file its length.
		if page := content[at : at+len(zeros)]; at+len(page) < len(content) && bytes.Equal(page, zeros[:]) {
			holes += len(page)
		} else {
			_, err = file.WriteAt(page, int64(at))
		}
	}
	return holes, err
}

func (img *image) mapOver(mapping []byte) error {
	_, err := unix.MmapPtr(int(img.file.Fd()), 0, unsafe.Pointer(&mapping[0]), uintptr(len(img.content)),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_FIXED|unix.MAP_NORESERVE)
	return err
}

// pageTable asks the kernel which pages have been written, through /proc/self/pagemap.
type pageTable struct {
	fd       int
	pageSize int
}

// openPageTable returns nil where the kernel does not tell. Isolation rests on its answers, so it is tried out.
func openPageTable() *pageTable {
	fd, err := unix.Open("/proc/self/pagemap", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	pages := &pageTable{fd, os.Getpagesize()}
	if !pages.seesWrites() {
		pages.close()
		return nil
	}
	return pages
}

func (p *pageTable) seesWrites() bool {
	m, err := newMemory()
	if err != nil {
		return false
	}
	defer m.unmap()
	img := newImage(make([]byte, 2*wasmPageBytes))
	defer img.close()
	if m.load(img, p) != nil {
		return false
	}
	m.size += wasmPageBytes
	m.mapping[0], m.mapping[2*wasmPageBytes] = 1, m.mapping[wasmPageBytes]+1
	return m.written(p) == 2*p.pageSize
}

// eachWritten visits every range of m that may differ from what was mapped, and reports whether it could tell.
func (p *pageTable) eachWritten(m *memory, visit func(from, to int)) bool {
	const entryBytes, present, swapped, filePage = 8, 1 << 63, 1 << 62, 1 << 61
	count := m.size / p.pageSize
	m.pageMap = slices.Grow(m.pageMap[:0], count*entryBytes)[:count*entryBytes]
	first := int64(uintptr(unsafe.Pointer(&m.mapping[0]))) / int64(p.pageSize)
	if n, err := unix.Pread(p.fd, m.pageMap, first*entryBytes); err != nil || n != len(m.pageMap) {
		return false
	}
	written := func(page int) bool {
		entry := binary.NativeEndian.Uint64(m.pageMap[page*entryBytes:])
		return entry&(present|swapped) != 0 && entry&filePage == 0
	}
	for page := 0; page < count; page++ {
		from := page
		for page < count && written(page) {
			page++
		}
		if page > from {
			visit(from*p.pageSize, page*p.pageSize)
		}
	}
	return true
}

func (p *pageTable) close() {
	if p != nil {
		_ = unix.Close(p.fd)
	}
}
