package server

import (
	"context"

	"github.com/hookwell/hookwell/runtime/executor/fleet"
)

// startFleet takes the sandbox's place.
func (s *Server) startFleet() (err error) {
	s.Fleet, err = fleet.Start(fleet.Config{
		NATS: s.config.NATS, Secret: s.Store.Vault.DeriveKey(fleet.KeyPurpose), Modules: s.Store.Modules,
		Patience: s.config.WorkerPatience, Logger: s.config.Logger,
	})
	if err != nil {
		return err
	}
	s.executor = s.Fleet
	s.onClose(s.Fleet.Close)
	return nil
}

// admitWorkers lets workers join, now that their tokens can be checked.
func (s *Server) admitWorkers(context.Context) error {
	if s.Fleet == nil {
		return nil
	}
	s.Metrics.WatchFleet(s.Fleet)
	return s.Fleet.Admit(s.Control.Tokens.AuthenticateWorker)
}
