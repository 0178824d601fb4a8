package server_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/tree"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/projections/audit"
)

func takeBackup(t *testing.T, s *servertest.Server) (backup, key []byte) {
	t.Helper()
	stream, err := api.Backup.Call(context.Background(), s.Local, control.None{})
	testkit.OK(t, err)
	defer stream.Close()
	backup, err = io.ReadAll(stream)
	testkit.OK(t, err)
	text, err := os.ReadFile(eventstore.MasterKeyPath(s.Config.Store.Dir))
	testkit.OK(t, err)
	key, err = eventstore.ParseMasterKey(string(text))
	testkit.OK(t, err)
	return backup, key
}

// signedHead is what an auditor keeps of a server.
type signedHead struct {
	Key        string `json:"key"`
	Checkpoint string `json:"checkpoint"`
}

func signedHeadOf(s *servertest.Server) signedHead {
	return signedHead{servertest.Do(s, api.AuditKey, control.None{}).Key, servertest.Do(s, api.Checkpoint, control.None{}).Checkpoint}
}

// checkExtendedBy verifies a server's log against the head, and replays it.
func (h signedHead) checkExtendedBy(t *testing.T, s *servertest.Server) {
	t.Helper()
	key, err := tree.ParseKey(h.Key)
	testkit.OK(t, err)
	earlier, err := key.OpenCheckpoint(h.Checkpoint)
	testkit.OK(t, err)
	export, err := exportOf(s.Local)
	testkit.OK(t, err)
	_, err = audit.Verify(bytes.NewReader(export), key, earlier)
	testkit.OK(t, err)
	if report, err := replayOf(s.Local); err != nil || !report.OK {
		t.Errorf("the replay gave %+v, %v", report, err)
	}
}

// loadHooks keeps each hook busy with keyed deliveries until stop is called. acknowledged counts each hook's so far.
func loadHooks(hooks []servertest.Hook) (acknowledged func() []int, stop func()) {
	var mu sync.Mutex
	var senders sync.WaitGroup
	counts := make([]int, len(hooks))
	ctx, cancel := context.WithCancel(context.Background())
	for i, hook := range hooks {
		senders.Go(func() {
			for n := 0; ctx.Err() == nil && hook.Post("?do=log", strings.Repeat("x", 50_000), "Idempotency-Key", fmt.Sprint(n)).Status == http.StatusAccepted; n++ {
				mu.Lock()
				counts[i]++
				mu.Unlock()
			}
		})
	}
	acknowledged = func() []int {
		mu.Lock()
		defer mu.Unlock()
		return append([]int(nil), counts...)
	}
	return acknowledged, func() {
		cancel()
		senders.Wait()
	}
}

func TestABackupUnderLoadRestoresAndServesTheSameURLs(t *testing.T) {
	s := servertest.Start(t)
	var hooks []servertest.Hook
	for range 3 {
		hooks = append(hooks, s.NewHook(`"rateLimitPerMinute": 600, "concurrency": 1`))
	}
	acknowledged, stop := loadHooks(hooks)
	// Keys are replaced all the while, so a ring that did not match the checkpoint would lose queued bodies.
	ctx, cancel := context.WithCancel(context.Background())
	var erasing sync.WaitGroup
	erasing.Go(func() {
		for ctx.Err() == nil && s.Store.Erase() == nil {
		}
	})
	testkit.Eventually(t, "there is load", func() bool { return acknowledged()[0] >= 30 })
	before, head := acknowledged(), signedHeadOf(s)
	backup, key := takeBackup(t, s)
	cancel()
	erasing.Wait()
	stop()
	s.Stop()

	s.Config.Store.Dir, s.Config.Store.MasterKey = filepath.Join(t.TempDir(), "restored"), key
	_, err := eventstore.Restore(bytes.NewReader(backup), s.Config.Store, false)
	testkit.OK(t, err)
	s.Resume()
	for i, hook := range hooks {
		history := hook.History()
		if len(history) < before[i] {
			t.Errorf("%d deliveries were acknowledged, and %d restored", before[i], len(history))
		}
		for _, delivery := range history {
			if delivery.Outcome != domain.Delivered {
				t.Fatalf("a restored delivery ended as %+v", delivery)
			}
		}
		if got := hook.Post("?do=log", strings.Repeat("x", 50_000), "Idempotency-Key", "0"); got.Status != http.StatusAccepted || hook.History()[0].Outcome != domain.Duplicate {
			t.Errorf("the first key was answered %d, and is in history as %s", got.Status, hook.History()[0].Outcome)
		}
	}
	head.checkExtendedBy(t, s)
}

