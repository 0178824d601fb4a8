package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"

	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/ingress/server"
)

// scratchReserve is small, so that a scratch server works where the temporary directory is.
const scratchReserve = 64 << 20

const anyPort = "127.0.0.1:0"

// withScratchServer calls use with a server whose data is deleted afterwards. Each listener is on its usual
// address unless that is taken.
func withScratchServer(ctx context.Context, config server.Config, use func(s *server.Server, dataDir string) error) error {
	dir, err := os.MkdirTemp("", "hookwell-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	config.Store = eventstore.Options{Dir: dir, DiskReserve: scratchReserve}
	config.Logger = newLogger(slog.LevelWarn)
	if config.Listen == "" {
		config.Listen = freeOrAny(server.DefaultListen)
	}
	if config.AdminListen == "" {
		config.AdminListen = freeOrAny(server.DefaultAdminListen)
	}
	s, err := server.Start(ctx, config)
	if err != nil {
		return err
	}
	err = use(s, dir)
	abandon, cancel := context.WithCancel(ctx)
	cancel()
	return errors.Join(err, s.Close(abandon))
}

func freeOrAny(address string) string {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return anyPort
	}
	listener.Close()
	return address
}
