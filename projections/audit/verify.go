package audit

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookwell/hookwell/eventstore/tree"
)

// maxLineBytes is well above the largest event, which is a package with the largest manifest.
const maxLineBytes = 32 << 20

// LineError names the first line of an export that is at fault, counting from 1.
type LineError struct {
	Line  uint64
	Cause string
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// Verified describes an export that is whole.
type Verified struct {
	// From is the position of its first event. The last is the checkpoint's size.
	From       uint64
	Checkpoint tree.Checkpoint
}

// Verify checks an export, and that its log begins with the log of each earlier checkpoint. Its memory does
// not grow with the export.
func Verify(export io.Reader, key tree.Key, earlier ...tree.Checkpoint) (Verified, error) {
	v := verifier{key: key, earlier: earlier}
	return v.read(export, func([]byte) error { return nil })
}

type verifier struct {
	key     tree.Key
	earlier []tree.Checkpoint
	// line is the number of the line being read, and block the lines since the last seal.
	line  uint64
	block []blockLine
	// from and size are 0, and the frontier is empty, until the first seal.
	from, size uint64
	// partFrom is where the export being read starts, since one may be followed by another that goes on from it.
	// It is 0 until that export's first seal, and size is that export's.
	partFrom   uint64
	frontier   tree.Frontier
	checkpoint *tree.Checkpoint
	// rewritten is reported last, since a file that has merely been damaged proves nothing against its operator.
	rewritten error
}

type blockLine struct {
	leaf tlog.Hash
	// position is 0 if the line does not look like an event.
	position uint64
}

// read lends visit each line that is not a seal, before that line has been verified.
func (v *verifier) read(export io.Reader, visit func(line []byte) error) (Verified, error) {
	text, err := PlainText(export)
	if err != nil {
		return Verified{}, err
	}
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, bufferSize), maxLineBytes)
	lines.Split(wholeLines)
	for v.line = 1; lines.Scan(); v.line++ {
		line := lines.Bytes()
		if v.checkpoint != nil && positionOf(line) == v.size+1 {
			v.checkpoint, v.partFrom = nil, 0
		}
		switch {
		case v.checkpoint != nil:
			return Verified{}, &LineError{v.line, "nothing may follow the checkpoint but an export that goes on from it, not even an empty line"}
		case bytes.HasPrefix(line, sealStart):
			if err := v.closeBlock(line); err != nil {
				return Verified{}, err
			}
		case len(v.block) == 2*blockSize:
			return Verified{}, v.unsealed("a seal is missing")
		default:
			v.block = append(v.block, blockLine{tlog.RecordHash(line), positionOf(line)})
			if err := visit(line); err != nil {
				return Verified{}, err
			}
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return Verified{}, v.unsealed(fmt.Sprintf("the line is over %d MiB, so it is no event", maxLineBytes>>20))
	case errors.Is(err, errNoLineFeed):
		return Verified{}, v.unsealed("the line has no line feed at its end: the export has been cut short")
	case err != nil:
		return Verified{}, err
	case v.checkpoint == nil:
		return Verified{}, v.unsealed("the export ends here, without its checkpoint: it has been cut short")
	}
	return Verified{v.from, *v.checkpoint}, v.checkReach()
}

// PlainText drops a byte order mark, and names the encodings that an export may have been saved in by mistake.
func PlainText(r io.Reader) (*bufio.Reader, error) {
	text := bufio.NewReader(r)
	start, err := text.Peek(3)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case string(start) == "\ufeff":
		_, _ = text.Discard(3) // they have been peeked at
	case bytes.HasPrefix(start, []byte{0xff, 0xfe}), bytes.HasPrefix(start, []byte{0xfe, 0xff}):
		return nil, errors.New("the file is in UTF-16: save it as UTF-8")
	case bytes.HasPrefix(start, []byte{0x1f, 0x8b}):
		return nil, errors.New("the file is compressed with gzip: unpack it first, or pipe `gunzip -c` to - in its place")
	}
	return text, nil
}

var errNoLineFeed = errors.New("no line feed")

// wholeLines is bufio.ScanLines, which drops a carriage return, but for refusing a last line that is not ended.
func wholeLines(data []byte, atEOF bool) (int, []byte, error) {
	if atEOF && len(data) > 0 && bytes.IndexByte(data, '\n') < 0 {
		return 0, nil, errNoLineFeed
	}
	return bufio.ScanLines(data, atEOF)
}

