package tree

import (
	"bytes"
	"fmt"
	"sync"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// Signer signs with a store's Ed25519 key. It remembers the last checkpoint that it signed, outside every
// projection, and signs only trees that extend it. So changing the log and rebuilding the tree does not get
// the change signed. A store has one Signer.
type Signer struct {
	*Tree
	// VerifierKey is the public key, as sumdb/note reads it.
	VerifierKey string
	key         Key
	signer      note.Signer
	signing     sync.Mutex
}

// NewSigner derives the key from the store's vault.
func NewSigner(store *eventstore.Store) *Signer {
	name := fmt.Sprintf("hookwell/%x", store.Vault.DeriveKey("log name")[:8])
	// None of these can fail: the seed has the right size, and the name is well formed.
	private, public, _ := note.GenerateKey(bytes.NewReader(store.Vault.DeriveKey("log signatures")), name)
	s := &Signer{Tree: New(store), VerifierKey: public}
	s.signer, _ = note.NewSigner(private)
	s.key, _ = ParseKey(public)
	return s
}

// Sign returns a signed note. Its text must not have the form of a checkpoint.
func (s *Signer) Sign(text string) (string, error) {
	signed, err := note.Sign(&note.Note{Text: text}, s.signer)
	return string(signed), err
}

// LastSigned returns the last checkpoint that was signed of a store, or the zero one.
func LastSigned(rows kv.Rows, key Key) (Checkpoint, error) {
	signed, found, err := rows.Get(kv.SignedTable.Key())
	if !found {
		return Checkpoint{}, err
	}
	last, err := key.OpenCheckpoint(string(signed))
	if err != nil {
		return last, Tampered("of the last that was signed, %v", err)
	}
	return last, nil
}

// Checkpoint signs the tree as it is stored. The tree must have caught up since the store was opened.
func (s *Signer) Checkpoint() (Checkpoint, error) {
	s.signing.Lock()
	defer s.signing.Unlock()
	f, err := s.Frontier()
	if err != nil {
		return Checkpoint{}, err
	}
	if durable := s.store.Log.Durable(); f.Size > durable {
		return Checkpoint{}, Tampered("the log ends at event %d, and once had %d", durable, f.Size)
	}
	head := f.Root()
	last, err := LastSigned(s.store.Rows, s.key)
	if err != nil || last.Tree == head {
		return last, err
	}
	if err := s.checkExtends(head, last.Tree); err != nil {
		return Checkpoint{}, err
	}
	signed, err := s.Sign(fmt.Sprintf("%s\n%d\n%s\n", s.signer.Name(), head.N, head.Hash))
	if err != nil {
		return Checkpoint{}, err
	}
	return Checkpoint{head, signed}, s.store.Submit(func(tx *eventstore.Tx) error {
		tx.Rows().Set(kv.SignedTable.Key(), []byte(signed))
		return nil
	})
}

func (s *Signer) checkExtends(head, last tlog.Tree) error {
	if last.N == 0 {
		return nil
	}
	if head.N >= last.N {
		proof, err := tlog.ProveTree(head.N, last.N, s.Tree)
		if err != nil || tlog.CheckTree(proof, head.N, head.Hash, last.N, last.Hash) == nil {
			return err
		}
	}
	return Forked(last)
}

// Forked returns the error for a log that does not extend the last head that was signed.
func Forked(last tlog.Tree) error {
	return Tampered("the log does not begin with the %d events that were last signed: restore it from a backup", last.N)
}
