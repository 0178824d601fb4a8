package server_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/tree"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/projections/audit"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
)

// The deliveries of testdata/golden/format-1-packages, whose README says how they came about.
const (
	goldenFailed  = "dlv_35"
	goldenWaiting = "dlv_37"
)

var (
	goldenKept  = []string{"dlv_20", "dlv_22", "dlv_24", "dlv_27", "dlv_31", goldenFailed}
	goldenEnded = append([]string{"dlv_29", "dlv_33"}, goldenKept...)
)

// released is a server on a directory that the released binary wrote. Its clock runs on from that moment.
type released struct {
	*servertest.Server
	dir string
}

func openReleased(t *testing.T) *released {
	engine, r := buildtest.NeedEngine(t), &released{dir: t.TempDir()}
	archive, err := os.ReadFile(testkit.Path("testdata", "golden", "format-1-packages", "directory.tar.zst"))
	testkit.OK(t, err)
	archive, err = zstd.DecodeTo(nil, archive)
	testkit.OK(t, err)
	untar := exec.Command("tar", "-xf", "-", "-C", r.dir)
	untar.Stdin = bytes.NewReader(archive)
	testkit.OK(t, untar.Run())
	data := filepath.Join(r.dir, "data")
	testkit.OK(t, os.WriteFile(filepath.Join(data, "modules", domain.ModuleHash(engine)), engine, 0o600))
	since := time.Since(time.Date(2027, time.January, 2, 16, 29, 50, 0, time.UTC))
	r.Server = servertest.Start(t, func(c *server.Config) {
		now := c.Store.Now
		c.Origin, c.Store.Dir, c.Store.Now = goldenOrigin, data, func() time.Time { return now().Add(-since) }
	})
	return r
}

func (r *released) proof(name string) string {
	text, err := os.ReadFile(filepath.Join(r.dir, "proofs", name))
	testkit.OK(r.T, err)
	return string(text)
}

// call speaks the API's JSON, as a program that was written for that release does.
func (r *released) call(operation, in string) string {
	r.T.Helper()
	answer, err := servertest.Send(http.MethodPost, r.Local.URL+api.Prefix+operation, strings.NewReader(in),
		"Authorization", "Bearer "+r.Local.Token)
	if err != nil || answer.Status != http.StatusOK {
		r.T.Fatalf("%s %s: %+v, %v", operation, in, answer, err)
	}
	return answer.Body
}

func (r *released) about(operation, delivery string) string {
	r.T.Helper()
	return r.call(operation, fmt.Sprintf(`{"id": %q}`, delivery))
}

// post returns the status and the body of the answer at a URL that was minted then.
func (r *released) post(webhook, key, body string) string {
	_, rest, _ := strings.Cut(r.proof("urls.txt"), webhook+" ")
	path, _, _ := strings.Cut(rest, "\n")
	answer, err := servertest.Send(http.MethodPost, "http://"+r.IngressAddr.String()+path, strings.NewReader(body),
		"Content-Type", "application/json", "Idempotency-Key", key)
	testkit.OK(r.T, err)
	return fmt.Sprint(answer.Status, " ", answer.Body)
}

func TestAReleasedDirectoryWithEveryLanguageOpensWhole(t *testing.T) {
	r := openReleased(t)
	r.checkHistory(t)
	r.checkProofs(t)
	r.checkURLs(t, 1)
	r.checkRetries(t)

	backup, key := takeBackup(t, r.Server)
	r.Stop()
	r.Config.Store.Dir = filepath.Join(t.TempDir(), "restored")
	r.Config.Store.MasterKey = key
	_, err := eventstore.Restore(bytes.NewReader(backup), r.Config.Store, false)
	testkit.OK(t, err)
	r.Resume()
	r.checkProofs(t)
	r.checkURLs(t, 2)
}

