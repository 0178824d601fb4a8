package fleet_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/executortest"
	"github.com/hookwell/hookwell/runtime/executor/fleet"
	"github.com/hookwell/hookwell/runtime/executor/fleet/fleettest"
	"github.com/hookwell/hookwell/runtime/executor/sandbox"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

func TestMain(m *testing.M) {
	sandbox.RunIfChild()
	fleettest.RunIfWorker()
	os.Exit(m.Run())
}

const patience = 2 * time.Second

// startFleet returns a fleet, and the settings of a worker that it accepts.
func startFleet(t *testing.T, via fleet.NATS, modules executor.Modules) (*fleet.Fleet, fleet.WorkerConfig) {
	secret := []byte(rand.Text() + rand.Text())
	token, err := fleet.WorkerToken("hwt_"+rand.Text(), secret)
	testkit.OK(t, err)
	f, err := fleet.Start(fleet.Config{NATS: via, Secret: secret, Modules: modules, Patience: patience, Logger: slog.New(slog.DiscardHandler)})
	testkit.OK(t, err)
	t.Cleanup(func() { testkit.OK(t, f.Close()) })
	testkit.OK(t, f.Admit(func(given string) (string, error) {
		if given != token {
			return "", errors.New("not this server's token")
		}
		return "tok_test", nil
	}))
	return f, fleet.WorkerConfig{NATS: via, Token: token}
}

func startWorker(t *testing.T, config fleet.WorkerConfig) *fleet.Worker {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	worker, err := fleet.StartWorker(config)
	testkit.OK(t, err)
	t.Cleanup(func() { _ = worker.Close(t.Context()) })
	return worker
}

func awaitWorker(t *testing.T, f *fleet.Fleet) {
	testkit.Eventually(t, "a worker has joined", func() bool { return f.Capacity().Unavailable == nil })
}

func TestExecutorSuite(t *testing.T) {
	t.Parallel()
	via := fleet.NATS{URL: fleettest.StartNATS(t).URL}
	executortest.Run(t, func(modules executor.Modules) executortest.Subject {
		f, config := startFleet(t, via, modules)
		config.CacheDir = t.TempDir()
		worker := fleettest.StartWorker(t, config)
		awaitWorker(t, f)
		return executortest.Subject{Runner: f, Close: f.Close, Kill: func() {
			worker.Kill()
			worker = fleettest.StartWorker(t, config)
		}}
	})
}

// padded returns a module of this size, by adding a custom section.
func padded(module []byte, size int) []byte {
	n := size - len(module) - 5
	return append(append(bytes.Clone(module), 0, byte(n)|0x80, byte(n>>7)|0x80, byte(n>>14)|0x80, byte(n>>21)), append([]byte{1, 'x'}, make([]byte, n-2)...)...)
}

func TestLargestModule(t *testing.T) {
	t.Parallel()
	modules := &guesttest.Modules{}
	f, config := startFleet(t, fleet.NATS{URL: fleettest.StartNATS(t).URL}, modules)
	program := domain.Program{Module: modules.Put(padded(guesttest.Build(t, guesttest.PushPlain), executor.MaxModuleBytes))}
	startWorker(t, config)
	outcome, err := f.Execute(t.Context(), &executor.Run{Program: program, Input: guesttest.Push(t), Timeout: time.Minute}, nil)
	if err != nil || !bytes.Contains(outcome.Result, []byte("example/widgets")) {
		t.Errorf("got %s %s %s, %v", outcome.Result, outcome.Failure, outcome.Detail, err)
	}
}

