package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/runtime/executor/fleet"
)

// natsFlags say how NATS knows this process, and this process NATS.
type natsFlags struct {
	NATSCreds string `name:"nats-creds" group:"NATS" help:"A NATS credentials file." type:"path" placeholder:"FILE"`
	NATSCA    string `name:"nats-ca" group:"NATS" help:"The authority that signed NATS's certificate, in PEM." type:"path" placeholder:"FILE"`
	NATSCert  string `name:"nats-cert" group:"NATS" help:"A client certificate for NATS, in PEM." type:"path" placeholder:"FILE"`
	NATSKey   string `name:"nats-key" group:"NATS" help:"The client certificate's key, in PEM." type:"path" placeholder:"FILE"`
}

func (f natsFlags) nats(url string) fleet.NATS {
	return fleet.NATS{URL: url, Credentials: f.NATSCreds, CA: f.NATSCA, Cert: f.NATSCert, Key: f.NATSKey}
}

type workerCmd struct {
	NATS         string   `name:"nats" required:"" help:"The NATS that the server uses." placeholder:"URL"`
	Slots        int      `help:"The most runs at once." default:"64"`
	Name         string   `help:"What the server calls this worker. The default is the host's name." env:"HOOKWELL_WORKER_NAME" placeholder:"NAME"`
	Cache        string   `help:"Keep compiled modules in this directory, which no other worker may use. The default is to write no file." env:"HOOKWELL_WORKER_CACHE" type:"path" placeholder:"DIR"`
	MemoryBudget byteSize `help:"The memory of all runs together." default:"1GiB"`
	natsFlags
	logFlags
}

func (c *workerCmd) Validate() error {
	if c.Slots < 1 || c.Slots > fleet.MaxSlots {
		return fmt.Errorf("--slots must be from 1 to %d", fleet.MaxSlots)
	}
	return checkMemoryBudget(c.MemoryBudget)
}

// Run works until a signal, and then drains. A second signal gives the runs that are left to other workers.
func (c *workerCmd) Run(ctx context.Context) error {
	if c.NATS == "" {
		return errors.New("--nats is empty: give the URL that the server has")
	}
	host, _ := os.Hostname() // A worker can do without a name.
	logger := c.logger()
	relaxTimers()
	worker, err := fleet.StartWorker(fleet.WorkerConfig{
		NATS: c.nats(c.NATS), Token: os.Getenv("HOOKWELL_TOKEN"), Name: cmp.Or(c.Name, host), Slots: c.Slots,
		CacheDir: c.Cache, MemoryBudget: int(c.MemoryBudget), Logger: logger,
	})
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		logger.Info("draining")
	case <-worker.Done():
	}
	draining, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return worker.Close(draining)
}

type workersCmd struct{ remote }

func (c *workersCmd) Run(ctx context.Context) error {
	return ask(ctx, &c.remote, api.ListWorkers, control.None{}, func(out control.Workers) {
		hint := "No worker has joined: start one with `hookwell worker --nats URL`."
		if !out.Enabled {
			hint = "This server runs exports itself. To use workers, start it with `hookwell serve --nats URL`."
		} else if out.Trouble != "" {
			hint = "NATS is not available: " + out.Trouble
		}
		table(out.Workers, "NAME\tSTATE\tRUNNING\tSLOTS\tFINISHED\tJOINED\tTOKEN", hint, func(w fleet.WorkerInfo) []any {
			return []any{w.Name, w.State(), w.Running, w.Slots, w.Finished, w.JoinedAt, w.TokenID}
		})
	})
}
