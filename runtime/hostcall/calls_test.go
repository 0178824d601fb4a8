package hostcall_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/hostcall"
	"github.com/hookwell/hookwell/runtime/hostcall/fetch"
)

// native is an executor whose guest is a Go function, so that a test can stop a run at any point.
// Package executortest has the tests with real guests.
type native func(call caller)

type caller func(op, args, body string) executor.Reply

func (native) Check(context.Context, domain.Program) error { return nil }

func (n native) Execute(ctx context.Context, _ *executor.Run, host executor.Host) (executor.Outcome, error) {
	n(func(op, args, body string) executor.Reply {
		return host.Call(ctx, executor.Call{Op: op, Args: []byte(args), Body: []byte(body)})
	})
	return executor.Outcome{Result: []byte("null")}, ctx.Err()
}

func (c caller) get(key string) string { return string(c("storage.get", `{"key":"`+key+`"}`, "").Body) }
func (c caller) set(key, value string) { c("storage.set", `{"key":"`+key+`"}`, value) }

type loopback struct{}

func (loopback) Name() string                                           { return "app" }
func (loopback) Hosts() []string                                        { return []string{"127.0.0.1"} }
func (loopback) Secret(string) ([]byte, uint64, domain.Approvals, bool) { return nil, 0, nil, false }

type server struct {
	*hostcall.Calls
	t     *testing.T
	store *eventstore.Store
}

func open(t *testing.T, dir string) server {
	store, err := eventstore.Open(eventstore.Options{Dir: dir})
	testkit.OK(t, err)
	return server{hostcall.New(store), t, store}
}

func (s server) close() {
	s.Close()
	testkit.OK(s.t, s.store.Close())
}

func (s server) start(pkg string, guest native) *hostcall.Writes {
	_, writes, err := s.Run(s.t.Context(), guest, &executor.Run{Package: pkg}, loopback{}, &fetch.Effects{})
	if err != nil {
		s.t.Error(err)
	}
	return writes
}

func (s server) commit(writes *hostcall.Writes) {
	defer writes.Release()
	if err := s.store.Submit(func(tx *eventstore.Tx) error { writes.Stage(tx); return nil }); err != nil {
		s.t.Error(err)
	}
}

func (s server) run(pkg string, guest native) { s.commit(s.start(pkg, guest)) }

func (s server) expectKeys(pkg, want string) {
	s.t.Helper()
	s.run(pkg, func(c caller) {
		if got := string(c("storage.list", "{}", "").Meta); got != `{"keys":[`+want+`],"more":false}` {
			s.t.Errorf("%s has %s, want %s", pkg, got, want)
		}
	})
}

func TestStorageSurvivesARestartAndIsNotReadableOnDisk(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	s.run("p", func(c caller) { c.set("telltale-key", "telltale-value"); c.set("empty", ""); c.set("gone", "x") })
	s.run("p", func(c caller) { c("storage.delete", `{"key":"gone"}`, "") })
	s.close()
	testkit.OK(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte("telltale")) {
			t.Errorf("%s holds plain text", path)
		}
		return err
	}))

	s = open(t, dir)
	defer s.close()
	s.expectKeys("p", `"empty","telltale-key"`)
	s.expectKeys("p2", "")
	s.run("p", func(c caller) {
		if got, empty := c.get("telltale-key"), c("storage.get", `{"key":"empty"}`, ""); got != "telltale-value" || string(empty.Meta) != `{"found":true}` {
			t.Errorf("got %q and %+v", got, empty)
		}
	})
}

func TestWritesThatAreNotStagedAreForgotten(t *testing.T) {
	s := open(t, t.TempDir())
	defer s.close()
	s.start("p", func(c caller) { c.set("k", "v") }).Release()
	s.expectKeys("p", "")
}

func TestDropAlsoVoidsRunsUnderWay(t *testing.T) {
	s := open(t, t.TempDir())
	defer s.close()
	for _, pkg := range []string{"p", "p2"} {
		s.run(pkg, func(c caller) { c.set("old", "v") })
	}
	late := s.start("p", func(c caller) { c.set("late", "v") })
	testkit.OK(t, s.store.Submit(func(tx *eventstore.Tx) error { s.Drop(tx, "p"); return nil }))
	s.commit(late)
	for _, calls := range []*hostcall.Calls{s.Calls, hostcall.New(s.store)} {
		gone, _ := calls.Usage("p")
		if kept, _ := calls.Usage("p2"); gone.Bytes != 0 || kept.Keys != 1 {
			t.Errorf("dropped: %+v; other: %+v", gone, kept)
		}
	}
	s.run("p", func(c caller) { c.set("new", "v") })
	s.expectKeys("p", `"new"`)
}

func TestADeadlockedRunGoesAgain(t *testing.T) {
	s := open(t, t.TempDir())
	defer s.close()
	var attempts atomic.Int64
	var bothHoldOne, runs sync.WaitGroup
	bothHoldOne.Add(2)
	for _, keys := range [][2]string{{"a", "b"}, {"b", "a"}} {
		meet := sync.OnceFunc(func() { bothHoldOne.Done(); bothHoldOne.Wait() })
		runs.Go(func() {
			s.run("p", func(c caller) {
				attempts.Add(1)
				c.set(keys[0], c.get(keys[0])+"x")
				meet()
				c.set(keys[1], c.get(keys[1])+"x")
			})
		})
	}
	runs.Wait()
	s.run("p", func(c caller) {
		if got := c.get("a") + " " + c.get("b"); got != "xx xx" || attempts.Load() != 3 {
			t.Errorf("got %q after %d attempts", got, attempts.Load())
		}
	})
}

func TestInMemoryCallsAndTheirErrors(t *testing.T) {
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Latin", "caf\xe9")
		fmt.Fprint(w, "hello")
	}))
	defer mock.Close()
	s := open(t, t.TempDir())
	defer s.close()
	s.run("p", func(c caller) { c.set("k", string(c("fetch", `{"url":"`+mock.URL+`"}`, "").Body)) })
	s.start("p", func(c caller) {
		if got := c.get("k"); got != "hello" {
			t.Errorf("got %q", got)
		}
		for want, reply := range map[string]executor.Reply{
			"no host call":  c("tool", "{}", ""),
			"not valid":     c("storage.get", `{"key":1}`, ""),
			"over 256 KiB":  c("fetch", strings.Repeat(" ", 1<<20), ""),
			"storage.list:": c("storage.list", `{"limit":-1}`, ""),
		} {
			if !strings.Contains(reply.Error, want) {
				t.Errorf("got %q, want %q", reply.Error, want)
			}
		}
	})
}
