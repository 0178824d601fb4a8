package audit_test

import (
	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/domain/sender"
	"github.com/hookwell/hookwell/projections/logtest"
)

// request publishes a version that forwards every request to "all" and some to "some", and receives one that states so
// many forwards.
func (s *story) request(forwards int) uint64 {
	declared := logtest.Webhooks()[:1]
	declared[0].Name, declared[0].Export = hook.Webhook, ""
	declared[0].Forward = []manifest.Destination{{Name: "all"}, {Name: "some", When: sender.Filter{"query:a": {"1"}}}}
	s.act(&domain.PackagePublished{Package: hook.Package, Release: domain.Release{Version: 2, KodyID: "p", Webhooks: declared}})
	return s.receive("", func(d *domain.DeliveryReceived) { d.Version, d.Forwards, d.NoExport = 2, forwards, true })
}

func (s *story) forward(request uint64, destination string, change ...func(*domain.DeliveryReceived)) {
	forward := s.entries[request-1].Data.(*domain.DeliveryReceived).ForwardTo(destination, request)
	for _, apply := range change {
		apply(forward)
	}
	s.add("", forward)
}

func (s *story) goOn() { s.act(&domain.PasswordSet{}) }

var forwardStories = map[string]func(s *story){
	"of no request":            func(s *story) { s.forward(s.ended("", ""), "all") },
	"long after its request":   func(s *story) { r := s.request(1); s.forward(r, "all"); s.goOn(); s.forward(r, "some") },
	"to no declared place":     func(s *story) { s.forward(s.request(1), "elsewhere") },
	"twice":                    func(s *story) { r := s.request(2); s.forward(r, "all"); s.forward(r, "all") },
	"fewer than stated":        func(s *story) { s.forward(s.request(2), "all"); s.goOn() },
	"not to one that wants it": func(s *story) { s.forward(s.request(1), "some"); s.goOn() },
	"of another body":          func(s *story) { s.forward(s.request(1), "all", func(d *domain.DeliveryReceived) { d.Bytes++ }) },
	"an export is left out":    func(s *story) { s.receive("", func(d *domain.DeliveryReceived) { d.NoExport = true }) },
}
