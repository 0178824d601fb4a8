package server_test

import (
	"bytes"
	"encoding/hex"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

// restoreInPlace moves the server to a directory that is made from its own backup.
func restoreInPlace(t *testing.T, s *servertest.Server) {
	backup, key := takeBackup(t, s)
	s.Stop()
	s.Config.Store.Dir = filepath.Join(t.TempDir(), "data")
	into := s.Config.Store
	into.MasterKey = key
	_, err := eventstore.Restore(bytes.NewReader(backup), into, true)
	testkit.OK(t, err)
	s.Resume()
}

// signIn causes the events of a person's coming and going, and that of an export.
func (g *golden) signIn(t *testing.T, s *servertest.Server) {
	attempt := control.Attempt{Name: "stays", Password: "wrong", Address: netip.MustParseAddr("192.0.2.1")}
	if _, err := s.Control.Logins.SignIn(t.Context(), attempt); err == nil {
		t.Fatal("a wrong password signed in")
	}
	attempt.Password = goldenSecret
	login, err := s.Control.Logins.SignIn(t.Context(), attempt)
	testkit.OK(t, err)
	caller, _ := s.Control.Logins.Resume(login.Session)
	testkit.OK(t, s.Control.Logins.SignOut(t.Context(), caller))
	export, err := api.ExportLog.Call(t.Context(), s.Local, control.ExportRange{})
	testkit.OK(t, err)
	defer export.Close()
	_, err = io.Copy(io.Discard, export)
	testkit.OK(t, err)
}

func TestALogOfFormat1GoesOnAndReplaysWhole(t *testing.T) {
	var want golden
	dir := testkit.Path("testdata", "golden", "format-1")
	text, err := os.ReadFile(filepath.Join(dir, "expected.json"))
	testkit.OK(t, err)
	testkit.OK(t, json.Unmarshal(text, &want))
	backup, err := os.Open(filepath.Join(dir, "backup.tar.gz"))
	testkit.OK(t, err)
	defer backup.Close()
	s := servertest.Start(t, func(c *server.Config) {
		c.Store.Dir = filepath.Join(c.Store.Dir, "data")
		c.Store.MasterKey, err = hex.DecodeString(want.MasterKey)
		testkit.OK(t, err)
		_, err = eventstore.Restore(backup, c.Store, false)
		testkit.OK(t, err)
	})
	_, err = api.GenerateSecret.Call(t.Context(), &api.Client{URL: s.AdminURL, Token: want.Token}, control.NewSecret{Name: "new"})
	testkit.OK(t, err)
	if got := postGolden(s, want.Paths["ack"], "", `"new"`); !strings.HasPrefix(got, "202") {
		t.Errorf("a delivery got %s", got)
	}
	s.CheckReplay()
}