// A client of the test's own NATS, with no token, sees every message and publishes each of Hookwell's again,
// as it was and altered.
func TestNATSIsTrustedWithNothing(t *testing.T) {
	t.Parallel()
	url, modules := fleettest.StartNATS(t).URL, &guesttest.Modules{}
	program := modules.Program(t, "guests/probe")
	other, err := nats.Connect(url, nats.NoEcho())
	testkit.OK(t, err)
	defer other.Close()
	var mu sync.Mutex
	var seen []byte
	_, err = other.Subscribe(">", func(m *nats.Msg) {
		mu.Lock()
		seen = append(append(seen, m.Subject...), m.Data...)
		mu.Unlock()
		// Offers that JetStream hands out have a reply subject.
		if strings.HasPrefix(m.Subject, "hookwell.") && m.Reply == "" {
			_ = other.Publish(m.Subject, m.Data)
			m.Data[0]++
			_ = other.Publish(m.Subject, m.Data)
		}
	})
	testkit.OK(t, errors.Join(err, other.Flush()))

	f, config := startFleet(t, fleet.NATS{URL: url}, modules)
	startWorker(t, config)
	body, reply := rand.Text(), rand.Text()
	var calls atomic.Int64
	outcome, err := f.Execute(t.Context(), &executor.Run{
		Program: program, Timeout: time.Minute, Input: guesttest.Params(`{"do": "fetch", "urls": ["https://example.com/` + body + `"]}`),
	}, guesttest.HostFunc(func(context.Context, executor.Call) executor.Reply {
		calls.Add(1)
		time.Sleep(patience * 3 / 2) // Repeats of the offer come round meanwhile.
		return executor.Reply{Meta: []byte(`{"status":200}`), Body: []byte(reply)}
	}))
	if err != nil || string(outcome.Result) != `["`+reply+`"]` || calls.Load() != 1 || len(f.Status().Workers) != 1 {
		t.Errorf("got %s %s, %v, after %d calls, with %+v", outcome.Result, outcome.Detail, err, calls.Load(), f.Status())
	}

	js, err := jetstream.New(other)
	testkit.OK(t, err)
	testkit.Eventually(t, "NATS holds nothing", func() bool {
		info := <-js.ListStreams(t.Context()).Info()
		return info != nil && info.State.LastSeq >= 3 && info.State.Msgs == 0
	})
	mu.Lock()
	defer mu.Unlock()
	module, _ := modules.Get(program.Module)
	if len(seen) < len(module) {
		t.Fatalf("only %d bytes were seen", len(seen))
	}
	for name, plain := range map[string]string{"body": body, "reply": reply, "token": config.Token[:24], "module": string(module[:64]), "hash": program.Module} {
		if bytes.Contains(seen, []byte(plain)) {
			t.Errorf("the %s crossed NATS in the clear", name)
		}
	}
}

func TestLostOffersArePublishedAgain(t *testing.T) {
	t.Parallel()
	url, modules := fleettest.StartNATS(t).URL, &guesttest.Modules{}
	f, config := startFleet(t, fleet.NATS{URL: url}, modules)
	startWorker(t, config)
	awaitWorker(t, f)
	other, err := nats.Connect(url)
	testkit.OK(t, err)
	defer other.Close()
	js, err := jetstream.New(other)
	testkit.OK(t, err)
	name := <-js.StreamNames(t.Context()).Name()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	execute := func() {
		t.Helper()
		run := &executor.Run{Program: modules.Program(t, "guests/table-residue.wat"), Input: guesttest.Params("{}")}
		if outcome, err := f.Execute(ctx, run, nil); string(outcome.Result) != "true" {
			t.Fatalf("got %+v, %v", outcome, err)
		}
	}

	// The stream is deleted while the connections stay up.
	testkit.OK(t, js.DeleteStream(ctx, name))
	execute()

	// Offers go nowhere for a while, and nothing tells the server.
	stream, err := js.Stream(ctx, name)
	testkit.OK(t, err)
	sound := stream.CachedInfo().Config
	deaf := sound
	deaf.Subjects = []string{"elsewhere"}
	_, err = js.UpdateStream(ctx, deaf)
	testkit.OK(t, err)
	mend := time.AfterFunc(patience/2, func() { _, _ = js.UpdateStream(ctx, sound) })
	defer mend.Stop()
	execute()
}

func TestTokens(t *testing.T) {
	t.Parallel()
	via := fleet.NATS{URL: fleettest.StartNATS(t).URL}
	f, config := startFleet(t, via, nil)
	for _, token := range []string{"", "hwt_anownerstoken", config.Token[:len(config.Token)-2]} {
		if _, err := fleet.StartWorker(fleet.WorkerConfig{NATS: via, Token: token}); err == nil || !strings.Contains(err.Error(), "token create --worker") {
			t.Errorf("%q: got %v", token, err)
		}
	}
	wrong := startWorker(t, fleet.WorkerConfig{NATS: via, Token: "x" + config.Token})
	<-wrong.Done()
	if err := wrong.Close(t.Context()); err == nil || !strings.Contains(err.Error(), "not this server's token") || f.Capacity().Slots != 0 {
		t.Errorf("got %v, and %d slots", err, f.Capacity().Slots)
	}

	// Another server on the same NATS does not get this one's workers.
	second, _ := startFleet(t, via, nil)
	config.Token = "\ufeff" + config.Token + "\r\n"
	startWorker(t, config)
	awaitWorker(t, f)
	if domain.CodeOf(second.Capacity().Unavailable) != domain.CodeUnavailable {
		t.Errorf("the other server has %+v", second.Status())
	}
}
