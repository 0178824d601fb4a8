package fleet

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
)

// pipes returns two ends. What near sends passes through meddle, which returns what far receives.
func pipes(t *testing.T, meddle func(packet []byte) [][]byte) (near, far *pipe) {
	keys := newWelcome(0)
	near = newPipe(func(packet []byte) error {
		for _, received := range meddle(slices.Clone(packet)) {
			far.receive(slices.Clone(received))
		}
		return nil
	}, 4096, keys.Up, keys.Down)
	far = newPipe(func(packet []byte) error { near.receive(slices.Clone(packet)); return nil }, 4096, keys.Down, keys.Up)
	t.Cleanup(func() { near.abort(io.EOF); far.abort(io.EOF) })
	return near, far
}

func TestPipeIgnoresWhatIsForgedOrRepeated(t *testing.T) {
	var near *pipe
	near, far := pipes(t, func(packet []byte) [][]byte {
		if len(packet) > 4096 {
			t.Errorf("a packet of %d bytes", len(packet))
		}
		renumbered, altered := slices.Clone(packet), slices.Clone(packet)
		renumbered[numberBytes-1]++
		altered[len(altered)/2]++
		near.receive(slices.Clone(packet)) // sent back
		return [][]byte{nil, renumbered, altered, packet[:len(packet)-1], packet, packet}
	})
	sent := make([]byte, 2*window)
	rand.Read(sent)
	go func() { _, _ = near.Write(sent) }()
	got := make([]byte, len(sent))
	if _, err := io.ReadFull(far, got); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("the bytes differ: %v", err)
	}
}

func TestPipeEndsWhenAPacketIsLost(t *testing.T) {
	count := 0
	near, far := pipes(t, func(packet []byte) [][]byte {
		if count++; count == 2 {
			return nil
		}
		return [][]byte{packet}
	})
	_, err := near.Write(make([]byte, 10_000))
	testkit.OK(t, err)
	if _, err := io.ReadAll(far); !errors.Is(err, errPacketLost) {
		t.Errorf("got %v", err)
	}
}

func TestPipeWaitsForItsReaderUntilItIsSilentTooLong(t *testing.T) {
	var sent atomic.Int64
	near, far := pipes(t, func(packet []byte) [][]byte {
		sent.Add(int64(len(packet) - packetOverhead))
		return [][]byte{packet}
	})
	go near.keepAlive(500*time.Millisecond, func() error { return nil })
	if n, err := near.Write(make([]byte, 2*window)); !errors.Is(err, errSilent) || n > window || sent.Load() > window+maxReasonBytes {
		t.Errorf("wrote %d bytes and sent %d, then %v", n, sent.Load(), err)
	}
	<-far.ctx.Done()
	if cause := context.Cause(far.ctx); !errors.Is(cause, farewell(errSilent.Error())) {
		t.Errorf("the other end was told %v", cause)
	}
}
