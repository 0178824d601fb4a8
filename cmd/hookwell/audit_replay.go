package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/projections/audit"
)

type auditReplayCmd struct {
	File string `arg:"" optional:"" help:"An export, or - for standard input. The default is the live log, whether or not the server is running."`
	At   moment `help:"Also show the state at this time: RFC 3339, a date, or how long ago, such as 2h." env:"-" placeholder:"TIME"`
	trustFlags
	masterKeyFlag
	remote
}

func (c *auditReplayCmd) Run(ctx context.Context) error {
	replay := c.replayLive
	if c.File != "" {
		replay = c.replayExport
	}
	report, err := replay(ctx)
	if err != nil {
		return err
	}
	if err := c.print(report, func() { showReport(report) }); err != nil || report.OK {
		return err
	}
	return errors.New("the replay found faults")
}

// withScratch runs a replay in this process.
func (c *auditReplayCmd) withScratch(run func(audit.Replay) error) error {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(audit.ReplayMemory)
	}
	dir, err := os.MkdirTemp("", "hookwell-replay-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	scratch, err := eventstore.OpenScratch(dir)
	if err != nil {
		return err
	}
	return errors.Join(run(audit.Replay{Scratch: scratch, At: c.At.Time}), scratch.Close())
}

func (c *auditReplayCmd) replayExport(ctx context.Context) (report audit.Report, err error) {
	key, earlier, err := c.read(ctx)
	if err != nil {
		return report, err
	}
	if c.Key == "" {
		note("Without --key no signature is checked, so anyone could have written this export.")
	}
	err = c.withScratch(func(replay audit.Replay) error {
		return readWithProgress(ctx, "Replaying", c.File, func(file *bufio.Reader) (err error) {
			report, err = replay.Export(ctx, file, key, earlier...)
			return err
		})
	})
	return report, err
}

// replayLive reads the data directory itself if no server has it, and otherwise asks the server.
func (c *auditReplayCmd) replayLive(ctx context.Context) (report audit.Report, err error) {
	if len(c.Checkpoint) > 0 {
		return report, errors.New("--checkpoint needs an export: make one with `hookwell audit export FILE`")
	}
	if c.Key != "" {
		note("--key checks an export, and is not used on the live log.")
	}
	bar := newProgress("Replaying", 1)
	defer bar.close()
	if c.URL == "" {
		if report, err = c.replayStopped(ctx, bar); !errors.Is(err, eventstore.ErrInUse) {
			return report, err
		}
	}
	client, err := c.client()
	if err != nil {
		return report, err
	}
	err = api.ReplayLog.Each(ctx, client, control.ReplayOptions{At: c.At.Time}, func(p control.ReplayProgress) error {
		if bar.show(p.Done, p.Total); p.Report != nil {
			report = *p.Report
		}
		return nil
	})
	return report, err
}

func (c *auditReplayCmd) replayStopped(ctx context.Context, bar progress) (report audit.Report, err error) {
	store, err := eventstore.OpenReadOnly(c.Data)
	if err != nil {
		return report, err
	}
	if err := c.unlockVault(store); err != nil {
		return report, errors.Join(err, store.Close())
	}
	err = c.withScratch(func(replay audit.Replay) (err error) {
		replay.Progress = func(done, total uint64) error {
			bar.show(done, total)
			return nil
		}
		report, err = replay.Live(ctx, store.Store)
		return err
	})
	return report, errors.Join(err, store.Close())
}

// unlockVault lets the replay check the vault too, if there is a master key to be had.
func (c *auditReplayCmd) unlockVault(store *eventstore.Bare) error {
	key, err := c.masterKey()
	if err != nil {
		return err
	}
	if _, err := os.Stat(eventstore.MasterKeyPath(c.Data)); err != nil && key == nil {
		note("Without --master-key-file, the stored bodies and results are not checked against the log.")
		return nil
	}
	return store.UnlockVault(key)
}