func positionOf(line []byte) uint64 {
	rest, found := bytes.CutPrefix(line, []byte(`{"position":`))
	digits, _, _ := bytes.Cut(rest[:min(len(rest), 21)], []byte(","))
	position, err := strconv.ParseUint(string(digits), 10, 64)
	if !found || err != nil || !bytes.HasSuffix(line, []byte("}}")) {
		return 0
	}
	return position
}

// closeBlock checks the block against its seal, and adds it to the tree.
func (v *verifier) closeBlock(line []byte) error {
	s, parsed, err := openSealLine(line, v.key)
	if err != nil {
		return v.unsealed(err.Error())
	}
	if v.from == 0 {
		var whole bool
		v.from = s.from
		if v.frontier, whole = tree.ParseFrontier(s.from-1, s.before); !whole {
			return v.unsealed("the seal is out of its place")
		}
		v.compareEarlier()
	}
	if v.partFrom == 0 {
		v.partFrom, v.size = v.frontier.Size+1, s.size
	}
	if s.from != v.partFrom || s.size != v.size {
		return v.unsealed("the seal is of another export")
	}
	if s.first != v.frontier.Size+1 {
		return v.unsealed("the seal is out of its place")
	}
	if err := v.compareBlock(s); err != nil {
		return err
	}
	for _, event := range v.block {
		v.frontier.Append(event.leaf, nil)
		v.compareEarlier()
	}
	if v.block = v.block[:0]; s.last < s.size {
		return nil
	}
	checkpoint, err := v.key.OpenCheckpoint(parsed.Checkpoint)
	if err != nil {
		return &LineError{v.line, err.Error()}
	}
	if checkpoint.Tree != v.frontier.Root() {
		return &LineError{v.line, "the events do not add up to this checkpoint"}
	}
	v.checkpoint = &checkpoint
	return nil
}

func (v *verifier) compareBlock(s seal) error {
	start, want := v.line-uint64(len(v.block)), s.first
	for i, event := range v.block {
		line := start + uint64(i)
		switch {
		case want > s.last:
			return &LineError{line, fmt.Sprintf("the line has been added: a seal should follow event %d", s.last)}
		case event.position != want:
			return misplaced(line, event.position, want)
		case !bytes.HasPrefix(s.prints[i*tree.PrintSize:], event.leaf[:tree.PrintSize]):
			return &LineError{line, fmt.Sprintf("event %d has been changed", want)}
		}
		want++
	}
	if want <= s.last {
		return &LineError{v.line, fmt.Sprintf("event %d should be here: it has been removed or moved", want)}
	}
	return nil
}

func misplaced(line, found, want uint64) error {
	if found == 0 {
		return &LineError{line, fmt.Sprintf("event %d should be here, and the line is not an event as Hookwell writes one", want)}
	}
	return &LineError{line, fmt.Sprintf("event %d should be here, and not event %d: a line has been removed, added, moved or changed", want, found)}
}

// unsealed reports a fault of the line being read, unless the block before it, which no seal vouches for,
// is plainly at fault earlier.
func (v *verifier) unsealed(cause string) error {
	start, want := v.line-uint64(len(v.block)), v.frontier.Size+1
	if v.from == 0 && len(v.block) > 0 {
		want = max(v.block[0].position, 1)
	}
	for i, event := range v.block {
		line := start + uint64(i)
		switch {
		case i == blockSize:
			return &LineError{line, "a seal should be here: it has been removed, moved or changed"}
		case event.position == 0 && (line > 1 && line == v.line-1):
			return &LineError{line, "the line is neither an event nor a seal"}
		case event.position != want:
			return misplaced(line, event.position, want)
		}
		want++
	}
	return &LineError{v.line, cause}
}

func (v *verifier) compareEarlier() {
	for _, old := range v.earlier {
		if uint64(old.N) == v.frontier.Size && old.Tree != v.frontier.Root() && v.rewritten == nil {
			v.rewritten = fmt.Errorf("history has been rewritten: the export is signed, but its first %d events are not those of the earlier checkpoint", old.N)
		}
	}
}

// checkReach returns what the earlier checkpoints showed, and refuses one that the export cannot speak of.
func (v *verifier) checkReach() error {
	if v.rewritten != nil {
		return v.rewritten
	}
	for _, old := range v.earlier {
		switch size := uint64(old.N); {
		case size > v.size:
			return fmt.Errorf("the export ends at event %d, and the earlier checkpoint has %d: the log has been cut back, or the export is the older of the two", v.size, size)
		case size < v.from-1:
			return fmt.Errorf("the export starts at event %d, too late to be compared with a checkpoint of %d events: get one made with `hookwell audit export --from %d`", v.from, size, size+1)
		}
	}
	return nil
}