func TestOnlyTheOperatorTakesABackup(t *testing.T) {
	s := servertest.Start(t)
	agent := servertest.Do(s, api.CreateToken, control.NewToken{Kind: domain.AgentToken})
	servertest.Do(s, api.AddUser, control.UserRef{Name: "other"})
	for _, client := range []api.Client{{URL: s.AdminURL, Token: agent.Token}, {URL: s.Local.URL, Token: s.Local.Token, User: "other"}} {
		if _, err := api.Backup.Call(context.Background(), &client, control.None{}); domain.CodeOf(err) != domain.CodeForbidden {
			t.Errorf("got %v", err)
		}
	}
}

// repack returns a backup whose entries edit has changed.
func repack(t *testing.T, backup []byte, edit func(name string, content []byte) (string, []byte)) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	unzipped, err := gzip.NewReader(bytes.NewReader(backup))
	testkit.OK(t, err)
	for from, to := tar.NewReader(unzipped), tar.NewWriter(zipped); ; {
		header, err := from.Next()
		if errors.Is(err, io.EOF) {
			testkit.OK(t, errors.Join(to.Close(), zipped.Close()))
			return out.Bytes()
		}
		testkit.OK(t, err)
		content, err := io.ReadAll(from)
		header.Name, content = edit(header.Name, content)
		header.Size = int64(len(content))
		testkit.OK(t, errors.Join(err, to.WriteHeader(header)))
		_, err = to.Write(content)
		testkit.OK(t, err)
	}
}

func TestARefusedRestoreLeavesNothing(t *testing.T) {
	s := servertest.Start(t, func(c *server.Config) { c.User = "ada" })
	servertest.Do(s, api.GenerateSecret, control.NewSecret{Name: "signing"})
	backup, key := takeBackup(t, s)
	repack(t, backup, func(name string, content []byte) (string, []byte) {
		if bytes.Contains(content, key) || bytes.Contains(content, fmt.Appendf(nil, "%x", key)) || name == "local.json" {
			t.Errorf("%s gives away a key", name)
		}
		return name, content
	})
	refused := func(what string, backup, key []byte, want string) {
		t.Helper()
		parent := t.TempDir()
		_, err := eventstore.Restore(bytes.NewReader(backup), eventstore.Options{Dir: filepath.Join(parent, "data"), MasterKey: key}, true)
		if left, _ := os.ReadDir(parent); err == nil || !strings.Contains(err.Error(), want) || len(left) > 0 {
			t.Errorf("%s: got %v, and %v is left", what, err, left)
		}
	}
	refused("a wrong key", backup, make([]byte, 32), "not the one that the backup was made with")
	refused("another file", []byte("some text that is no backup"), key, "not a Hookwell backup")
	refused("a newer format", repack(t, backup, func(name string, content []byte) (string, []byte) {
		if name == "FORMAT" {
			content = fmt.Append(nil, eventstore.Format+1)
		}
		return name, content
	}), key, "use a newer Hookwell")
	refused("a path that leads out", repack(t, backup, func(name string, content []byte) (string, []byte) {
		return strings.Replace(name, "log/", "log/../../", 1), content
	}), key, "has no place in a data directory")
	for _, size := range []int{20, len(backup) / 2, len(backup) - 9, len(backup) - 1} {
		refused(fmt.Sprint("cut at ", size), backup[:size], key, "cut short or damaged")
	}
	for _, at := range []int{len(backup) * 3 / 4, len(backup) - 6} {
		flipped := bytes.Clone(backup)
		flipped[at] ^= 0x55
		refused(fmt.Sprint("changed at ", at), flipped, key, "backup")
	}
}

func TestAnUnfinishedRestoreIsNotServed(t *testing.T) {
	dir := t.TempDir()
	testkit.OK(t, os.WriteFile(filepath.Join(dir, "RESTORING"), nil, 0o600))
	if _, err := eventstore.Open(eventstore.Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), "did not finish") {
		t.Fatal(err)
	}
}
