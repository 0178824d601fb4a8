package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"github.com/hookwell/hookwell/eventstore"
)

type restoreCmd struct {
	File string `arg:"" help:"The backup, or - for standard input."`
	dataFlag
	MasterKeyFile string `help:"The master key, which then stays outside the data directory. The default is FILE.key, which is copied into it." type:"path" placeholder:"FILE"`
	jsonFlag
}

type restoreReport struct {
	Data        string    `json:"data"`
	Events      uint64    `json:"events"`
	LastEventAt time.Time `json:"last_event_at"`
}

func (c *restoreCmd) Run(ctx context.Context) (err error) {
	file := os.Stdin
	if c.File != "-" {
		if file, err = os.Open(c.File); err != nil {
			return err
		}
		defer file.Close()
	}
	key, err := c.key()
	if err != nil {
		return err
	}
	into := eventstore.Options{Dir: c.Data, MasterKey: key, Logger: newLogger(slog.LevelWarn)}
	last, err := eventstore.Restore(untilDone{ctx: ctx, from: file}, into, c.MasterKeyFile == "")
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	if err != nil {
		return fmt.Errorf("cannot restore %s: %w", c.File, err)
	}
	return c.print(restoreReport{c.Data, last.Position, last.Time}, func() {
		command := "hookwell serve --data " + c.Data
		if c.MasterKeyFile != "" {
			command += " --master-key-file " + c.MasterKeyFile
		}
		say("Restored %d events, the last of %s. Deliveries that were queued then will run.", last.Position, cell(last.Time))
		say("Start it with the same --origin as before, and its URLs work:\n  %s", command)
	})
}

func (c *restoreCmd) key() ([]byte, error) {
	if c.MasterKeyFile != "" {
		return readMasterKey(c.MasterKeyFile)
	}
	key, err := readMasterKey(c.File + keySuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("a backup does not hold its master key: put the key beside it as %s%s, or give it with --master-key-file", c.File, keySuffix)
	}
	return key, err
}
