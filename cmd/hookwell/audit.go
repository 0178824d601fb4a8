package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

type auditCmd struct {
	Log        auditLogCmd        `cmd:"" help:"List events, newest first." example:"hookwell audit log --actions --since 24h\nhookwell audit log --package my-package --type URLRevealed --csv > reveals.csv"`
	Key        auditKeyCmd        `cmd:"" help:"Print the key that verifies the log's signatures." example:"hookwell audit key > hookwell.pub"`
	Checkpoint auditCheckpointCmd `cmd:"" help:"Print the log's signed head, for an auditor to keep." example:"hookwell audit checkpoint > january.checkpoint"`
	Export     auditExportCmd     `cmd:"" help:"Write the whole log as signed JSON Lines, as the operator." example:"hookwell audit export log.jsonl"`
	Follow     auditFollowCmd     `cmd:"" help:"Keep a verified copy of the log, print new events as JSON lines, and fail at a fork." example:"hookwell audit follow ./audit-copy --url https://admin.example.com >> events.jsonl"`
	Receipt    auditReceiptCmd    `cmd:"" help:"Print a proof of one delivery, which shows no other." example:"hookwell audit receipt dlv_42 > dlv_42.json\nhookwell audit receipt dlv_42 --body event.json > dlv_42.json"`
	Verify     auditVerifyCmd     `cmd:"" help:"Check an export or a receipt. It needs no server." example:"hookwell audit verify log.jsonl --key hookwell.pub --checkpoint january.checkpoint\nhookwell audit verify dlv_42.json --key hookwell.pub --body event.json"`
	Replay     auditReplayCmd     `cmd:"" help:"Rebuild every projection from the log or an export, and check the rules." example:"hookwell audit replay\nhookwell audit replay log.jsonl --key hookwell.pub --at 2027-01-31T09:00:00Z"`
	Rerun      auditRerunCmd      `cmd:"" help:"Run kept deliveries again on their recordings, with no side effect." example:"hookwell audit rerun dlv_42\nhookwell audit rerun --against ./my-package --limit 500"`
}

type auditKeyCmd struct{ remote }

func (c *auditKeyCmd) Run(ctx context.Context) error {
	return ask(ctx, &c.remote, api.AuditKey, control.None{}, func(out control.VerifierKey) { say("%s", out.Key) })
}

type auditCheckpointCmd struct{ remote }

func (c *auditCheckpointCmd) Run(ctx context.Context) error {
	return ask(ctx, &c.remote, api.Checkpoint, control.None{}, func(out control.SignedCheckpoint) { fmt.Print(printable(out.Checkpoint)) })
}

type auditExportCmd struct {
	File string `arg:"" help:"The file to write, or - for standard output."`
	From uint64 `help:"The position of the first event. To go on from a checkpoint, give its size plus one." default:"1" env:"-" placeholder:"POSITION"`
	remote
}

type exportReport struct {
	File  string `json:"file"`
	Bytes int64  `json:"bytes"`
	Key   string `json:"key"`
}

func (c *auditExportCmd) Run(ctx context.Context) error {
	if info, err := os.Stat(c.File); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file: name one such as log.jsonl, or - for standard output", c.File)
	}
	client, err := c.client()
	if err != nil {
		return err
	}
	key, err := api.AuditKey.Call(ctx, client, control.None{})
	if err != nil {
		return err
	}
	export, err := api.ExportLog.Call(ctx, client, control.ExportRange{From: c.From})
	if err != nil {
		return err
	}
	defer export.Close()
	if c.File == "-" {
		_, err := io.Copy(os.Stdout, export)
		return err
	}
	size, err := writePrivately(c.File, func(file *os.File) error {
		bar := newProgress("Exporting", -1, progressbar.OptionShowBytes(true))
		defer bar.close()
		_, err := io.Copy(io.MultiWriter(file, bar), export)
		return err
	})
	if err != nil {
		return err
	}
	return c.print(exportReport{c.File, size, key.Key}, func() {
		say("Wrote %s (%d bytes). To check it, anywhere:\n  hookwell audit verify %[1]s --key %[3]s", c.File, size, key.Key)
	})
}

// progress is a bar on standard error, if that is a terminal. A total of -1 is unknown.
type progress struct{ *progressbar.ProgressBar }

func newProgress(what string, total int64, options ...progressbar.Option) progress {
	return progress{progressbar.NewOptions64(total, append(options,
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionSetDescription(what), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionShowCount(),
		progressbar.OptionClearOnFinish(), progressbar.OptionSetWidth(30), progressbar.OptionSetSpinnerChangeInterval(0),
	)...)}
}

// A bar that cannot be drawn stops nothing.

func (p progress) Write(bytes []byte) (int, error) {
	_ = p.Add(len(bytes))
	return len(bytes), nil
}

func (p progress) show(done, total uint64) {
	if p.GetMax64() != int64(total) {
		p.ChangeMax64(int64(total))
	}
	_ = p.Set64(int64(done))
}

func (p progress) close() { _ = p.Clear() }