func showReport(r audit.Report) {
	say("Replayed %d events: %d deliveries were accepted for a run, of which %d are still queued.\n", r.Events, r.Deliveries, r.Queued)
	table(r.Projections, "PROJECTION\tRESULT", "", func(p audit.Comparison) []any {
		switch {
		case !p.Compared:
			return []any{p.Name, "rebuilt"}
		case p.Differences > 0:
			return []any{p.Name, fmt.Sprintf("DIFFERS in %d rows at event %d: %s", p.Differences, p.Position, p.First)}
		}
		return []any{p.Name, fmt.Sprintf("rebuilt, and its %d rows match the live ones at event %d", p.Rows, p.Position)}
	})
	say("")
	table(r.Rules, "RULE\tRESULT\tMEANING", "", func(rule audit.Rule) []any {
		if rule.Broken > 0 {
			return []any{rule.Name, fmt.Sprintf("BROKEN %d×", rule.Broken), rule.Says}
		}
		return []any{rule.Name, "kept", rule.Says}
	})
	if r.UncheckedBodies > 0 {
		say("\nNot checked: %d bodies of data format 1, which are not kept as they arrived.", r.UncheckedBodies)
	}
	if r.SignatureChecked {
		say("\nThe log is signed by the given key.")
	} else {
		say("\nNo signature was checked: that takes an export, and --key.")
	}
	if len(r.Violations) > 0 {
		say("")
		table(r.Violations, "EVENT\tRULE\tFAULT", "", func(v audit.Violation) []any { return []any{v.Position, v.Rule, v.Message} })
	}
	if r.ClockStepCount > 0 {
		say("\nThe server's clock was set back %d×, and each time the rate windows began again:", r.ClockStepCount)
		table(r.ClockSteps, "EVENT\tFROM\tTO", "", func(s audit.ClockStep) []any { return []any{s.Position, s.From, s.To} })
	}
	if r.State != nil {
		showPastState(r.State)
	}
}

func showPastState(s *audit.State) {
	say("\nAt %s, after event %d, with %d queued:", cell(s.At), s.Position, s.Queued)
	if len(s.Accounts) == 0 {
		say("  nothing had been set up")
	}
	line := func(depth int, format string, args ...any) {
		say("%s%s", strings.Repeat("  ", depth), oneLine(fmt.Sprintf(format, args...)))
	}
	for _, account := range s.Accounts {
		line(1, "account %s", account.Name)
		for _, token := range account.Tokens {
			line(2, "%s token %s %s", token.Kind, token.ID, token.Name)
		}
		for _, secret := range account.Secrets {
			line(2, "secret %s, set %s%s", secret.Name, cell(secret.SetAt), hostsAs(", approved for ", secret.Hosts))
			for _, approval := range secret.Approvals {
				line(3, "goes to %s", approval)
			}
		}
		for _, pkg := range account.Packages {
			line(2, "package %s, version %d, published %s%s", pkg.KodyID, pkg.Version, cell(pkg.PublishedAt), hostsAs(", may fetch from ", pkg.AllowedHosts))
			if len(pkg.Variables)+len(pkg.ExposedSecrets) > 0 {
				line(3, "variables: %s; exposed secrets: %s", cell(pkg.Variables), cell(pkg.ExposedSecrets))
			}
			for _, webhook := range pkg.Webhooks {
				line(3, "webhook %s: %s", webhook.Name, describeWebhookState(webhook))
				for _, reveal := range webhook.Reveals {
					line(4, "revealed to %s %d×, last URL %d at %s", reveal.Actor, reveal.Count, reveal.Generation, cell(reveal.Last))
				}
			}
		}
	}
}

func hostsAs(lead string, hosts []string) string {
	if len(hosts) == 0 {
		return ""
	}
	return lead + cell(hosts)
}

func describeWebhookState(w audit.WebhookState) string {
	switch {
	case !w.Declared:
		return "no longer declared"
	case !w.Enabled:
		return fmt.Sprintf("disabled, on URL %d", w.Generation)
	case !w.PreviousUntil.IsZero():
		return fmt.Sprintf("enabled, on URL %d, and URL %d still worked", w.Generation, w.Generation-1)
	}
	return fmt.Sprintf("enabled, on URL %d", w.Generation)
}