func (r *released) checkHistory(t *testing.T) {
	for _, id := range goldenEnded {
		var want, got any
		testkit.OK(t, errors.Join(json.Unmarshal([]byte(r.proof(id+".json")), &want),
			json.Unmarshal([]byte(r.about("delivery.show", id)), &got)))
		if faults := lacking(id, want, got); len(faults) > 0 {
			t.Error(strings.Join(faults, "\n"))
		}
	}
}

// checkProofs holds the log against what an auditor kept then, and reruns each body that was kept.
func (r *released) checkProofs(t *testing.T) {
	head := signedHead{strings.TrimSpace(r.proof("key.txt")), r.proof("checkpoint.txt")}
	head.checkExtendedBy(t, r.Server)
	key, err := tree.ParseKey(head.Key)
	testkit.OK(t, err)
	exported, err := audit.Verify(strings.NewReader(r.proof("export.jsonl")), key)
	testkit.OK(t, err)
	signedHead{head.Key, exported.Checkpoint.Note}.checkExtendedBy(t, r.Server)
	for _, id := range goldenKept {
		then, err := audit.VerifyReceipt(strings.NewReader(r.proof(id+".receipt")), key)
		testkit.OK(t, err)
		now, err := audit.VerifyReceipt(strings.NewReader(r.about("audit.receipt", id)), key)
		testkit.OK(t, err)
		if len(then.Events) != 2 || len(now.Events) < 2 || !bytes.Equal(then.Events[1].Line, now.Events[1].Line) {
			t.Errorf("the receipt of %s had %d events, and has %d others", id, len(then.Events), len(now.Events))
		}
		if len(now.Published) == 0 {
			t.Errorf("a new receipt of %s does not prove the version that ran", id)
		}
		if result := r.about("audit.rerun", id); gjson.Get(result, "verdict").Str != "same" {
			t.Errorf("the rerun of %s: %s", id, result)
		}
	}
}

// checkURLs repeats each language's first delivery, and makes its nth new one, which counts on from the storage.
func (r *released) checkURLs(t *testing.T, n int) {
	for language, want := range map[string]string{
		"ts":   fmt.Sprintf(`200 {"version":2,"name":"new","n":%d,`, 2+n),
		"go":   fmt.Sprintf(`200 ["new",%d]`, 1+n),
		"rust": fmt.Sprintf(`200 {"name":"new","n":%d}`, 1+n),
	} {
		for _, c := range []struct{ key, body, want string }{
			{"first", `{"name":"first"}`, "200 " + r.proof("first-"+language+".json")},
			{"first", `{"name":"other"}`, "409"},
			{fmt.Sprint("new-", n), `{"name":"new"}`, want},
		} {
			if got := r.post(language+"/count", c.key, c.body); !strings.HasPrefix(got, c.want) {
				t.Errorf("%s: %+v got %s", language, c, got)
			}
		}
	}
}

// checkRetries gives the two deliveries that lacked a URL one, to which they send their bodies with the secret.
func (r *released) checkRetries(t *testing.T) {
	outcome := func(id string) string { return gjson.Get(r.about("delivery.show", id), "delivery.outcome").Str }
	if got := outcome(goldenWaiting); got != "queued" {
		t.Fatalf("the retry that was waiting is %s", got)
	}
	relayed := make(chan string, 8)
	service := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // A short body fails the comparison below.
		relayed <- fmt.Sprintf("%s, %s", body, request.Header.Get("Authorization"))
	}))
	defer service.Close()
	r.post("ts/aim", "", fmt.Sprintf(`{"url": %q}`, service.URL))
	r.Advance(10 * time.Minute)
	check := func(id, body string) {
		testkit.Eventually(t, id+" has ended", func() bool { return outcome(id) != "queued" })
		if outcome(id) != "delivered" || len(relayed) != 1 || <-relayed != body+", Bearer a token for tests only" {
			t.Fatalf("%s was not relayed once: %s", id, r.about("delivery.show", id))
		}
	}
	check(goldenWaiting, "waiting")
	r.about("delivery.retry", goldenFailed)
	check(goldenFailed, "failed")
}
