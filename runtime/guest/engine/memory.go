package engine

import (
	"bytes"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/hookwell/hookwell/runtime/executor"
)

const wasmPageBytes = 64 << 10

// memory is a guest's linear memory. Addresses for all that it may grow to are reserved at once, so it never
// moves, is no work for the garbage collector, and costs only the pages that are written.
type memory struct {
	mapping []byte
	size    int
	// mayGrow is asked before the size rises.
	mayGrow func(size, more int) bool
	// allocated says that the module has a memory at all.
	allocated bool
	// rewinding makes the next Reallocate keep the size instead of raising it.
	rewinding bool
	// copyOnWrite says that a page which the kernel does not report as written still equals the image.
	copyOnWrite bool
	// smallPages says that the kernel has agreed to give all of the mapping no huge page.
	smallPages bool
	// resident is how many bytes were the memory's own when it was last restored.
	resident int
	// reach is the largest size that it has had. Pages past its size stay its own, and can be written with no fault.
	reach int
	own   ownPages
}

func newMemory() (*memory, error) {
	mapping, err := unix.Mmap(-1, 0, executor.MaxMemoryBytes, unix.PROT_READ|unix.PROT_WRITE,
		unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("reserving a guest's memory: %w", err)
	}
	return &memory{mapping: mapping, smallPages: useSmallPages(mapping)}, nil
}

// Reallocate is how wazero grows the memory.
func (m *memory) Reallocate(size uint64) []byte {
	m.allocated = true
	if !m.rewinding {
		if !m.mayGrow(int(size), int(size)-m.size) {
			return nil
		}
		m.size = int(size)
	}
	return m.mapping[:m.size:m.size]
}

// Free does nothing: wazero does not always call it, so the instance calls unmap.
func (*memory) Free() {}

func (m *memory) unmap() {
	_ = unix.Munmap(m.mapping) // It fails only for what was never mapped.
}

// ownPages is what the kernel last said of a memory's pages.
type ownPages struct {
	ranges [][2]int
	// faults is how many page faults the process had had before it was asked, or 0.
	faults  int64
	pageMap []byte
}

// image is the content of a memory at one moment.
type image struct {
	content []byte
	// file holds the content where memories can map it copy-on-write; elsewhere it is nil.
	file *os.File
	// holes is how many bytes of the file take no memory until they are touched.
	holes int
}

// load gives a memory the content of an image, whatever it held before. It must be no larger than the image.
func (m *memory) load(img *image, pages *pageTable) error {
	m.size = len(img.content)
	if img.file == nil {
		m.restore(img, pages)
		return nil
	}
	m.copyOnWrite, m.resident, m.own.faults = pages != nil, 0, 0
	err := img.mapOver(m.mapping)
	m.smallPages = useSmallPages(m.mapping) // The new mapping has none of the old one's settings.
	return err
}

// restore undoes all writes and growth since load. The pages that were written stay the memory's own, because
// the next run is likely to write the same ones, and copying a page costs far less than a fault.
func (m *memory) restore(img *image, pages *pageTable) {
	resident := 0
	tracked := m.copyOnWrite && pages.eachWritten(m, func(from, to int) {
		resident += to - from
		if to = min(to, m.size); from < to { // What lies past the size has not been written since it was last cleared.
			clear(m.mapping[from+copy(m.mapping[from:to], img.from(from)) : to])
		}
	})
	if !tracked {
		resident = m.size
		m.restoreByComparing(img)
	}
	m.resident, m.size = max(m.resident, resident), len(img.content)
}

func (m *memory) restoreByComparing(img *image) {
	var zeros [4096]byte
	for at := 0; at < m.size; at += len(zeros) {
		page, want := m.mapping[at:at+len(zeros)], zeros[:]
		if at < len(img.content) {
			want = img.content[at : at+len(zeros)]
		}
		if !bytes.Equal(page, want) {
			copy(page, want)
		}
	}
}

// written returns how many bytes are the memory's own, and not shared with its image or untouched.
func (m *memory) written(pages *pageTable) int {
	total := 0
	if m.copyOnWrite && pages.eachWritten(m, func(from, to int) { total += to - from }) {
		return max(total, m.resident)
	}
	return max(m.size, m.resident)
}

func (img *image) from(offset int) []byte { return img.content[min(offset, len(img.content)):] }

func (img *image) close() {
	if img.file != nil {
		_ = unix.Munmap(img.content)
		_ = img.file.Close()
	}
}
