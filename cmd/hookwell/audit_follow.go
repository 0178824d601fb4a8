package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/tree"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/projections/audit"
)

// checkpointPatience is how long a follower waits for a server that has taken its connection and says nothing.
const checkpointPatience = time.Minute

type auditFollowCmd struct {
	Dir   string        `arg:"" help:"The directory for the copy. A later run goes on from where this one stops." type:"path"`
	Key   string        `help:"The verifier key, or a file with it. The default is the one that the server gives the first time."`
	Every time.Duration `help:"How often to ask for what is new." default:"5s" env:"-"`
	Once  bool          `help:"Take what is new, and exit." env:"-"`
	remote
}

func (c *auditFollowCmd) Validate() error {
	if c.Every < 10*time.Millisecond {
		return errors.New("--every must be 10ms or more")
	}
	return nil
}

// unreachable is a failure to hear from the server, which says nothing against its log.
type unreachable struct{ error }

// asked marks the error of a request as unreachable, unless it is a refusal that waiting will not change.
func asked(err error) error {
	code := domain.CodeOf(err)
	if err != nil && (code == domain.CodeInternal || code == domain.CodeUnavailable) {
		return unreachable{err}
	}
	return err
}

// Run prints JSON with or without --json.
func (c *auditFollowCmd) Run(ctx context.Context) error {
	if _, err := c.client(); err != nil && (c.Once || !errors.Is(err, api.ErrNotServing)) {
		return err
	}
	kept, err := audit.OpenCopy(c.Dir)
	if err != nil {
		return err
	}
	defer kept.Close()
	if c.Key != "" {
		key, err := trustFlags{Key: c.Key}.readKey(ctx)
		if err == nil {
			err = kept.Pin(key)
		}
		if err != nil {
			return err
		}
	}
	if c.Once {
		return c.takeNew(ctx, kept)
	}
	return c.follow(ctx, kept)
}

func (c *auditFollowCmd) follow(ctx context.Context, kept *audit.Copy) error {
	for wasAway := false; ; {
		err := c.takeNew(ctx, kept)
		_, isAway := errors.AsType[unreachable](err)
		switch {
		case err != nil && !isAway:
			return err
		case ctx.Err() != nil:
			return nil
		case isAway && !wasAway:
			note("Waiting for the server: %v", err)
		case wasAway && !isAway:
			note("The server is back, and its log has only grown.")
		}
		wasAway = isAway
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(c.Every):
		}
	}
}

func (c *auditFollowCmd) takeNew(ctx context.Context, kept *audit.Copy) error {
	client, err := c.client() // A server on this machine has another address after each start.
	if err != nil {
		return unreachable{err}
	}
	latest, err := latestCheckpoint(ctx, client, kept)
	if err != nil || uint64(latest.N) == kept.Size() {
		return err
	}
	spool, err := kept.Spool()
	if err != nil {
		return err
	}
	defer spool.Close()
	export, err := api.ExportLog.Call(ctx, client, control.ExportRange{From: kept.Size() + 1})
	if err != nil {
		return asked(err)
	}
	defer export.Close()
	if _, err := io.Copy(spool, export); err != nil {
		return asked(err)
	}
	out := bufio.NewWriter(os.Stdout)
	return kept.Extend(spool, latest, func(line []byte) error {
		_, err := out.WriteString(printable(string(line)) + "\n")
		return err
	}, out.Flush)
}

// latestCheckpoint asks for the server's checkpoint and holds it against the copy, whose key it first pins if need be.
func latestCheckpoint(ctx context.Context, client *api.Client, kept *audit.Copy) (tree.Checkpoint, error) {
	ctx, cancel := context.WithTimeout(ctx, checkpointPatience)
	defer cancel()
	if kept.Key() == "" {
		given, err := api.AuditKey.Call(ctx, client, control.None{})
		if err != nil {
			return tree.Checkpoint{}, asked(err)
		}
		key, err := tree.ParseKey(given.Key)
		if err == nil {
			err = kept.Pin(key)
		}
		if err != nil {
			return tree.Checkpoint{}, err
		}
		note("From now on the log is held to the key that the server gave: %s", key)
	}
	signed, err := api.Checkpoint.Call(ctx, client, control.None{})
	if err != nil {
		return tree.Checkpoint{}, asked(err)
	}
	return kept.Compare(signed.Checkpoint)
}
