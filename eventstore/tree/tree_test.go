package tree_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/kv"
	"github.com/hookwell/hookwell/eventstore/tree"
)

func open(t testing.TB, dir string) *eventstore.Store {
	store, err := eventstore.Open(eventstore.Options{Dir: dir})
	testkit.OK(t, err)
	return store
}

// grow appends events, and projects them in one run.
func grow(t testing.TB, store *eventstore.Store, count int) (events []*domain.Event) {
	testkit.OK(t, store.Submit(func(tx *eventstore.Tx) error {
		for i := range count {
			events = append(events, tx.Append("acc", "", &domain.SecretSet{Name: fmt.Sprint("name-", i)}))
		}
		return nil
	}))
	testkit.OK(t, store.Project(tree.New(store), events))
	return events
}

func TestTheTreeIsTlogsHoweverTheLogIsCut(t *testing.T) {
	store, random := open(t, t.TempDir()), rand.New(rand.NewPCG(1, 2))
	defer store.Close()
	var stored []tlog.Hash
	reference := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, index := range indexes {
			hashes = append(hashes, stored[index])
		}
		return hashes, nil
	})
	signer := tree.NewSigner(store)
	for _, count := range []int{1, 1, 253, 1, 1, 255, 512, 700, 3, 2400} {
		for _, e := range grow(t, store, count) {
			hashes, err := tlog.StoredHashes(int64(e.Position-1), e.Line, reference)
			testkit.OK(t, err)
			stored = append(stored, hashes...)
		}
		checkpoint, err := signer.Checkpoint()
		testkit.OK(t, err)
		if want, _ := tlog.TreeHash(int64(store.Log.Durable()), reference); checkpoint.Hash != want {
			t.Fatalf("the root of %d events is %v, and not %v", checkpoint.N, checkpoint.Hash, want)
		}
		for range 10 {
			n := random.Int64N(checkpoint.N)
			proof, err := tlog.ProveRecord(checkpoint.N, n, signer)
			testkit.OK(t, err)
			testkit.OK(t, tlog.CheckRecord(proof, checkpoint.N, checkpoint.Hash, n, stored[tlog.StoredHashIndex(0, n)]))
			frontier, err := signer.FrontierAt(uint64(n + 1))
			testkit.OK(t, err)
			if want, _ := tlog.TreeHash(n+1, reference); frontier.Root().Hash != want {
				t.Fatalf("the frontier at %d has another root", n+1)
			}
		}
	}
}

func TestAForkIsNeverSigned(t *testing.T) {
	eventRow := func(position uint64) kv.Key { return kv.Key{'e'}.Number(position) }
	for name, rewrite := range map[string]func(*eventstore.Tx, []*domain.Event){
		"edited": func(tx *eventstore.Tx, events []*domain.Event) {
			tx.Rows().Set(eventRow(7), bytes.Replace(events[6].Line, []byte("name-"), []byte("evil-"), 1))
		},
		"cut back": func(tx *eventstore.Tx, _ []*domain.Event) { tx.Rows().DeleteRange(eventRow(290), eventRow(301)) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			store := open(t, dir)
			events := grow(t, store, 300)
			first := tree.NewSigner(store)
			_, err := first.Checkpoint()
			testkit.OK(t, err)
			testkit.OK(t, store.Submit(func(tx *eventstore.Tx) error {
				rewrite(tx, events)
				return nil
			}))
			testkit.OK(t, store.DropProjection(tree.New(store)))
			testkit.OK(t, store.Close())
			testkit.OK(t, os.Remove(filepath.Join(dir, "POSITION"))) // as a forger would

			store = open(t, dir)
			defer store.Close()
			signer := tree.NewSigner(store)
			if signer.VerifierKey != first.VerifierKey {
				t.Errorf("the key was %s, and is %s after a restart", first.VerifierKey, signer.VerifierKey)
			}
			events, err = store.Log.Events(1, 1000)
			testkit.OK(t, err)
			testkit.OK(t, store.Project(signer, events))
			for range 2 {
				if checkpoint, err := signer.Checkpoint(); err == nil || checkpoint.Note != "" || !strings.Contains(err.Error(), "300 events that were last signed") {
					t.Fatalf("at %d events: %q, %v", store.Log.Durable(), checkpoint.Note, err)
				}
				grow(t, store, 50)
			}
		})
	}
}

func TestASealIsNoCheckpoint(t *testing.T) {
	store := open(t, t.TempDir())
	defer store.Close()
	signer := tree.NewSigner(store)
	key, err := tree.ParseKey("\ufeff" + signer.VerifierKey + "\r\n")
	testkit.OK(t, err)
	other, err := signer.Sign("hookwell seal\n1\n" + tlog.Hash{}.String() + "\n")
	testkit.OK(t, err)
	if _, err := key.OpenCheckpoint(other); err == nil {
		t.Error("a note with another first line passed for a checkpoint")
	}
}
