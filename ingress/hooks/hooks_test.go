package hooks_test

import (
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func TestAckIsAnsweredAndThenRun(t *testing.T) {
	hook := servertest.Start(t).NewHook("")
	if got := hook.Post("", "{}"); got.Status != 202 || got.Body != `{"ok":true}` || got.Header.Get("Cache-Control") != "no-store" {
		t.Fatalf("got %+v", got)
	}
	if rows := hook.History(); len(rows) != 1 || rows[0].Outcome != domain.Delivered || *rows[0].HTTPStatus != 202 || rows[0].PayloadBytes != 2 {
		t.Fatalf("got %+v", rows[0])
	}
}
