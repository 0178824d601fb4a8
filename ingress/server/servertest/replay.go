package servertest

import (
	"context"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/projections/audit"
)

// Replay replays the live log.
func (s *Server) Replay() (report audit.Report) {
	s.T.Helper()
	testkit.OK(s.T, api.ReplayLog.Each(context.Background(), s.Local, control.ReplayOptions{}, func(p control.ReplayProgress) error {
		if p.Report != nil {
			report = *p.Report
		}
		return nil
	}))
	return report
}

// CheckReplay is Replay, and fails the test if that finds a fault.
func (s *Server) CheckReplay() audit.Report {
	s.T.Helper()
	report := s.Replay()
	if !report.OK {
		s.T.Errorf("the replay found %+v in %+v", report.Violations, report.Projections)
	}
	return report
}
