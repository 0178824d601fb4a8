// Bench measures Hookwell beside its peers, and at scale. It runs on Linux, from the repository's root, and
// sends to loopback only. docs/performance.md has the method.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

type cli struct {
	Compare compareCmd `cmd:"" default:"withargs" help:"Run Hookwell, the peers and the floor in alternating rounds."`
	Scale   scaleCmd   `cmd:"" help:"Measure start-up, memory and latency with much history, many packages and hostile guests."`
	Floor   floorCmd   `cmd:"" hidden:""`
}

func main() {
	command := kong.Parse(&cli{})
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	command.BindTo(ctx, (*context.Context)(nil))
	command.FatalIfErrorf(command.Run())
}
