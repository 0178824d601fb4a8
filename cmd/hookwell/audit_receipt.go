package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/projections/audit"
)

// contentFlags name the files that a receipt's commitments are held against.
type contentFlags struct {
	Body   string `help:"A file with the delivery's body, byte for byte as it was sent." env:"-" placeholder:"FILE"`
	Result string `help:"A file with a run's result, byte for byte." env:"-" placeholder:"FILE"`
	Writes string `help:"A file with a run's storage writes, as docs/formats.md spells them." env:"-" placeholder:"FILE"`
}

// partFile is a file that is said to be a part of a delivery.
type partFile struct {
	part domain.Part
	hash domain.Hash
	// endsWithNewline is the commonest reason for a file not to match.
	endsWithNewline bool
}

type partFiles []partFile

// contents hashes the files. other is a further path that the command reads.
func (f contentFlags) contents(ctx context.Context, other string) (files partFiles, _ error) {
	stdinTaken := other == "-"
	paths := []string{f.Body, f.Result, f.Writes}
	for i, part := range []domain.Part{domain.PartBody, domain.PartResult, domain.PartWrites} {
		if paths[i] == "" {
			continue
		}
		if paths[i] == "-" && stdinTaken {
			return nil, errors.New("only one file can be standard input")
		}
		stdinTaken = stdinTaken || paths[i] == "-"
		content, err := readBody(ctx, paths[i])
		if err != nil {
			return nil, fmt.Errorf("--%s: %w", part, err)
		}
		newline := part != domain.PartWrites && bytes.HasSuffix(content, []byte("\n"))
		files = append(files, partFile{part, sha256.Sum256(content), newline})
	}
	return files, nil
}

// explain adds to the refusal of a file what may be wrong with it.
func (files partFiles) explain(err error) error {
	for _, file := range files {
		if file.endsWithNewline && strings.Contains(err.Error(), "is not the "+string(file.part)) {
			return fmt.Errorf("%w (the file ends with a line break, which an editor or a shell may have added)", err)
		}
	}
	return err
}

func (files partFiles) check(receipt *audit.Proved) (matches map[domain.Part]uint64, err error) {
	matches = map[domain.Part]uint64{}
	for _, file := range files {
		if matches[file.part], err = receipt.Check(file.part, file.hash); err != nil {
			return nil, files.explain(err)
		}
	}
	return matches, nil
}

type auditReceiptCmd struct {
	ID string `arg:"" name:"delivery" help:"The delivery's id."`
	contentFlags
	remote
}

// Run prints JSON with or without --json. Only the files' hashes go to the server.
func (c *auditReceiptCmd) Run(ctx context.Context) error {
	files, err := c.contents(ctx, "")
	if err != nil {
		return err
	}
	request := control.ReceiptRequest{ID: c.ID, SHA256: map[domain.Part]string{}}
	for _, file := range files {
		request.SHA256[file.part] = fmt.Sprintf("%x", file.hash)
	}
	receipt, err := call(ctx, &c.connection, api.DeliveryReceipt, request)
	if err != nil {
		return files.explain(err)
	}
	return printJSON(receipt, jsontext.WithIndent("  "))
}

func linesOf(events []*domain.Event) (lines []jsontext.Value) {
	for _, e := range events {
		lines = append(lines, e.Line)
	}
	return lines
}

func showReceipt(receipt *audit.Proved, matches map[domain.Part]uint64) {
	first := receipt.Events[0]
	target, _ := domain.TargetOf(first.Data)
	pkg := target.Package
	if len(receipt.Published) > 0 {
		pkg = receipt.Published[0].Data.(*domain.PackagePublished).KodyID
	}
	say("OK: these events of %s are in the signed log of %d events.", first.DeliveryID(), receipt.Checkpoint.N)
	for _, e := range receipt.Events {
		say("  %d  %s  %s", e.Position, cell(e.Time), oneLine(audit.Summary(e, pkg, domain.Epochs{{Name: first.Epoch}})))
	}
	for _, e := range receipt.Published {
		say("%s", oneLine(describeVersion(e, target.Webhook)))
	}
	for _, opening := range receipt.Openings {
		switch position, given := matches[opening.Part]; {
		case !given:
			say("Not checked: the receipt opens the %s of event %d. Give the file with --%[1]s.", opening.Part, opening.Position)
		case position == opening.Position:
			say("The --%s file is, byte for byte, what event %d commits to.", opening.Part, position)
		}
	}
}

// describeVersion says how a published version declared a webhook, and which code that ran.
func describeVersion(e *domain.Event, name string) string {
	release := &e.Data.(*domain.PackagePublished).Release
	text := fmt.Sprintf("Version %d, published in event %d,", release.Version, e.Position)
	webhook := release.Webhook(name)
	if webhook == nil {
		return text + " does not declare " + name + "."
	}
	verification := "by its URL alone"
	if webhook.Verification.Verifies() {
		verification = "as " + webhook.Verification.Type
	}
	text += " verifies " + name + " " + verification
	switch program := release.Programs[webhook.Export]; {
	case program.Script != "":
		return text + " and runs the script " + program.Script + "."
	case program.Module != "":
		return text + " and runs the module " + program.Module + "."
	}
	return text + "."
}
