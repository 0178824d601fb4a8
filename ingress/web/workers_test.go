package web_test

import (
	"log/slog"
	"net/http"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/executor/fleet"
	"github.com/hookwell/hookwell/runtime/executor/fleet/fleettest"
)

func TestWorkersPage(t *testing.T) {
	const path = "/account/workers"
	signedIn(servertest.Start(t), "me").get(path).is(http.StatusOK).has("runs exports itself")

	nats := fleettest.StartNATS(t)
	s := servertest.Start(t, func(c *server.Config) { c.NATS.URL = nats.URL })
	operator := signedIn(s, "me")
	operator.get(path).has("No worker has joined")

	token := servertest.Do(s, api.CreateToken, control.NewToken{Kind: domain.WorkerToken}).Token
	worker, err := fleet.StartWorker(fleet.WorkerConfig{NATS: s.Config.NATS, Token: token, Name: "<b>rack-7</b>", Slots: 12, Logger: slog.New(slog.DiscardHandler)})
	testkit.OK(t, err)
	t.Cleanup(func() { _ = worker.Close(t.Context()) })
	testkit.Eventually(t, "the worker has joined", func() bool { return s.Fleet.Capacity().Unavailable == nil })
	operator.get(path).has("&lt;b&gt;rack-7", "Ready", "0 of 12").lacks("<b>", token, "NATS is not available")
	servertest.Do(s, api.AddUser, control.UserRef{Name: "ann"})
	signedIn(s, "ann").get(path).is(http.StatusForbidden).lacks("rack-7")

	nats.Kill()
	testkit.Eventually(t, "the worker is gone", func() bool { return len(s.Fleet.Status().Workers) == 0 && s.Fleet.Status().Trouble != "" })
	operator.get(path).has("NATS is not available").lacks("rack-7")
}
