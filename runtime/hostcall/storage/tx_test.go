package storage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
)

func newStore() (*Store, *Memory) {
	memory := &Memory{}
	return New(memory), memory
}

func waitForQueue(t *testing.T, holder *Tx, length int) {
	locks := &holder.space.locks
	testkit.Eventually(t, "a request waits", func() bool {
		locks.mu.Lock()
		defer locks.mu.Unlock()
		return len(locks.queue) == length
	})
}

func TestAgreesWithAMap(t *testing.T) {
	random, ctx := rand.New(rand.NewPCG(1, 2)), t.Context()
	store, memory := newStore()
	committed := map[string]string{}
	word := func(least int) string { return fmt.Sprintf("%04b", random.IntN(16))[:least+random.IntN(4-least)] }
	for range 500 {
		tx, model := store.Begin("p"), maps.Clone(committed)
		for range 8 {
			key := word(1)
			want, exists := model[key]
			switch random.IntN(4) {
			case 0:
				model[key] = word(0)
				testkit.OK(t, tx.Set(ctx, key, []byte(model[key])))
			case 1:
				delete(model, key)
				if found, err := tx.Delete(ctx, key); found != exists || err != nil {
					t.Fatalf("delete %s: %v, %v", key, found, err)
				}
			case 2:
				if value, found, err := tx.Get(ctx, key); string(value) != want || found != exists || err != nil {
					t.Fatalf("get %s: %q, %v, %v", key, value, found, err)
				}
			case 3:
				prefix, after, limit := word(0), word(0), 1+random.IntN(4)
				all := slices.DeleteFunc(slices.Sorted(maps.Keys(model)), func(k string) bool { return k <= after || !strings.HasPrefix(k, prefix) })
				keys, more, err := tx.List(ctx, prefix, after, limit)
				if !slices.Equal(keys, all[:min(limit, len(all))]) || more != (len(all) > limit) || err != nil {
					t.Fatalf("list %q after %q, %d: %v, %v, %v; all: %v", prefix, after, limit, keys, more, err, all)
				}
			}
		}
		if random.IntN(4) == 0 {
			tx.Abort()
		} else {
			memory.Commit(tx)
			committed = model
		}
		live, _ := store.Usage("p")
		if loaded, _ := New(memory).Usage("p"); live != loaded || live.Keys != len(committed) {
			t.Fatalf("usage is %v, and %v when loaded", live, loaded)
		}
	}
}

// Transfers in any order of keys, and audits by listing, deadlock often. Every audit must see the whole sum.
func TestConcurrentTransfersAreSerialisable(t *testing.T) {
	const accounts, each = 6, 100
	store, memory := newStore()
	ctx, setup := t.Context(), store.Begin("p")
	for i := range accounts {
		testkit.OK(t, setup.Set(ctx, fmt.Sprint("a/", i), make([]byte, each)))
	}
	memory.Commit(setup)
	work := func(tx *Tx, from, to string, audit bool) error {
		value, _, err := tx.Get(ctx, from)
		if err != nil || len(value) == 0 {
			return err
		}
		runtime.Gosched()
		testkit.OK(t, tx.Set(ctx, from, value[1:]))
		if value, _, err = tx.Get(ctx, to); err != nil {
			return err
		}
		testkit.OK(t, tx.Set(ctx, to, make([]byte, len(value)+1)))
		if !audit {
			return nil
		}
		keys, _, err := tx.List(ctx, "a/", "", 0)
		sum := 0
		for _, key := range keys {
			value, _, _ := tx.Get(ctx, key)
			sum += len(value)
		}
		if err == nil && sum != accounts*each {
			t.Errorf("an audit saw %d", sum)
		}
		return err
	}
	var all sync.WaitGroup
	for worker := range 32 {
		all.Go(func() {
			random := rand.New(rand.NewPCG(3, uint64(worker)))
			for range 100 {
				from, to, audit := fmt.Sprint("a/", random.IntN(accounts)), fmt.Sprint("a/", random.IntN(accounts)), random.IntN(4) == 0
				tx := store.Begin("p")
				for attempt := 1; errors.Is(work(tx, from, to, audit), ErrDeadlock); attempt++ {
					if tx = tx.Retry(); attempt == 3 {
						t.Error("a third attempt deadlocked")
					}
				}
				memory.Commit(tx)
			}
		})
	}
	all.Wait()
}

func TestOnlyOverlappingRequestsWait(t *testing.T) {
	store, _ := newStore()
	ctx, holder := t.Context(), store.Begin("p")
	testkit.OK(t, holder.Set(ctx, "a/1", nil))
	testkit.OK(t, store.Begin("p").Set(ctx, "b/1", nil))
	testkit.OK(t, store.Begin("other").Set(ctx, "a/1", nil))

	listing, giveUp := context.WithCancel(ctx)
	listed, written := make(chan error), make(chan error)
	go func() { _, _, err := store.Begin("p").List(listing, "a/", "", 0); listed <- err }()
	waitForQueue(t, holder, 1)
	// A newcomer queues behind the list, so that the list is not starved. The holder does not.
	go func() { written <- store.Begin("p").Set(ctx, "a/2", nil) }()
	waitForQueue(t, holder, 2)
	testkit.OK(t, holder.Set(ctx, "a/3", nil))
	giveUp()
	if err := <-listed; !errors.Is(err, context.Canceled) {
		t.Errorf("the list: %v", err)
	}
	testkit.OK(t, <-written)
}

func TestQuotaCountsOpenTransactions(t *testing.T) {
	store, memory := newStore()
	ctx, value := t.Context(), make([]byte, MaxValueBytes)
	var open []*Tx
	for i := range QuotaBytes/MaxValueBytes - 1 {
		open = append(open, store.Begin("p"))
		testkit.OK(t, open[i].Set(ctx, fmt.Sprint(i), value))
	}
	last := store.Begin("p")
	if err := last.Set(ctx, "last", value); err == nil || !strings.Contains(err.Error(), "quota") {
		t.Fatalf("past the quota: %v", err)
	}
	for _, tx := range open {
		memory.Commit(tx)
	}
	_, err := last.Delete(ctx, "0")
	testkit.OK(t, errors.Join(err, last.Set(ctx, "last", value)))
}

func TestLimits(t *testing.T) {
	ctx := t.Context()
	for want, step := range map[string]func(tx *Tx, n string) error{
		"1 to 512 bytes": func(tx *Tx, _ string) error { return tx.Set(ctx, strings.Repeat("k", MaxKeyBytes+1), nil) },
		"a key must":     func(tx *Tx, _ string) error { return tx.Set(ctx, "", nil) },
		"a value may":    func(tx *Tx, n string) error { return tx.Set(ctx, n, make([]byte, MaxValueBytes+1)) },
		"write 8 MiB":    func(tx *Tx, n string) error { return tx.Set(ctx, n, make([]byte, MaxValueBytes)) },
		"10000 keys":     func(tx *Tx, n string) error { _, _, err := tx.Get(ctx, n); return err },
		"100 prefixes":   func(tx *Tx, n string) error { _, _, err := tx.List(ctx, n+"/", "", 0); return err },
	} {
		store, _ := newStore()
		var err error
		for n, tx := 0, store.Begin("p"); err == nil && n <= MaxKeysPerRun; n++ {
			err = step(tx, fmt.Sprint(n))
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
