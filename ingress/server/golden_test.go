package server_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

// golden is what was true of a golden data directory when it was made.
type golden struct {
	Now       time.Time  `json:"now"`
	MasterKey string     `json:"master_key"`
	Token     string     `json:"token"`
	Head      signedHead `json:"head"`
	// Paths are those of the minted URLs, by webhook.
	Paths map[string]string `json:"paths"`
	// Queued is the delivery that had not run.
	Queued string `json:"queued"`
	// Views are the API's answers. A later version may add fields to them, and must change none.
	Views any `json:"views"`
}

const goldenOrigin = "https://hooks.example.com"

func goldenViews(s *servertest.Server) (views any) {
	var details []control.DeliveryDetail
	for _, delivery := range servertest.Do(s, api.ListDeliveries, control.DeliveryFilter{Limit: control.MaxPageSize}).Deliveries {
		details = append(details, servertest.Do(s, api.ShowDelivery, control.DeliveryRef{ID: delivery.ID}))
	}
	users := servertest.Do(s, api.ListUsers, control.None{})
	for i, user := range users.Users {
		if !user.Disk.QuotaSet { // a share depends on the machine, and the operator's use grows with the backup's own event
			users.Users[i].Disk = control.DiskInfo{}
		}
	}
	text, err := json.Marshal(map[string]any{
		"deliveries": details,
		"packages":   servertest.Do(s, api.ListPackages, control.None{}),
		"secrets":    servertest.Do(s, api.ListSecrets, control.None{}),
		"tokens":     servertest.Do(s, api.ListTokens, control.None{}),
		"users":      users,
		"webhook":    servertest.Do(s, api.RevealWebhook, control.WebhookRef{Package: "swap", Webhook: "sync"}),
	}, domain.AnyJSON)
	testkit.OK(s.T, errors.Join(err, json.Unmarshal(text, &views)))
	return views
}

// lacking returns where got lacks something of want, or nothing.
func lacking(at string, want, got any) (faults []string) {
	switch want := want.(type) {
	case map[string]any:
		members, _ := got.(map[string]any)
		for name, value := range want {
			faults = append(faults, lacking(at+"."+name, value, members[name])...)
		}
	case []any:
		items, _ := got.([]any)
		if len(items) != len(want) {
			return []string{fmt.Sprintf("%s has %d items, not %d", at, len(items), len(want))}
		}
		for i := range want {
			faults = append(faults, lacking(fmt.Sprintf("%s[%d]", at, i), want[i], items[i])...)
		}
	default:
		if want != got {
			return []string{fmt.Sprintf("%s is %v, not %v", at, got, want)}
		}
	}
	return faults
}

func TestEveryGoldenDirectoryOpensWhole(t *testing.T) {
	if *updateGolden {
		makeGolden(t, testkit.Path("testdata", "golden", fmt.Sprint("format-", eventstore.Format)))
	}
	for format := 1; format <= eventstore.Format; format++ {
		name := fmt.Sprint("format-", format)
		t.Run(name, func(t *testing.T) { openGolden(t, os.DirFS(testkit.Path("testdata", "golden", name))) })
	}
}

func openGolden(t *testing.T, files fs.FS) {
	var want golden
	backup, backupErr := fs.ReadFile(files, "backup.tar.gz")
	text, err := fs.ReadFile(files, "expected.json")
	testkit.OK(t, errors.Join(backupErr, err, json.Unmarshal(text, &want)))
	var held gate
	s := servertest.Start(t, held.install, func(c *server.Config) {
		c.Origin, c.Store.Dir, c.Store.Now = goldenOrigin, filepath.Join(c.Store.Dir, "data"), func() time.Time { return want.Now }
		c.Store.MasterKey, err = eventstore.ParseMasterKey(want.MasterKey)
		testkit.OK(t, err)
		_, err = eventstore.Restore(bytes.NewReader(backup), c.Store, false)
		testkit.OK(t, err)
	})
	want.Head.checkExtendedBy(t, s)
	if faults := lacking("", want.Views, goldenViews(s)); len(faults) > 0 {
		t.Error(strings.Join(faults, "\n"))
	}
	_, err = api.ListPackages.Call(t.Context(), &api.Client{URL: s.AdminURL, Token: want.Token}, control.None{})
	testkit.OK(t, err)

	used := func() domain.DiskUsage {
		users := servertest.Do(s, api.ListUsers, control.None{}).Users
		return users[slices.IndexFunc(users, func(u control.UserInfo) bool { return u.Operator })].Disk.Parts
	}
	before := used()
	if min(before.Delivered, before.Kept, before.Bodies, before.Storage, before.Modules, before.Log) <= 0 {
		t.Errorf("not all that the operator has is counted: %+v", before)
	}

	close(held.open)
	testkit.Eventually(t, "the queued delivery has run", func() bool { return len(runsOf(s, want.Queued)) > 0 })
	if runs := runsOf(s, want.Queued); len(runs) != 1 || string(runs[0].Result) != `"last before the backup"` {
		t.Errorf("the queued delivery did not find the package's storage: %+v", runs)
	}
	if after := used(); after.Bodies < 0 || after.Bodies >= before.Bodies {
		t.Errorf("the bodies counted for %d bytes, and for %d once one had run", before.Bodies, after.Bodies)
	}
	for _, c := range []struct{ webhook, key, body, want string }{
		{"sync", "new", `"new"`, `200 "queued"`},      // the queued delivery's body was whole
		{"sync", "second", `"second"`, `200 "first"`}, // the ledger and the kept result
		{"sync", "second", `"other"`, "409"},
		{"limited", "", `"over"`, "429"},
	} {
		if got := postGolden(s, want.Paths[c.webhook], c.key, c.body); !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v got %s", c, got)
		}
	}
}

// postGolden signs a body with the golden directory's secret.
func postGolden(s *servertest.Server, path, key, body string) string {
	response, err := servertest.Send(http.MethodPost, "http://"+s.IngressAddr.String()+path, strings.NewReader(body),
		"X-Signature", goldenSignature(body), "Idempotency-Key", key)
	testkit.OK(s.T, err)
	return fmt.Sprint(response.Status, " ", response.Body)
}
