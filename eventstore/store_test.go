package eventstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
)

func openForTest(t *testing.T, options Options) *Store {
	t.Helper()
	if options.Dir == "" {
		options.Dir = t.TempDir()
	}
	s, err := Open(options)
	testkit.OK(t, err)
	t.Cleanup(func() {
		select {
		case <-s.stop:
		default:
			testkit.OK(t, s.Close())
		}
	})
	return s
}

func submit(t *testing.T, s *Store, write func(*Tx)) {
	t.Helper()
	err := s.Submit(func(tx *Tx) error {
		write(tx)
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func appendNamed(t *testing.T, s *Store, name string) (e *domain.Event) {
	t.Helper()
	submit(t, s, func(tx *Tx) { e = tx.Append("acc", "", &domain.SecretSet{Name: name}) })
	return e
}

func TestConcurrentAppendsReachASubscriberInOrderAndSurviveReopening(t *testing.T) {
	s := openForTest(t, Options{})
	const writers, each = 16, 600 // more than the tail holds
	subscriber := s.Log.Subscriber(0, time.Millisecond)
	messages, err := subscriber.Subscribe(t.Context(), "test")
	testkit.OK(t, err)
	var appending sync.WaitGroup
	for w := range writers {
		appending.Go(func() {
			for i := range each {
				if e := appendNamed(t, s, fmt.Sprint(w, i)); e.Position > s.Log.Durable() {
					t.Error("Submit returned before its event was durable")
				}
			}
		})
	}
	var seen []*domain.Event
	for refused := false; len(seen) < writers*each; {
		m := <-messages
		if !refused {
			refused = m.Nack()
			continue
		}
		seen = append(seen, mustEvents(t, m)...)
		m.Ack()
	}
	appending.Wait()
	testkit.OK(t, errors.Join(subscriber.CatchUp(t.Context()), subscriber.Close(), subscriber.Close(), s.Close()))

	stored, err := openForTest(t, s.options).Log.Events(1, 2*len(seen))
	if testkit.OK(t, err); len(stored) != len(seen) {
		t.Fatalf("%d events were seen and %d stored", len(seen), len(stored))
	}
	for i, e := range seen {
		if e.Position != uint64(i+1) || !bytes.Equal(e.Line, stored[i].Line) {
			t.Fatalf("event %d was seen as %s and stored as %s", i+1, e.Line, stored[i].Line)
		}
	}
}

func TestNothingIsReadPastTheDurableMark(t *testing.T) {
	var stall atomic.Bool
	stalled, release := make(chan struct{}), make(chan struct{})
	disk := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSyncData && stall.CompareAndSwap(true, false) {
			close(stalled)
			<-release
		}
		return nil
	}))
	s := openForTest(t, Options{Dir: "data", FS: disk})
	stall.Store(true)
	go appendNamed(t, s, "a")
	<-stalled
	events, _ := s.Log.Events(1, 1)
	if _, err := s.Log.Event(1); !errors.Is(err, ErrNoEvent) || len(events) > 0 || s.Log.Durable() != 0 {
		t.Error("an event was read before it was synced")
	}
	close(release)
	testkit.OK(t, s.Log.WaitDurable(t.Context(), 1))
}

func TestAFailedSyncEndsTheProcess(t *testing.T) {
	if os.Getenv("FAIL_SYNC") != "" {
		var failing atomic.Bool
		s := openForTest(t, Options{Dir: "data", FS: errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind == errorfs.OpFileSyncData && failing.Load() {
				return errorfs.ErrInjected
			}
			return nil
		}))})
		failing.Store(true)
		appendNamed(t, s, "a")
		fmt.Println("acknowledged")
		return
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	child := exec.CommandContext(ctx, os.Args[0], "-test.run", t.Name())
	child.Env = append(os.Environ(), "FAIL_SYNC=1")
	if output, err := child.CombinedOutput(); err == nil || strings.Contains(string(output), "acknowledged") || !strings.Contains(string(output), "cannot go on") {
		t.Fatalf("got %v: %s", err, output)
	}
}

func TestEventTimesHoldStillOverASmallStepBackAndFollowALargeOne(t *testing.T) {
	start := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	var offset atomic.Int64
	s := openForTest(t, Options{Now: func() time.Time { return start.Add(time.Duration(offset.Load())) }})
	for _, step := range [][2]time.Duration{{0, 0}, {-time.Second, 0}, {time.Hour, time.Hour}, {time.Second, time.Second}} {
		offset.Store(int64(step[0]))
		if got := appendNamed(t, s, "a").Time.Sub(start); got != step[1] {
			t.Errorf("with the clock at %v an event got %v", step[0], got)
		}
	}
}

func TestADirectoryThatCannotBeOpenedSaysWhy(t *testing.T) {
	for want, damage := range map[string]func(*Options) error{
		"use a newer Hookwell":  func(o *Options) error { return os.WriteFile(filepath.Join(o.Dir, formatFile), []byte("99\n"), 0o600) },
		"master key is not the": func(o *Options) error { o.MasterKey = newKey(); return nil },
		"holds no master key":   func(o *Options) error { return os.Remove(o.keyPath(masterKeyFile)) },
		"cannot read the key":   func(o *Options) error { return os.Remove(o.keyPath(keyRingFile)) },
	} {
		s := openForTest(t, Options{})
		appendNamed(t, s, "a")
		options := s.options
		testkit.OK(t, errors.Join(s.Close(), damage(&options)))
		if _, err := Open(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestADamagedModuleIsNotServed(t *testing.T) {
	s := openForTest(t, Options{})
	hash := domain.ModuleHash([]byte("code"))
	_, err := s.Modules.Put([]byte("code"))
	testkit.OK(t, errors.Join(err, os.WriteFile(filepath.Join(s.Modules.dir, hash), []byte("other"), 0o600)))
	for _, name := range []string{hash, "../" + formatFile} {
		if content, err := s.Modules.Get(name); err == nil {
			t.Errorf("%s gave %q", name, content)
		}
	}
	_, err = s.Modules.Put([]byte("code"))
	if content, _ := s.Modules.Get(hash); err != nil || string(content) != "code" {
		t.Errorf("publishing again left %q (%v)", content, err)
	}
}

func mustEvents(t *testing.T, m *message.Message) []*domain.Event {
	events, err := EventsOf(m)
	if err != nil {
		t.Error(err)
	}
	return events
}
