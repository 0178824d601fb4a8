package audit_test

import (
	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/projections/audit"
)

func (s *story) erase(delivery uint64, actor string) {
	s.add(actor, &domain.DeliveryErased{Target: hook, Delivery: delivery})
}

func init() {
	stories[""]["a failure is read and erased"] = func(s *story) {
		delivery := s.ended("", domain.FailureExit)
		s.act(&domain.BodyRead{Target: hook, Delivery: delivery})
		s.erase(delivery, "local")
	}
	broken := stories[audit.RuleOutcome]
	broken["erased while it is queued"] = func(s *story) { s.erase(s.receive(""), "local") }
	broken["retried after its erasure"] = func(s *story) {
		delivery := s.ended("", domain.FailureExit)
		s.erase(delivery, "local")
		s.requeue(delivery, 2, "local")
	}
	broken["interrupted after its outcome"] = func(s *story) {
		s.add("", &domain.RunInterrupted{Target: hook, Delivery: s.ended("", ""), Attempt: 1, Version: 1})
	}
}
