package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/lmittmann/tint"
	"golang.org/x/term"

	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/ingress/server"
)

// drainGrace is how much longer than two deadlines a drain may last: that of a run under way at the signal, and that of
// a sync call that came just before the listener closed.
const drainGrace = 5 * time.Second

type engineFlag struct {
	JSEngine string `name:"js-engine" help:"The JavaScript engine's file, for a machine without npm." type:"path" placeholder:"FILE"`
}

type serveCmd struct {
	dataFlag
	Listen      string        `help:"The address for senders. The default is 127.0.0.1:8787 or, with --acme, :443." placeholder:"ADDRESS"`
	AdminListen string        `help:"The address for the pages, the API, MCP and metrics. The default is 127.0.0.1:8788 or, with --acme, the port of --admin-origin." placeholder:"ADDRESS"`
	Origin      string        `help:"Where senders reach --listen, as minted URLs begin. The default is that address." placeholder:"URL"`
	AdminOrigin string        `help:"Where browsers reach --admin-listen, if by a name or through a proxy." placeholder:"URL"`
	User        string        `help:"The name of the first account, on the first start." default:"me"`
	RunTimeout  time.Duration `help:"The deadline of a run." default:"90s"`
	operatorFlags
	NATS string `name:"nats" group:"NATS" help:"Run no export here, and send them all to the workers on this NATS." placeholder:"URL"`
	natsFlags
	engineFlag
	githubFlags
}

func (c *serveCmd) Validate() error {
	if c.RunTimeout <= 0 {
		return errors.New("--run-timeout must be above zero")
	}
	if c.ACME == "" && c.ACMEDirectory+c.ACMERoots != "" {
		return errors.New("the settings for ACME need --acme")
	}
	if c.NATS == "" && c.natsFlags != (natsFlags{}) {
		return errors.New("the settings for NATS need --nats")
	}
	return nil
}

func (c *serveCmd) Run(ctx context.Context) error {
	logger := c.logger()
	addProcessorsForTheDisk()
	relaxTimers()
	config, err := c.configure(server.Config{
		Store: eventstore.Options{Dir: c.Data}, Listen: c.Listen, AdminListen: c.AdminListen, Origin: c.Origin, AdminOrigin: c.AdminOrigin, User: c.User,
		RunTimeout: c.RunTimeout, JSEngine: c.JSEngine, GitHub: c.github(), NATS: c.nats(c.NATS), Logger: logger,
	})
	if err != nil {
		return err
	}
	if err := takeSockets(&config); err != nil {
		return err
	}
	s, err := server.Start(ctx, config)
	if err != nil {
		return err
	}
	logger.Info("ready", "listen", s.IngressAddr.String(), "admin", s.AdminURL, "origin", s.Origin.String(),
		"user", s.Operator.Name, "data", c.Data, "backlog", s.Deliveries.Backlog())
	if c.LogFormat == "json" {
		// A collector reads this stream, so a link would be kept, and would not parse.
		if s.Operator.PasswordSetAt.IsZero() {
			logger.Info("to use the pages, run `hookwell user passwd " + s.Operator.Name + "`")
		}
	} else if err := offerSetup(ctx, s); err != nil {
		logger.Warn("cannot make a set-up link", "error", err)
	}
	go freeMemoryWhenQuiet(ctx, s.Store)
	return serveUntilDone(ctx, s, 2*c.RunTimeout+drainGrace, logger)
}

// serveUntilDone waits for a signal and then drains the server. A second signal abandons the runs that are left.
func serveUntilDone(ctx context.Context, s *server.Server, patience time.Duration, logger *slog.Logger) (err error) {
	select {
	case <-ctx.Done():
	case err = <-s.Failed():
	}
	logger.Info("draining", "runs", s.Deliveries.Running())
	draining, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	draining, cancel := context.WithTimeout(draining, patience)
	defer cancel()
	return errors.Join(err, s.Close(draining))
}

func newLogger(level slog.Level) *slog.Logger {
	if term.IsTerminal(int(os.Stderr.Fd())) {
		return slog.New(tint.NewTextHandler(os.Stderr, &tint.Options{Level: level, TimeFormat: time.TimeOnly}))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
}
