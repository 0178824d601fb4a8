package audit

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/hookwell/hookwell/eventstore/tree"
)

// blockSize is how many events of an export come before each seal. The last block may be shorter.
const blockSize = 1024

// The types of an export's lines that are not events.
const (
	typeSeal       = "Seal"
	typeCheckpoint = "Checkpoint"
)

// sealStart begins the lines that are not events. An event's begins with its position.
var sealStart = []byte(`{"type":`)

// sealLine follows a block of events. The last has the checkpoint too.
type sealLine struct {
	Type       string `json:"type"`
	Seal       string `json:"seal"`
	Checkpoint string `json:"checkpoint,omitempty"`
}

// seal is the signed table of contents of one block. A root can only say that something differs: the seal
// says which line. It also says where the export starts and ends, so that neither end can be cut off.
type seal struct {
	// from and size are the export's first and last positions, and first and last the block's.
	from, size, first, last uint64
	prints                  []byte
	// before is, in the first seal, the tree's frontier before the export.
	before []byte
}

const sealHead = "hookwell seal\nexport %d %d\nevents %d %d\n"

func (s seal) text() string {
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf(sealHead+"prints %s\nbefore %s\n", s.from, s.size, s.first, s.last, encode(s.prints), encode(s.before))
}

func parseSeal(text string) (s seal, ok bool) {
	lines := strings.Split(text, "\n")
	if _, err := fmt.Sscanf(text, sealHead, &s.from, &s.size, &s.first, &s.last); err != nil || len(lines) != 6 {
		return s, false
	}
	// What does not decode does not encode to the same text either.
	s.prints, _ = base64.StdEncoding.DecodeString(strings.TrimPrefix(lines[3], "prints "))
	s.before, _ = base64.StdEncoding.DecodeString(strings.TrimPrefix(lines[4], "before "))
	inOrder := 1 <= s.from && s.from <= s.first && s.first-1 <= s.last && s.last == min(s.size, s.first-1+blockSize)
	return s, s.text() == text && inOrder && uint64(len(s.prints)) == (s.last+1-s.first)*tree.PrintSize
}

// openSealLine accepts only the very bytes that an export has, so that no edit of the line passes.
func openSealLine(line []byte, key tree.Key) (seal, sealLine, error) {
	var parsed sealLine
	if err := json.Unmarshal(line, &parsed); err != nil {
		return seal{}, parsed, errors.New("the line is neither an event nor a seal")
	}
	text, err := key.Open(parsed.Seal)
	if err != nil {
		return seal{}, parsed, fmt.Errorf("the seal %w", err)
	}
	s, ok := parseSeal(text)
	want := sealLine{Type: typeSeal, Seal: parsed.Seal}
	if s.last == s.size {
		want.Type, want.Checkpoint = typeCheckpoint, parsed.Checkpoint
		ok = ok && signedOnce(parsed.Checkpoint)
	}
	if exact, _ := json.Marshal(want); !ok || !signedOnce(parsed.Seal) || !bytes.Equal(exact, line) {
		return seal{}, parsed, errors.New("the seal has been changed")
	}
	return s, parsed, nil
}

// signedOnce refuses what note.Open lets pass: more signatures, and spare bits in one's base64.
func signedOnce(signed string) bool {
	_, signatures, _ := strings.Cut(signed, "\n\n")
	_, err := base64.StdEncoding.Strict().DecodeString(signatures[strings.LastIndexByte(signatures, ' ')+1:])
	return err == nil && strings.Count(signatures, "\n") == 1
}
