package server

import (
	"context"
	"sync"
	"time"
)

const (
	// expireInterval is how often the previous values of secrets are looked at.
	expireInterval = 5 * time.Minute
	// failuresInterval is how often the counts of failed sign-ins are.
	failuresInterval = time.Minute
)

// startExpiring deletes the previous values of secrets that have expired: now, and from time to time until Close.
func (s *Server) startExpiring(context.Context) error {
	expire := func() {
		if err := s.Control.Secrets.DeleteExpired(s.Store.SettledNow()); err != nil {
			s.config.Logger.Error("cannot delete the expired values of secrets", "error", err)
		}
	}
	expire()
	s.every(expireInterval, expire)
	return nil
}

// startLoggingFailures records the counts of failed sign-ins as they fall due, and those that are left at Close.
func (s *Server) startLoggingFailures(context.Context) error {
	s.onClose(func() error { return s.Control.Logins.LogFailures(true) })
	s.every(failuresInterval, func() {
		if err := s.Control.Logins.LogFailures(false); err != nil {
			s.config.Logger.Error("cannot record the failed sign-ins", "error", err)
		}
	})
	return nil
}

// every calls do from time to time until Close.
func (s *Server) every(interval time.Duration, do func()) {
	ticker, stop := time.NewTicker(interval), make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-ticker.C:
				do()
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
}
