package meter

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// maxDataGap is the most zeros that are written out to join two data segments.
const maxDataGap = 128

const (
	dataActive = iota
	dataPassive
	dataActiveWithMemory
)

type dataSegment struct {
	offset  []byte // a constant expression
	address int
	content []byte
}

func (s dataSegment) end() int { return s.address + len(s.content) }

// dataSection joins segments that lie close together. Go's linker splits its data at every few zeros, into tens
// of thousands of segments, and wazero spends time and memory on each of them in every instance.
func (w *rewriter) dataSection(r *reader) []byte {
	whole := r.data
	// Code may refer to segments by number only if there is a count section.
	joinable := w.sections[sectionDataCount] == nil
	segments := make([]dataSegment, r.count("data segments", maxSegments))
	for i := range segments {
		s := &segments[i]
		switch r.u32() {
		case dataActiveWithMemory:
			r.index("memory", 1)
			fallthrough
		case dataActive:
			s.offset = w.constant(nil, r)
		case dataPassive:
		default:
			r.fail("it has a data segment of an unknown kind")
		}
		s.address, s.content = addressOf(s.offset), r.part().data
		joinable = joinable && s.address >= 0
	}
	if joinable {
		if joined, ok := join(segments); ok {
			w.Slots += int(joined.count)
			return joined.encode()
		}
	}
	w.Slots += len(segments)
	return whole
}

// join fails if segments overlap, since their order then matters.
func join(segments []dataSegment) (joined list, ok bool) {
	slices.SortFunc(segments, func(a, b dataSegment) int { return cmp.Compare(a.address, b.address) })
	for len(segments) > 0 {
		run := segments[0]
		run.content = slices.Clone(run.content)
		for segments = segments[1:]; len(segments) > 0 && segments[0].address-run.end() <= maxDataGap; segments = segments[1:] {
			gap := segments[0].address - run.end()
			if gap < 0 {
				return joined, false
			}
			run.content = append(append(run.content, make([]byte, gap)...), segments[0].content...)
		}
		joined.add(appendSized(append([]byte{dataActive}, run.offset...), run.content))
	}
	return joined, true
}

// addressOf reads a constant expression. It returns -1 unless that is an i32 and not negative.
func addressOf(expression []byte) int {
	if len(expression) < 3 || expression[0] != opI32Const {
		return -1
	}
	value, n := binary.Uvarint(expression[1:])
	if n <= 0 || expression[n]&0x40 != 0 || value >= 1<<31 {
		return -1
	}
	return int(value)
}
