package meter_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/guest/meter"
)

// moduleLikeGos makes a module with a function of Go's shape, which has a segment for each pair of bytes. A segment
// mixes its number into a digest at address 0, and goes where the first byte or the second says, as the digest decides.
// The function returns after so many segments, or never if that is 0.
func moduleLikeGos(jumps []byte, steps byte) []byte {
	const get, set, i32, i64 = 0x20, 0x21, 0x41, 0x42
	count := len(jumps) / 2
	code := slices.Concat([]byte{2, 1, 0x7f, 2, 0x7e, 0x23, 0, set, 1, 0x03, 0x40}, bytes.Repeat([]byte{0x02, 0x40}, count),
		[]byte{get, 0, 0x0e, byte(count - 1)})
	for i := range count {
		code = append(code, byte(i))
	}
	for i := range count {
		loop := byte(count - 1 - i)
		to := func(b byte) byte { return 1 + b%byte(count-1) }
		code = append(code, 0x0b, get, 2, i64, byte(i), 0x7c, i64, 37, 0x7e, set, 2, i64, 0, 0xa7, get, 2, 0x37, 3, 0)
		if i == count-1 {
			code = append(code, get, 1, i32, 8, 0x6a, 0x22, 1, 0x24, 0, i32, 0, 0x0f)
			break
		}
		if steps > 0 {
			code = append(code, get, 3, i64, 1, 0x7c, 0x22, 3, i64, steps, 0x51, 0x04, 0x40, i32, byte(count-1), set, 0, 0x0c, loop+1, 0x0b)
		}
		code = append(code, get, 2, i64, 7, 0x82, i64, 3, 0x54, 0x04, 0x40, i32, to(jumps[2*i]), set, 0, 0x0c, loop+1, 0x0b,
			i32, to(jumps[2*i+1]), set, 0, 0x0c, loop)
	}
	work := []byte{0, i32, 0x80, 8, 0x24, 0, i32, 0, 0x10, 1, 0x1a, 0x0b}
	globals := slices.Concat([]byte{8, 0x7f, 1, i32, 0, 0x0b}, bytes.Repeat([]byte{0x7e, 1, i64, 0, 0x0b}, 6), []byte{0x7f, 1, i32, 0, 0x0b})
	return slices.Concat([]byte("\x00asm\x01\x00\x00\x00"),
		[]byte{1}, sized(2, 0x60, 0, 0, 0x60, 1, 0x7f, 1, 0x7f), []byte{3}, sized(2, 0, 1), []byte{5}, sized(1, 0, 1),
		[]byte{6}, sized(globals...), []byte{7}, sized([]byte("\x02\x04work\x00\x00\x06memory\x02\x00")...),
		[]byte{10}, sized(slices.Concat([]byte{2}, sized(work...), sized(append(code, 0x0b, 0x00, 0x0b)...))...))
}

// FuzzGoJumps checks that, however a function jumps, direct branches take it the same way and no loop goes unmetered.
func FuzzGoJumps(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		jumps := make([]byte, 4+random.IntN(120))
		for i := range jumps {
			jumps[i] = byte(max(0, i/2-6+random.IntN(12)))
		}
		f.Add(jumps, byte(random.IntN(8)*9))
	}
	f.Fuzz(func(t *testing.T, jumps []byte, steps byte) {
		if len(jumps) >= 4 && len(jumps) < 128 {
			checkAnyModule(t, moduleLikeGos(jumps, steps%64))
		}
	})
}

func TestALoopOfGosStillPaysOnEachPass(t *testing.T) {
	// Segments 1 and 2 go to each other for ever, and either can be the first.
	module := moduleLikeGos([]byte{0, 1, 1, 1, 0, 0, 0, 0}, 0)
	rewritten, err := meter.Rewrite(module)
	testkit.OK(t, err)
	if dispatch := []byte{0x20, 0, 0x0e, 3}; !bytes.Contains(module, dispatch) || bytes.Contains(rewritten.Binary, dispatch) {
		t.Error("the function still has its table")
	}
	metered, err := load(t, wazero.NewRuntimeConfig(), rewritten.Binary)
	testkit.OK(t, err)
	metered.limit = 3
	if _, err := metered.run(t.Context(), false); !errors.Is(err, errOutOfFuel) {
		t.Errorf("it ended with %v", err)
	}
}
