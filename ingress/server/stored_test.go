package server_test

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/kv"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

// busyDay makes every kind of delivery, and returns the private texts that went into them, by what they are.
func busyDay(s *servertest.Server) map[string]string {
	private := map[string]string{}
	for _, what := range []string{"body", "header", "key", "result", "log", "secret", "queued body", "rejected body"} {
		private[what] = rand.Text()
	}
	private["token"] = servertest.Do(s, api.CreateToken, control.NewToken{}).Token
	servertest.Do(s, api.SetSecret, control.NewSecret{Name: "signing", Value: private["secret"]})
	hook := s.NewHook(`"responseMode": "sync", "retainDays": 1, "rateLimitPerMinute": 4`)
	private["previous URL"] = hook.URL[len(hook.URL)-43:]
	servertest.Do(s, api.RotateWebhook, control.Rotation{WebhookRef: hook.WebhookRef})
	hook = s.Mint(hook.Package, hook.Webhook)
	private["URL"] = hook.URL[len(hook.URL)-43:]
	for range 2 {
		hook.Post("", private["body"], "X-Request-Id", private["header"], "Idempotency-Key", private["key"])
	}
	hook.Post(`?do=return&with="`+private["result"]+`"`, "")
	hook.Post("?do=fail&with="+private["log"], "")
	servertest.Do(s, api.RetryDelivery, control.DeliveryRef{ID: hook.History()[0].ID})
	hook.Post("", "")
	hook.Post("", "")
	hook.History()
	s.Advance(3 * time.Minute)
	signed := s.NewHook(`"verification": {"type": "github", "secretName": "signing"}`)
	signed.Post("", private["rejected body"])
	servertest.Do(s, api.RemovePackage, control.PackageRemoval{Package: signed.Package, Force: true})
	s.NewHook("").Post("?do=sleep&with=3600000", private["queued body"])
	return private
}

func TestNothingPrivateIsReadableOnDiskOrInTheLog(t *testing.T) {
	s := servertest.Start(t)
	private := busyDay(s)
	s.Stop()
	files := map[string][]byte{"the server's log": []byte(s.Log())}
	testkit.OK(t, filepath.WalkDir(s.Config.Store.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path], err = os.ReadFile(path)
		}
		return err
	}))
	searchable := false
	for path, content := range files {
		searchable = searchable || bytes.Contains(content, []byte(`"type":"DeliveryReceived"`))
		for what, text := range private {
			for _, form := range []string{text, hex.EncodeToString([]byte(text)), base64.StdEncoding.EncodeToString([]byte(text))[:32]} {
				if bytes.Contains(content, []byte(form)) {
					t.Errorf("the %s is in %s", what, path)
				}
			}
		}
	}
	if !searchable {
		t.Error("the search does not even find the events, so it shows nothing")
	}
}

func projectedRows(t *testing.T, s *servertest.Server) map[string]string {
	testkit.OK(t, s.Projections.CatchUp(t.Context()))
	rows := map[string]string{}
	for _, p := range s.Projections.All() {
		testkit.OK(t, s.Store.Rows.Scan(p.Table().Key(), p.Table().Key().End(), func(key kv.Key, value []byte) bool {
			rows[p.Name()+":"+string(key)] = string(value)
			return true
		}))
	}
	return rows
}

func TestProjectionsRebuiltFromTheLogEqualTheLiveOnes(t *testing.T) {
	s := servertest.Start(t)
	busyDay(s)
	live, all := projectedRows(t, s), s.Projections.All()
	s.Stop()
	store, err := eventstore.Open(s.Config.Store)
	testkit.OK(t, err)
	for _, p := range all {
		testkit.OK(t, store.DropProjection(p))
	}
	testkit.OK(t, store.Close())
	s.Resume()
	rebuilt := projectedRows(t, s)
	if !maps.Equal(live, rebuilt) {
		t.Fatalf("live:\n%q\nrebuilt:\n%q", live, rebuilt)
	}
	names := strings.Join(slices.Collect(maps.Keys(live)), " ")
	for _, name := range []string{"catalog:", "history:", "ledger:", "ratestate:"} {
		if !strings.Contains(names, name) {
			t.Errorf("%s has no rows to compare", name)
		}
	}
}
