package engine

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
)

// recordingVersion is a recording's first byte. The rest is the CBOR of a recording.
const recordingVersion = 1

// MaxRecordingBytes bounds Outcome.Recording. A run that takes more from outside goes on, and cannot be replayed.
const MaxRecordingBytes = 16 << 20

const (
	// eventOverheadBytes is at least what the encoding adds to the content of an event, or of the whole.
	eventOverheadBytes = 256
	maxEvents          = MaxRecordingBytes / eventOverheadBytes
)

// recording is all that a run took from outside. Clock readings and replies are kept apart, and replies are
// found by their request, so that changed code can run on it as long as it asks for the same things.
type recording struct {
	_          struct{} `cbor:",toarray"`
	Start, Run origin
	// Clock holds, as varints, how far each reading was past the one before.
	Clock  []byte
	Events []event
	// TimedOutAt is when the run was cut short by its deadline, if it was.
	TimedOutAt time.Duration
	Incomplete bool
}

// event is a reply, and how many waits for a reply ended without one since the event before.
type event struct {
	_       struct{} `cbor:",toarray"`
	Misses  uint64
	ID      uint32
	Request digest
	Error   []byte
	Meta    []byte
	Body    []byte
}

type digest [sha256.Size]byte

func digestOf(request executor.Call) (sum digest) {
	h := sha256.New()
	_, _ = fmt.Fprintf(h, "%q %d ", request.Op, len(request.Args))
	h.Write(request.Args)
	h.Write(request.Body)
	h.Sum(sum[:0])
	return sum
}

// recorder writes a recording. A nil one does nothing.
type recorder struct {
	recording
	lastClock time.Duration
	misses    uint64
	size      int
}

func (rec *recorder) fits(n int) bool {
	if rec.size+n > MaxRecordingBytes-eventOverheadBytes {
		rec.recording = recording{Incomplete: true}
	}
	if !rec.Incomplete {
		rec.size += n
	}
	return !rec.Incomplete
}

func (rec *recorder) clock(reading time.Duration) {
	if rec == nil || rec.Incomplete {
		return
	}
	before := len(rec.Clock)
	rec.Clock = binary.AppendUvarint(rec.Clock, uint64(reading-rec.lastClock))
	rec.lastClock = reading
	rec.fits(len(rec.Clock) - before)
}

// wait notes how a wait for a reply ended: with c, or with nil for the timer.
func (rec *recorder) wait(c *call) {
	switch {
	case rec == nil:
	case c == nil:
		rec.misses++
	case rec.fits(eventOverheadBytes + c.replySize):
		rec.Events = append(rec.Events, event{
			Misses: rec.misses, ID: c.id, Request: c.digest,
			Error: []byte(c.reply.Error), Meta: c.reply.Meta, Body: c.reply.Body,
		})
		rec.misses = 0
	}
}

func (rec *recorder) encode(outcome executor.Outcome, endedAt time.Duration) []byte {
	if outcome.Failure == domain.FailureTimeout {
		rec.TimedOutAt = endedAt
	}
	encoded, err := cbor.Marshal(&rec.recording)
	if err != nil {
		panic(err) // Every field is of a type that CBOR has.
	}
	return append([]byte{recordingVersion}, encoded...)
}

// replayer uses up a recording.
type replayer struct {
	recording
	lastClock time.Duration
}

func newReplayer(encoded []byte) (*replayer, *Fault) {
	if encoded[0] != recordingVersion {
		return nil, faultf(domain.FailureDiverged, "the recording is of version %d, and this Hookwell reads version %d", encoded[0], recordingVersion)
	}
	var rep replayer
	if len(encoded) > MaxRecordingBytes || cbor.Unmarshal(encoded[1:], &rep.recording) != nil || len(rep.Events) > maxEvents {
		return nil, faultf(domain.FailureDiverged, "the recording is damaged")
	}
	if rep.Incomplete {
		return nil, faultf(domain.FailureDiverged, "the run took more from outside than the %d MiB that a recording holds", MaxRecordingBytes>>20)
	}
	return &rep, nil
}

// clock returns the reading that follows now. Past the end of the recording, the clock is simulated.
func (rep *replayer) clock(now time.Duration) time.Duration {
	step, n := binary.Uvarint(rep.Clock)
	if n <= 0 {
		return now + simulatedTick
	}
	rep.Clock = rep.Clock[n:]
	rep.lastClock += time.Duration(step)
	return max(now, rep.lastClock)
}

// outlasts gives a timeout for a wait that the recorded run did not live to see end. A replay does not really wait.
func (rep *replayer) outlasts(until time.Duration) *Fault {
	if rep.TimedOutAt == 0 || until < rep.TimedOutAt {
		return nil
	}
	return faultf(domain.FailureTimeout, "the recorded run timed out while it waited here")
}

// wait returns the pending call that was answered next, with its reply, or nil if the timer came first.
func (rep *replayer) wait(pending []*call, replies bool, timer time.Duration, hasTimer bool) (*call, *Fault) {
	if !replies {
		return nil, rep.outlasts(timer)
	}
	if hasTimer && len(rep.Events) > 0 && rep.Events[0].Misses > 0 {
		rep.Events[0].Misses--
		return nil, nil
	}
	byRequest := make(map[digest][]*call, len(pending))
	for _, c := range pending {
		byRequest[c.digest] = append(byRequest[c.digest], c)
	}
	for i, e := range rep.Events {
		alike := byRequest[e.Request]
		if len(alike) == 0 {
			continue
		}
		c := alike[max(0, slices.IndexFunc(alike, func(c *call) bool { return c.id == e.ID }))]
		c.reply = executor.Reply{Error: string(e.Error), Meta: e.Meta, Body: e.Body}
		copy(rep.Events[1:], rep.Events[:i])
		rep.Events = rep.Events[1:]
		return c, nil
	}
	if fault := rep.outlasts(timer); fault != nil || hasTimer {
		return nil, fault
	}
	request := pending[0].request
	return nil, faultf(domain.FailureDiverged, "the recorded run got no answer to this call: %s %.200s", request.Op, request.Args)
}
