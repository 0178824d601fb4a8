package eventstore

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore/kv"
)

func addPackage(tx *Tx, account, pkg string) {
	if tx.store.usage.accounts[account] == nil {
		tx.Append(account, "", &domain.AccountCreated{Name: account})
	}
	tx.Append(account, "", &domain.PackagePublished{Package: pkg})
}

func quotaOf(t *testing.T, s *Store, account string) (q Quota) {
	submit(t, s, func(tx *Tx) { q = tx.Quota(account) })
	return q
}

// finishRun keeps so many random bytes as a run's result or, if it fails, as its logs.
func finishRun(t *testing.T, s *Store, account, pkg string, failure domain.Failure, size int) (run *domain.Event) {
	content := make([]byte, size)
	rand.Read(content)
	submit(t, s, func(tx *Tx) {
		data := &domain.RunFinished{Target: domain.Target{Package: pkg}, Failure: failure}
		s.Vault.CommitKept(data, KeptResult, content)
		run = tx.Append(account, "", data)
		tx.Keep(run, outputOf(run), content)
	})
	return run
}

func outputOf(run *domain.Event) KeptKind {
	if run.Data.(*domain.RunFinished).Failure != "" {
		return KeptLogs
	}
	return KeptResult
}

func isKept(t *testing.T, s *Store, run *domain.Event) bool {
	_, found, err := s.Vault.Kept(run, outputOf(run))
	testkit.OK(t, err)
	return found
}

func keptBytes(t *testing.T, s *Store) (size int64) {
	testkit.OK(t, s.Rows.Scan(kv.KeptTable.Key(), kv.KeptTable.Key().End(), func(key kv.Key, value []byte) bool {
		size += int64(len(key) + len(value))
		return true
	}))
	return size
}

func TestAtTheQuotaTheOldestDeliveredResultsGoAndNothingElse(t *testing.T) {
	const quota = 8 << 20
	s := openForTest(t, Options{})
	submit(t, s, func(tx *Tx) {
		addPackage(tx, "a", "a1")
		addPackage(tx, "a", "a2")
		addPackage(tx, "b", "b1")
		tx.store.usage.accounts["a"].Quota = quota
	})
	neighbour, failed := finishRun(t, s, "b", "b1", "", 1000), finishRun(t, s, "a", "a1", domain.FailureTimeout, 1000)
	var runs []*domain.Event
	for i := range 200 {
		runs = append(runs, finishRun(t, s, "a", []string{"a1", "a2"}[i%2], "", 100_000))
	}
	testkit.Eventually(t, "the account is well under its quota", func() bool {
		return quotaOf(t, s, "a").Used.Total() <= quota-quota/16
	})
	if !isKept(t, s, neighbour) || !isKept(t, s, failed) {
		t.Error("another account's result, or the logs of a failure, were evicted")
	}
	for i, run := range runs {
		if kept := isKept(t, s, run); kept && i < 110 || !kept && i > 140 {
			t.Errorf("result %d of 200 is kept: %v", i, kept)
		}
	}
	before := quotaOf(t, s, "a")
	testkit.OK(t, s.Close())
	s = openForTest(t, s.options)
	a, b := quotaOf(t, s, "a"), quotaOf(t, s, "b")
	if counted := a.Used.Delivered + a.Used.Kept + b.Used.Delivered; a != before || counted != keptBytes(t, s) {
		t.Errorf("%+v became %+v, and %d bytes are counted of %d", before, a, counted, keptBytes(t, s))
	}

	for range 100 {
		finishRun(t, s, "a", "a1", domain.FailureTimeout, 100_000)
	}
	if q := quotaOf(t, s, "a"); !q.Full() || q.Used.Kept > quota+110_000 {
		t.Errorf("after many failures the account has %+v", q)
	}
}

