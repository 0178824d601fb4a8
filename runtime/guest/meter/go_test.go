package meter

import (
	"bytes"
	"slices"
	"testing"

	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

// goBodies returns the functions of a module that Go built.
func goBodies(t testing.TB) (bodies [][]byte) {
	for r := (&reader{guesttest.Build(t, "guests/flow")[len(header):], new(error)}); len(r.data) > 0; {
		switch id, section := r.byte(), r.part(); id {
		case sectionGlobal:
			if string(section.data) != goGlobals {
				t.Errorf("Go's modules are no longer recognised: their globals are %x", section.data)
			}
		case sectionCode:
			for range section.u32() {
				bodies = append(bodies, section.part().data)
			}
		}
	}
	return bodies
}

// A release of Go that changes the shape of its functions would still run, at half the speed.
func TestAllButGosAssemblyGetsDirectBranches(t *testing.T) {
	f, bodies, left := goFunction{staticBytes: 1 << 20}, goBodies(t), 0
	for _, body := range bodies {
		if bytes.Equal(f.straighten(body), body) {
			left++
		}
	}
	if t.Log(left, "of", len(bodies)); left > 60 || len(bodies) < 1000 {
		t.Errorf("%d of %d functions were left as they are", left, len(bodies))
	}
}

// FuzzStraighten checks that what only looks like Go's code causes no panic, and does not grow without bound.
func FuzzStraighten(f *testing.F) {
	bodies := slices.DeleteFunc(goBodies(f), func(body []byte) bool { return len(body) > 1500 })
	for i := 0; i < len(bodies); i += 20 {
		f.Add(bodies[i])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		function := goFunction{staticBytes: 1 << 20}
		if out := function.straighten(body); len(out) > 4*len(body)+512 {
			t.Errorf("%d bytes became %d", len(body), len(out))
		}
	})
}
