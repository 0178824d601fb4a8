package server

import (
	"context"
	"sync"
	"time"
)

// expireInterval is how often the previous values of secrets are looked at.
const expireInterval = 5 * time.Minute

// startExpiring deletes the previous values of secrets that have expired: now, and from time to time until Close.
func (s *Server) startExpiring(context.Context) error {
	expire := func() {
		if err := s.Control.Secrets.DeleteExpired(s.Store.SettledNow()); err != nil {
			s.config.Logger.Error("cannot delete the expired values of secrets", "error", err)
		}
	}
	expire()
	ticker, stop := time.NewTicker(expireInterval), make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-ticker.C:
				expire()
			case <-stop:
				return
			}
		}
	})
	s.onClose(func() error {
		close(stop)
		running.Wait()
		return nil
	})
	return nil
}