func TestRemovingAPackageErasesWhatItKeptAndFreesTheSpace(t *testing.T) {
	s := openForTest(t, Options{})
	submit(t, s, func(tx *Tx) {
		addPackage(tx, "a", "gone")
		addPackage(tx, "a", "stays")
		tx.WriteStorage(s.Storage.Set("gone", "key", []byte("value"), -1))
	})
	// Their results are in the same files, of which the one that goes has the smaller part.
	var run, other *domain.Event
	for range 20 {
		run, other = finishRun(t, s, "a", "gone", "", 200_000), finishRun(t, s, "a", "stays", "", 800_000)
	}
	_, row, _ := keptRow(run, KeptResult)
	digUpRow, digUpKey := leftover(t, s, row), leftover(t, s, packageKeyRow("gone"))
	testkit.OK(t, s.db.Flush())

	submit(t, s, func(tx *Tx) { tx.Append("a", "", &domain.PackageRemoved{Package: "gone"}) })
	late := finishRun(t, s, "a", "gone", "", 100)
	if used := quotaOf(t, s, "a").Used; isKept(t, s, run) || isKept(t, s, late) || used.Total()-used.Log > 16_100_000 {
		t.Errorf("something is left of the package, and the account has %+v", used)
	}
	testkit.Eventually(t, "the space is free", func() bool {
		files, _ := filepath.Glob(filepath.Join(s.options.Dir, pebbleDir, "*.blob"))
		var size int64
		for _, file := range files {
			if info, err := os.Stat(file); err == nil {
				size += info.Size()
			}
		}
		return size < 17_000_000
	})
	testkit.OK(t, s.Erase())
	digUpRow(s)
	digUpKey(s)
	if plain, _, _ := s.Vault.Kept(run, KeptResult); plain != nil || !isKept(t, s, other) {
		t.Error("what was left on the disk can be read, or the other package's result cannot")
	}
}

func TestStorageCountsWhatIsThereNow(t *testing.T) {
	s := openForTest(t, Options{})
	submit(t, s, func(tx *Tx) { addPackage(tx, "a", "p") })
	replaced := -1
	for _, size := range []int{500, 90, -1, -1} {
		write, want := s.Storage.Delete("p", "key", replaced), int64(0)
		if size >= 0 {
			write, want = s.Storage.Set("p", "key", make([]byte, size), replaced), storedBytes("key", size)
		}
		replaced = size
		submit(t, s, func(tx *Tx) { tx.WriteStorage(write) })
		if got := quotaOf(t, s, "a").Used.Storage; got != want {
			t.Errorf("with a value of %d bytes the account has %d, not %d", size, got, want)
		}
	}
}

func TestModulesGoWhenNoPackageAndNoBackupNeedsThem(t *testing.T) {
	s := openForTest(t, Options{})
	publish := func(pkg string, refusal error, contents ...string) {
		blobs := map[string][]byte{}
		for _, content := range contents {
			blobs[domain.ModuleHash([]byte(content))] = []byte(content)
		}
		err := s.PutModules(blobs, func() error {
			s.reclaimer.modulesInDoubt.Store(true)
			testkit.OK(t, s.sweepModules())
			if refusal == nil {
				submit(t, s, func(tx *Tx) {
					addPackage(tx, "a", pkg)
					tx.UseModules(pkg, blobs, 0)
				})
			}
			return refusal
		})
		if !errors.Is(err, refusal) {
			t.Fatal(err)
		}
	}
	stored := func() (contents string) {
		testkit.OK(t, s.sweepModules())
		for _, content := range []string{"engine", "old", "new", "common", "refused"} {
			if _, err := os.Stat(filepath.Join(s.Modules.dir, domain.ModuleHash([]byte(content)))); err == nil {
				contents += " " + content
			}
		}
		return strings.TrimSpace(contents)
	}
	expect := func(want string) {
		testkit.Eventually(t, "the modules are "+want, func() bool { return stored() == want })
	}
	_, err := s.Modules.Put([]byte("engine"))
	testkit.OK(t, err)
	publish("p", nil, "old", "common")
	publish("p", nil, "new")
	publish("q", nil, "common")
	publish("r", errors.New("no"), "refused", "new")
	expect("engine old new common")

	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(s.Backup(writer)) }()
	var backup bytes.Buffer
	_, err = io.CopyN(&backup, reader, 1)
	testkit.OK(t, err)
	submit(t, s, func(tx *Tx) { tx.Append("a", "", &domain.PackageRemoved{Package: "p"}) })
	if got := stored(); got != "engine old new common" {
		t.Errorf("during a backup the modules are %s", got)
	}
	_, err = io.Copy(&backup, reader)
	testkit.OK(t, err)
	expect("engine common")
}

func TestLargeEventsAreHeldAndReadInBoundedBatches(t *testing.T) {
	s := openForTest(t, Options{})
	const events = 40
	for range events {
		appendNamed(t, s, strings.Repeat("x", 1<<20))
	}
	if s.Log.tail.bytes > tailBytes {
		t.Errorf("the tail holds %d bytes", s.Log.tail.bytes)
	}
	for next := uint64(1); next <= events; {
		batch, err := s.Log.Events(next, maxMessageEvents)
		if err != nil || len(batch) != 2 || batch[0].Position != next {
			t.Fatalf("from %d, a batch of %d events (%v)", next, len(batch), err)
		}
		next += 2
	}
}
