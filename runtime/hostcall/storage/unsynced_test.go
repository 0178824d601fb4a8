package storage

import (
	"fmt"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
)

type countedBatch struct{ waits int }

func (b *countedBatch) Wait() { b.waits++ }

func TestAWriteIsReadBeforeTheBackendHasItAndItsReaderWaitsForIt(t *testing.T) {
	store, _ := newStore()
	var batches [2]countedBatch
	var synced [2]func()
	for i, value := range []string{"first", "second"} {
		tx := store.Begin("p")
		testkit.OK(t, tx.Set(t.Context(), "k", []byte(value)))
		changes := tx.Changes()
		if want := []int{-1, len("first")}[i]; changes[0].Replaced != want {
			t.Errorf("write %d replaces %d bytes", i, changes[0].Replaced)
		}
		synced[i] = tx.Commit(changes, &batches[i])
	}
	synced[0]()
	reader := store.Begin("p")
	value, _, err := reader.Get(t.Context(), "k")
	if reader.AwaitDurable(); string(value) != "second" || err != nil || batches != [2]countedBatch{{0}, {1}} {
		t.Errorf("read %q, %v, and waited %v", value, err, batches)
	}
}

func TestAPromisedWriteSucceedsWhateverOthersWriteMeanwhile(t *testing.T) {
	store, memory := newStore()
	promised := store.Begin("p")
	_, _, err := promised.Get(t.Context(), "k")
	testkit.OK(t, err)
	room := promised.Promise("k", 0)

	written := 0
	for size := MaxValueBytes; size > 0; written++ {
		other := store.Begin("p")
		if other.Set(t.Context(), fmt.Sprint(written), make([]byte, size)) != nil {
			size /= 2
		}
		memory.Commit(other)
	}
	late := store.Begin("p")
	_, _, err = late.Get(t.Context(), "late")
	if testkit.OK(t, err); room == 0 || late.Promise("late", 0) != 0 {
		t.Errorf("the empty package promised %d bytes, or the full one promised some", room)
	}
	testkit.OK(t, promised.Set(t.Context(), "k", make([]byte, room-1)))
	memory.Commit(promised)
	if usage, err := store.Usage("p"); err != nil || usage.Bytes > QuotaBytes || late.space.reserved != 0 {
		t.Errorf("%+v, %v, with %d bytes reserved", usage, err, late.space.reserved)
	}
}
