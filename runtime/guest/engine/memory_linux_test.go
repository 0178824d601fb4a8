package engine

import (
	"bytes"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
)

// Most of these resets find that the process has had no fault, and go by the pages that they knew before.
func TestAResetThatDoesNotReadThePageTableMissesNoPage(t *testing.T) {
	pages := openPageTable()
	if pages == nil || !pages.countsFaults {
		t.Skip("this kernel does not tell which pages are written, or does not count faults")
	}
	defer pages.close()
	m, err := newMemory()
	testkit.OK(t, err)
	defer m.unmap()
	img := newImage(bytes.Repeat([]byte{5}, 2*wasmPageBytes))
	defer img.close()
	testkit.OK(t, m.load(img, pages))
	if !m.smallPages {
		t.Skip("this kernel cannot be told to use no huge pages")
	}
	want, spared := append(bytes.Clone(img.content), make([]byte, 2*wasmPageBytes)...), 0
	for run := range 640 {
		m.size += run % 3 * wasmPageBytes
		m.mapping[run/10*pages.pageSize%m.size] = 1
		known := m.own.faults
		if m.restore(img, pages); known == m.own.faults {
			spared++
		}
		if !bytes.Equal(m.mapping[:len(want)], want) {
			t.Fatalf("run %d left something behind", run)
		}
	}
	if spared == 0 {
		t.Error("every reset read the page table")
	}
}
