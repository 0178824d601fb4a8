package tree

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// Checkpoint is a signed head of the tree, in the format of c2sp.org/tlog-checkpoint: a note whose text is
// the key's name, the number of events and the root in base64, a line each.
type Checkpoint struct {
	tlog.Tree
	Note string
}

// Key checks one log's signatures. The zero Key checks none, and reads a note as it stands.
type Key struct {
	verifier note.Verifier
	text     string
}

// String returns what ParseKey reads, or "" for the zero Key.
func (k Key) String() string { return k.text }

// ParseKey reads a verifier key.
func ParseKey(text string) (Key, error) {
	text = strings.Trim(text, "\ufeff \t\r\n")
	verifier, err := note.NewVerifier(text)
	if err != nil {
		return Key{}, fmt.Errorf("%.40q is not a verifier key: give the whole line that `hookwell audit key` prints", text)
	}
	return Key{verifier, text}, nil
}

// Open returns the text of a note that the key has signed.
func (k Key) Open(signed string) (string, error) {
	var known note.Verifiers
	if k.verifier != nil {
		known = note.VerifierList(k.verifier)
	}
	opened, err := note.Open([]byte(signed), known)
	if other, is := errors.AsType[*note.UnverifiedNoteError](err); is {
		if k.verifier == nil {
			return other.Note.Text, nil
		}
		signature := other.Note.UnverifiedSigs[0]
		return "", fmt.Errorf("is signed by the key %.60s+%08x, and not by the given key %s+%08x", signature.Name, signature.Hash, k.verifier.Name(), k.verifier.KeyHash())
	}
	if _, is := errors.AsType[*note.InvalidSignatureError](err); is {
		return "", errors.New("does not match its signature")
	}
	if err != nil {
		return "", errors.New("is not a signed note")
	}
	return opened.Text, nil
}

// OpenCheckpoint reads a checkpoint that the key has signed.
func (k Key) OpenCheckpoint(signed string) (Checkpoint, error) {
	text, err := k.Open(signed)
	if err != nil {
		return Checkpoint{}, fmt.Errorf("the checkpoint %w", err)
	}
	if lines := strings.Split(text, "\n"); len(lines) == 4 && (k.verifier == nil || lines[0] == k.verifier.Name()) {
		size, sizeErr := strconv.ParseUint(lines[1], 10, 62)
		if root, err := tlog.ParseHash(lines[2]); err == nil && sizeErr == nil {
			return Checkpoint{tlog.Tree{N: int64(size), Hash: root}, signed}, nil
		}
	}
	return Checkpoint{}, errors.New("the checkpoint is a signed note of another kind")
}
