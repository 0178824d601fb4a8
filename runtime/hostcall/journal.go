package hostcall

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/hostcall/fetch"
)

// The bounds on the answers that journals keep. A fetch whose answer is not kept is sent again if its run restarts.
const (
	// ownJournalBytes is each run's whatever the others keep, so that load never takes a small answer's place.
	ownJournalBytes = 64 << 10
	// Beyond that, a run may take maxBorrowedBytes of the sharedJournalBytes of all.
	maxBorrowedBytes   = 4 * fetch.MaxBodyBytes
	sharedJournalBytes = 128 << 20
	entryOverheadBytes = 128
)

// journal makes a run's fetches and keeps their answers until the run ends. A run that has to start again, after a
// deadlock, a crash of the sandbox or the loss of a worker, is given those answers, and its requests are not sent
// twice. A fetch that is in flight at that moment goes on. A nil *journal is that of a run that has not fetched.
type journal struct {
	session *fetch.Session
	shared  *atomic.Int64   // the bytes that all journals have borrowed
	ctx     context.Context // ends with the run
	cancel  context.CancelFunc
	sending sync.WaitGroup
	seed    maphash.Seed

	mu      sync.Mutex
	entries []*journalEntry
	earlier []*journalEntry // those made before the last restart that the run has not asked for again
	bytes   int
}

type journalEntry struct {
	// These are hashes of the request: of its method, URL and body, and of all its arguments.
	content, args uint64
	answered      chan struct{}
	reply         executor.Reply
}

func newJournal(session *fetch.Session, shared *atomic.Int64) *journal {
	j := &journal{session: session, shared: shared, seed: maphash.MakeSeed()}
	j.ctx, j.cancel = context.WithCancel(context.Background())
	return j
}

// fetch answers a call, whose arguments have been decoded into request.
func (j *journal) fetch(ctx context.Context, call executor.Call, request fetch.Request) executor.Reply {
	type content struct {
		method, url string
		// A step that has finished does not ask again, and its answer is not another step's.
		steps string
		body  uint64
	}
	entry := &journalEntry{
		content: maphash.Comparable(j.seed, content{
			request.Method, request.URL, strings.Join(request.Steps, "\x00"), maphash.Bytes(j.seed, call.Body),
		}),
		args: maphash.Bytes(j.seed, call.Args), answered: make(chan struct{}),
	}
	if earlier := j.recallOrAdd(entry); earlier != nil {
		entry = earlier
	} else {
		j.sending.Go(func() { j.send(ctx, entry, request) })
	}
	select {
	case <-entry.answered:
		return entry.reply
	case <-ctx.Done():
		return executor.Reply{Error: ctx.Err().Error()}
	}
}

// recallOrAdd returns the earlier fetch that entry repeats, or adds entry as a new one. Headers often have a date,
// a signature or a random key, so they only decide between several fetches that are otherwise the same.
func (j *journal) recallOrAdd(entry *journalEntry) *journalEntry {
	j.mu.Lock()
	defer j.mu.Unlock()
	alike := func(e *journalEntry) bool { return e.content == entry.content }
	at := slices.IndexFunc(j.earlier, func(e *journalEntry) bool { return alike(e) && e.args == entry.args })
	if first := slices.IndexFunc(j.entries, alike); at < 0 && !slices.ContainsFunc(j.entries[first+1:], alike) {
		at = slices.IndexFunc(j.earlier, alike)
	}
	if at < 0 {
		j.entries = append(j.entries, entry)
		return nil
	}
	earlier := j.earlier[at]
	j.earlier = slices.Delete(j.earlier, at, at+1)
	return earlier
}

// send outlasts the call that began it, but not the run.
func (j *journal) send(callCtx context.Context, entry *journalEntry, request fetch.Request) {
	ctx := executor.ObserveWaiting(j.ctx, func(waiting bool) { executor.SetWaiting(callCtx, waiting) })
	response, err := j.session.Do(fetch.InsideSteps(ctx, request.Steps), request)
	entry.reply = replyOf(response, response.Body, err)
	defer close(entry.answered)

	j.mu.Lock()
	defer j.mu.Unlock()
	size := entryOverheadBytes + len(entry.reply.Error) + len(entry.reply.Meta) + cap(entry.reply.Body)
	// A guest can go on asking past the most that a run may fetch.
	if len(j.entries) > 2*fetch.MaxPerRun || !j.makeRoom(size) {
		j.entries = slices.DeleteFunc(j.entries, func(e *journalEntry) bool { return e == entry })
	}
}

func borrowed(bytes int) int64 { return int64(max(0, bytes-ownJournalBytes)) }

func (j *journal) makeRoom(size int) bool {
	total := borrowed(j.bytes + size)
	more := total - borrowed(j.bytes)
	if all := j.shared.Add(more); more > 0 && (total > maxBorrowedBytes || all > sharedJournalBytes) {
		j.shared.Add(-more)
		return false
	}
	j.bytes += size
	return true
}

// restart makes all fetches so far available to the run's next start.
func (j *journal) restart() {
	if j == nil {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.earlier = slices.Clone(j.entries)
	j.session.Restart()
}

// close cancels the fetches that are still in flight, and returns once they have ended.
func (j *journal) close() {
	if j == nil {
		return
	}
	j.cancel()
	j.sending.Wait()
	j.shared.Add(-borrowed(j.bytes))
}
