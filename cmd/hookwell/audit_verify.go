package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/schollz/progressbar/v3"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/tree"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/projections/audit"
)

const (
	// maxNoteBytes bounds a file with a key or a checkpoint.
	maxNoteBytes = 64 << 10
	readAhead    = 256 << 10
)

// trustFlags are what an auditor holds a file against.
type trustFlags struct {
	Key        string   `help:"The verifier key that 'hookwell audit key' printed, or a file with it."`
	Checkpoint []string `help:"A file with an earlier checkpoint, to prove that the log has only grown since. May be repeated." sep:"none" env:"-" placeholder:"FILE"`
}

func (f trustFlags) read(ctx context.Context) (key tree.Key, earlier []tree.Checkpoint, err error) {
	if f.Key != "" {
		if key, err = f.readKey(ctx); err != nil {
			return key, nil, err
		}
	}
	for _, path := range f.Checkpoint {
		text, err := readNote(ctx, path)
		if err != nil {
			return key, nil, err
		}
		var head control.SignedCheckpoint
		if json.Unmarshal([]byte(text), &head) == nil {
			text = strings.TrimSpace(head.Checkpoint)
		}
		checkpoint, err := key.OpenCheckpoint(text + "\n")
		if err != nil {
			return key, nil, fmt.Errorf("%s: %w", path, err)
		}
		earlier = append(earlier, checkpoint)
	}
	return key, earlier, nil
}

func (f trustFlags) readKey(ctx context.Context) (tree.Key, error) {
	key, notKey := tree.ParseKey(f.Key)
	if notKey == nil {
		return key, nil
	}
	if _, err := os.Stat(f.Key); err != nil {
		return key, fmt.Errorf("--key names no file, and %w", notKey)
	}
	text, err := readNote(ctx, f.Key)
	if err != nil {
		return key, err
	}
	var printed control.VerifierKey
	if json.Unmarshal([]byte(text), &printed) == nil {
		text = printed.Key
	}
	return tree.ParseKey(text)
}

// readNote reads a small text file, without what an editor or a mail program may have added to it.
func readNote(ctx context.Context, path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := audit.PlainText(file)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	content, err := readUpTo(ctx, text, path, maxNoteBytes)
	return strings.TrimSpace(strings.ReplaceAll(string(content), "\r\n", "\n")), err
}

// readWithProgress calls read with a file, or for "-" with standard input. Its error names the file.
func readWithProgress(ctx context.Context, what, path string, read func(*bufio.Reader) error) (err error) {
	file, size := os.Stdin, int64(-1)
	if path == "-" {
		path = "standard input"
	} else {
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer file.Close()
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		size = info.Size()
	}
	bar := newProgress(what, size, progressbar.OptionShowBytes(true))
	defer bar.close()
	// The pipe lets Ctrl-C end a read of a terminal.
	piped, pipe := io.Pipe()
	defer piped.Close()
	defer context.AfterFunc(ctx, func() { pipe.CloseWithError(errors.New("interrupted")) })()
	go func() {
		_, err := io.CopyBuffer(pipe, io.TeeReader(file, bar), make([]byte, readAhead))
		pipe.CloseWithError(err)
	}()
	if err := read(bufio.NewReader(piped)); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

type auditVerifyCmd struct {
	File string `arg:"" help:"An export or a receipt, or - for standard input."`
	trustFlags
	contentFlags
	jsonFlag
}

// verdict is what verify prints as JSON, whether or not the file is sound.
type verdict struct {
	OK    bool   `json:"ok"`
	Error string `json:"error,omitempty"`
	Line  uint64 `json:"line,omitzero"`
	// From is an export's first position. Size and Root are the checkpoint's.
	From uint64 `json:"from,omitzero"`
	Size int64  `json:"size,omitzero"`
	Root string `json:"root,omitempty"`
	// Extends has the sizes of the earlier checkpoints.
	Extends []int64 `json:"extends,omitempty"`
	// Events and Published are a receipt's. Matches has, for each file that was given, the event that commits to it.
	Events    []jsontext.Value       `json:"events,omitempty"`
	Published []jsontext.Value       `json:"published,omitempty"`
	Matches   map[domain.Part]uint64 `json:"matches,omitempty"`
}

func (c *auditVerifyCmd) Run(ctx context.Context) error {
	if c.Key == "" {
		return errors.New("give the log's verifier key with --key: its operator prints it with `hookwell audit key`")
	}
	key, earlier, err := c.read(ctx)
	if err != nil {
		return err
	}
	contents, err := c.contents(ctx, c.File)
	if err != nil {
		return err
	}
	var export audit.Verified
	var receipt *audit.Proved
	var matches map[domain.Part]uint64
	err = readWithProgress(ctx, "Verifying", c.File, func(file *bufio.Reader) (err error) {
		switch isReceipt := audit.IsReceipt(file); {
		case !isReceipt && len(contents) > 0:
			err = errors.New("an export opens no commitment: make a receipt with `hookwell audit receipt ID --body FILE`")
		case !isReceipt:
			export, err = audit.Verify(file, key, earlier...)
		case len(earlier) > 0:
			err = errors.New("a receipt cannot be held against an earlier checkpoint: that takes an export")
		default:
			if receipt, err = audit.VerifyReceipt(file, key); err == nil {
				export.Checkpoint = receipt.Checkpoint
				matches, err = contents.check(receipt)
			}
		}
		return err
	})
	if err != nil {
		out := verdict{Error: err.Error()}
		if at, is := errors.AsType[*audit.LineError](err); is {
			out.Line = at.Line
		}
		return errors.Join(err, c.print(out, func() {}))
	}
	out := verdict{OK: true, From: export.From, Size: export.Checkpoint.N, Root: export.Checkpoint.Hash.String()}
	for _, old := range earlier {
		out.Extends = append(out.Extends, old.N)
	}
	if receipt != nil {
		out.Events, out.Published, out.Matches = linesOf(receipt.Events), linesOf(receipt.Published), matches
	}
	return c.print(out, func() { showVerdict(out, receipt) })
}

func showVerdict(v verdict, receipt *audit.Proved) {
	switch {
	case receipt != nil:
		showReceipt(receipt, v.Matches)
	case v.From > uint64(v.Size):
		say("OK: the export has no events, and the signed log has %d.", v.Size)
	case v.From > 1:
		say("OK: events %d to %d are as they were signed. The %d before them are not in this export.", v.From, v.Size, v.From-1)
	default:
		say("OK: all %d events are as they were signed.", v.Size)
	}
	for _, size := range v.Extends {
		say("The log has only grown since the checkpoint of %d events.", size)
	}
	say("Root: %s", v.Root)
}
