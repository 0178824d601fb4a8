package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/term"

	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

// keySuffix names the copy of the master key that goes beside a backup.
const keySuffix = ".key"

type backupCmd struct {
	File       string `arg:"" help:"The backup to write, or - for standard output."`
	Force      bool   `help:"Replace the file if it exists."`
	WithoutKey bool   `help:"Do not copy the data directory's master key to FILE.key, since you have it elsewhere."`
	remote
}

type backupReport struct {
	File  string `json:"file"`
	Bytes int64  `json:"bytes"`
	// KeyFile is empty if the master key was not copied.
	KeyFile string `json:"key_file,omitempty"`
}

func (c *backupCmd) Run(ctx context.Context) error {
	if c.File == "-" {
		if term.IsTerminal(int(os.Stdout.Fd())) {
			return errors.New("a backup is not text: give a file, or send standard output to one")
		}
		err := c.write(ctx, os.Stdout)
		if err == nil {
			note("%s", c.keyAdvice(""))
		}
		return err
	}
	report, err := c.toFile(ctx)
	if err != nil {
		return err
	}
	return c.print(report, func() {
		say("Wrote %s (%d bytes): the log, packages, URLs, secrets, storage and queued deliveries of every account.", report.File, report.Bytes)
		say("%s", c.keyAdvice(report.KeyFile))
	})
}

func (c *backupCmd) toFile(ctx context.Context) (report backupReport, err error) {
	if info, err := os.Stat(c.File); err == nil && !info.Mode().IsRegular() {
		return report, fmt.Errorf("%s is not a file: name the backup, such as hookwell.tar.gz", c.File)
	} else if err == nil && !c.Force {
		return report, fmt.Errorf("%s exists: choose another name, or replace it with --force", c.File)
	}
	report.File = c.File
	report.Bytes, err = writePrivately(c.File, func(file *os.File) error {
		if err := c.write(ctx, file); err != nil {
			return err
		}
		return eventstore.CheckBackup(untilDone{ctx: ctx, from: io.NewSectionReader(file, 0, math.MaxInt64)})
	})
	if err != nil {
		return report, err
	}
	if c.WithoutKey || !c.keyIsInside() {
		return report, nil
	}
	report.KeyFile = c.File + keySuffix
	_, err = writePrivately(report.KeyFile, func(to *os.File) error {
		key, err := os.ReadFile(eventstore.MasterKeyPath(c.Data))
		if err == nil {
			_, err = to.Write(key)
		}
		return err
	})
	return report, err
}

func (c *backupCmd) keyIsInside() bool {
	_, err := os.Stat(eventstore.MasterKeyPath(c.Data))
	return c.URL == "" && err == nil
}

func (c *backupCmd) keyAdvice(keyFile string) string {
	const lead = "The backup does not hold the master key, and cannot be restored without it. "
	if keyFile != "" {
		return fmt.Sprintf(lead+"A copy is in %s.\nWhoever has both files has every secret, so store the key somewhere else. It never changes.\n"+
			"To restore, with the key beside the backup:\n  hookwell restore %s --data NEW_DIR", keyFile, c.File)
	}
	where := "the server's --master-key-file, or else keys/master in its data directory"
	if c.keyIsInside() {
		where = eventstore.MasterKeyPath(c.Data)
	}
	return fmt.Sprintf(lead+"Keep a copy of %s.\nTo restore:\n  hookwell restore %s --data NEW_DIR --master-key-file KEY_FILE", where, c.File)
}

// write reads the data directory itself if no server has it, and otherwise asks the server.
func (c *backupCmd) write(ctx context.Context, to io.Writer) error {
	if c.URL == "" {
		from := eventstore.Options{Dir: c.Data, Logger: newLogger(slog.LevelWarn)}
		err := eventstore.BackupStopped(untilDone{ctx: ctx, to: to}, from)
		if !errors.Is(err, eventstore.ErrInUse) {
			return err
		}
	}
	client, err := c.client()
	if err != nil {
		return err
	}
	backup, err := api.Backup.Call(ctx, client, control.None{})
	if err != nil {
		return err
	}
	defer backup.Close()
	_, err = io.Copy(to, backup)
	return err
}

// writePrivately makes a file that only its owner can read. The file appears only when it is whole and durable.
func writePrivately(path string, write func(*os.File) error) (size int64, err error) {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return 0, err
	}
	defer dir.Close()
	file, err := renameio.TempFile(dir.Name(), path)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Cleanup()) }()
	if err = write(file.File); err == nil {
		size, err = file.Seek(0, io.SeekCurrent)
	}
	if err != nil {
		return 0, err
	}
	return size, errors.Join(file.CloseAtomicallyReplace(), dir.Sync())
}

// untilDone lets Ctrl-C end a long copy, as its reader or its writer.
type untilDone struct {
	ctx  context.Context
	from io.Reader
	to   io.Writer
}

func (u untilDone) Read(p []byte) (int, error) {
	if err := u.ctx.Err(); err != nil {
		return 0, err
	}
	return u.from.Read(p)
}

func (u untilDone) Write(p []byte) (int, error) {
	if err := u.ctx.Err(); err != nil {
		return 0, err
	}
	return u.to.Write(p)
}
