package engine

import (
	"bytes"
	"encoding/binary"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// useSmallPages keeps one written byte from costing a huge page, and the kernel from joining pages into one behind
// the process's back. It reports whether it did.
func useSmallPages(mapping []byte) bool { return unix.Madvise(mapping, unix.MADV_NOHUGEPAGE) == nil }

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
	// countsFaults says that the kernel was seen to count the process's page faults.
	countsFaults bool
}

// openPageTable returns nil where the kernel does not tell. Isolation rests on its answers, so it is tried out.
func openPageTable() *pageTable {
	fd, err := unix.Open("/proc/self/pagemap", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	pages := &pageTable{fd: fd, pageSize: os.Getpagesize()}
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
	if m.written(p) != 2*p.pageSize {
		return false
	}
	// Other threads may fault too, but hardly once for each of these.
	const more = 8
	before := pageFaults()
	for page := range more {
		m.mapping[wasmPageBytes+page*wasmPageBytes/more] = 1
	}
	p.countsFaults = before > 0 && pageFaults()-before >= more
	return true
}

// pageFaults returns how many the process has had, or 0.
func pageFaults() int64 {
	var usage unix.Rusage
	if unix.Getrusage(unix.RUSAGE_SELF, &usage) != nil {
		return 0
	}
	return usage.Minflt + usage.Majflt
}

// eachWritten visits every range of m that may differ from what was mapped, and reports whether it could tell.
//
// Reading the table takes time in proportion to the memory's size. But a small page becomes the memory's own only by
// a fault, so while the process has had none, the last answer holds. Joining pages into a huge one takes no fault, so
// a memory that could not forbid that is always read.
func (p *pageTable) eachWritten(m *memory, visit func(from, to int)) bool {
	var faults int64
	if p.countsFaults && m.smallPages {
		faults = pageFaults()
	}
	if faults == 0 || faults != m.own.faults {
		if m.own.faults = 0; !p.read(m) {
			return false
		}
		m.own.faults = faults
	}
	for _, own := range m.own.ranges {
		visit(own[0], own[1])
	}
	return true
}

func (p *pageTable) read(m *memory) bool {
	const entryBytes, present, swapped, filePage = 8, 1 << 63, 1 << 62, 1 << 61
	m.reach = max(m.reach, m.size)
	own, count := &m.own, m.reach/p.pageSize
	own.pageMap, own.ranges = slices.Grow(own.pageMap[:0], count*entryBytes)[:count*entryBytes], own.ranges[:0]
	first := int64(uintptr(unsafe.Pointer(&m.mapping[0]))) / int64(p.pageSize)
	if n, err := unix.Pread(p.fd, own.pageMap, first*entryBytes); err != nil || n != len(own.pageMap) {
		return false
	}
	written := func(page int) bool {
		entry := binary.NativeEndian.Uint64(own.pageMap[page*entryBytes:])
		return entry&(present|swapped) != 0 && entry&filePage == 0
	}
	for page := 0; page < count; page++ {
		from := page
		for page < count && written(page) {
			page++
		}
		if page > from {
			own.ranges = append(own.ranges, [2]int{from * p.pageSize, page * p.pageSize})
		}
	}
	return true
}

func (p *pageTable) close() {
	if p != nil {
		_ = unix.Close(p.fd)
	}
}
