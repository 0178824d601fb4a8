package withworkers

import (
	"context"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/executor"
)

const echo = `{"do": "echo", "text": "hello"}`

func expectAll(t *testing.T, hook servertest.Hook, count int) {
	t.Helper()
	deliveries := hook.History()
	for _, d := range deliveries {
		if d.Outcome != domain.Delivered {
			t.Errorf("a delivery is %s", d.Outcome)
		}
	}
	if len(deliveries) != count {
		t.Errorf("there are %d deliveries, want %d", len(deliveries), count)
	}
}

func TestWithNATSOrEveryWorkerDown(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	caller, err := s.Control.Users.As(s.Operator.Name, "local")
	testkit.OK(t, err)
	_, err = s.Control.Packages.Publish(t.Context(), caller, built(t, "early", probe, []string{ack}))
	if domain.CodeOf(err) != domain.CodeUnavailable || !strings.Contains(err.Error(), "hookwell worker --nats") {
		t.Errorf("publishing with no worker: %v", err)
	}
	if s.Sandbox != nil {
		t.Error("the server has a sandbox of its own")
	}

	worker := s.startWorker("first", 4)
	hooks := publish(s.Server, "app", probe, ack, syncMode)
	whileDown := func() {
		t.Helper()
		s.until("the server has noticed", func() bool { return s.Fleet.Capacity().Unavailable != nil })
		expect(t, hooks[0].Post("", echo), http.StatusAccepted, "")
		expect(t, hooks[1].Post("", echo), http.StatusServiceUnavailable, "webhook_dispatch_unavailable")
	}
	// A caller whose run is under way when the last worker dies does not wait out the run's deadline.
	url, arrived, release := stall(t)
	go func() {
		<-arrived
		worker.Kill()
	}()
	began := time.Now()
	expect(t, hooks[1].Post("", fetching(url), "Idempotency-Key", "cut short"), http.StatusGatewayTimeout, "invocation_pending")
	if close(release); time.Since(began) >= executor.DefaultTimeout {
		t.Errorf("the caller waited %v", time.Since(began))
	}
	whileDown()
	s.startWorker("second", 4)
	expectAll(t, hooks[0], 1)
	expectAll(t, hooks[1], 1)

	s.nats.Kill()
	whileDown()
	// A drain does not wait for runs that nobody can take, and the server starts without NATS.
	s.until("a run waits", func() bool { return s.Fleet.Status().Waiting > 0 })
	patience, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	testkit.OK(t, s.Close(patience))
	testkit.OK(t, patience.Err())
	s.Resume()
	whileDown()
	if status := servertest.Do(s.Server, api.ListWorkers, control.None{}); !status.Enabled || status.Trouble == "" {
		t.Errorf("with NATS down, got %+v", status)
	}

	s.nats.Resume()
	expectAll(t, hooks[0], 3)
	expect(t, hooks[1].Post("", echo), http.StatusOK, "hello")
}

func TestWorkersShareDrainAndAreRevoked(t *testing.T) {
	t.Parallel()
	const slots = 4
	s := startSite(t)
	worker := s.startWorker("first", slots)
	hog := publish(s.Server, "hog", probe, ack)[0]
	other := publish(s.Server, "other", probe, syncMode+`, "maxBodyBytes": 26214400`)

	// The largest body is more than NATS takes in one message.
	largest := "{" + strings.Repeat(" ", manifest.LargestBodyBytes-len(echo)) + echo[1:]
	expect(t, other[0].Post("", largest), http.StatusOK, "hello")

	// A package whose runs all wait leaves room for another.
	url, arrived, release := stall(t)
	for range 5 * slots {
		expect(t, hog.Post("", fetching(url)), http.StatusAccepted, "")
	}
	s.until("the package has all that it may", func() bool { return len(arrived) == slots-1 })
	expect(t, other[0].Post("", echo), http.StatusOK, "hello")
	listed := servertest.Do(s.Server, api.ListWorkers, control.None{}).Workers
	if len(listed) != 1 || listed[0].Name != "first" || listed[0].TokenID != s.token.ID || listed[0].Running != slots-1 || len(arrived) != slots-1 {
		t.Errorf("after %d fetches, the workers are %+v", len(arrived), listed)
	}

	scrape, err := servertest.Send(http.MethodGet, s.AdminURL+"/metrics", nil)
	testkit.OK(t, err)
	for _, series := range []string{"nats_up 1", "workers 1", "slots 4", "running_runs 3", "restarted_runs_total 0"} {
		expect(t, scrape, http.StatusOK, "\nhookwell_fleet_"+series+"\n")
	}

	// A drain ends the runs under way, takes no more, and repeats none.
	worker.Signal(syscall.SIGTERM)
	s.until("it drains", func() bool { return s.worker("first").Draining })
	close(release)
	if state := worker.Wait(); !state.Success() || len(arrived) != slots-1 {
		t.Errorf("the drain ended with %v, after %d fetches", state, len(arrived))
	}
	worker = s.startWorker("second", slots)
	expectAll(t, hog, 5*slots)
	if len(arrived) != 5*slots {
		t.Errorf("%d deliveries made %d fetches", 5*slots, len(arrived))
	}

	// What a worker says once its token is revoked is not heard.
	url, arrived, release = stall(t)
	expect(t, hog.Post("", fetching(url)), http.StatusAccepted, "")
	<-arrived
	servertest.Do(s.Server, api.RevokeToken, control.TokenRef{ID: s.token.ID})
	close(release)
	if state := worker.Wait(); state.ExitCode() != 1 || s.Deliveries.Backlog() != 1 {
		t.Errorf("a revoked worker ended with %v, and the backlog is %d", state, s.Deliveries.Backlog())
	}
}

func TestOnlyWorkerTokensTakeRunsAndOnlyTheOperatorListsWorkers(t *testing.T) {
	s := startSite(t)
	if id, err := s.Control.Tokens.AuthenticateWorker(s.token.Token); id != s.token.ID || err != nil {
		t.Errorf("got %q, %v", id, err)
	}
	for _, kind := range []domain.TokenKind{domain.OwnerToken, domain.AgentToken} {
		token := servertest.Do(s.Server, api.CreateToken, control.NewToken{Kind: kind}).Token
		if _, err := s.Control.Tokens.AuthenticateWorker(token); domain.CodeOf(err) != domain.CodeUnauthorized {
			t.Errorf("an %s token as a worker's: %v", kind, err)
		}
	}
	operator, err := s.Control.Users.As(s.Operator.Name, "local")
	testkit.OK(t, err)
	user := control.Caller{Account: &domain.Account{Name: "ann"}, Kind: domain.OwnerToken}
	for _, caller := range []control.Caller{operator.AsAgent(), user} {
		if _, err := s.Control.Server.Workers(t.Context(), caller, control.None{}); domain.CodeOf(err) != domain.CodeForbidden {
			t.Errorf("%s as %s: got %v", caller.Account.Name, caller.Kind, err)
		}
	}
}
