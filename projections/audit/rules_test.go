package audit_test

import (
	"slices"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/projections/audit"
	"github.com/hookwell/hookwell/projections/logtest"
)

var hook = domain.Target{Package: "pkg_1", Webhook: "github", Handle: "whh_1"}

// story is a log that is written by hand, of one minted webhook with a limit of 3 a minute.
type story struct {
	entries []logtest.Entry
	now     time.Time
}

func newStory() *story {
	s := &story{now: epoch}
	s.act(&domain.AccountCreated{Name: "me", Operator: true})
	s.publish(1, "github")
	s.act(&domain.WebhookMinted{Target: hook})
	return s
}

func (s *story) add(actor string, data domain.EventData) uint64 {
	s.entries = append(s.entries, logtest.Entry{Time: s.now, Account: "acc_1", Actor: actor, Data: data})
	return uint64(len(s.entries))
}

func (s *story) act(data domain.EventData) { s.add("local", data) }
func (s *story) wait(d time.Duration)      { s.now = s.now.Add(d) }

func (s *story) publish(version int, webhook string) {
	declared := logtest.Webhooks()[:1]
	declared[0].Name, declared[0].RateLimitPerMinute = webhook, 3
	s.act(&domain.PackagePublished{Package: hook.Package, Release: domain.Release{Version: version, KodyID: "p", Webhooks: declared}})
}

func (s *story) receive(key string, change ...func(*domain.DeliveryReceived)) uint64 {
	d := &domain.DeliveryReceived{Target: hook, Generation: 1, Version: 1, Idempotency: domain.Idempotency{Key: key}}
	for _, apply := range change {
		apply(d)
	}
	return s.add("", d)
}

func (s *story) keyOf(delivery uint64) domain.Idempotency {
	if received, is := s.entries[delivery-1].Data.(*domain.DeliveryReceived); is {
		return received.Idempotency
	}
	return domain.Idempotency{}
}

func (s *story) finish(delivery uint64, attempt int, failure domain.Failure, change ...func(*domain.RunFinished)) uint64 {
	d := &domain.RunFinished{Target: hook, Delivery: delivery, Attempt: attempt, Version: 1, Idempotency: s.keyOf(delivery), Failure: failure}
	for _, apply := range change {
		apply(d)
	}
	return s.add("", d)
}

// ended adds a delivery with its one run.
func (s *story) ended(key string, failure domain.Failure) uint64 {
	delivery := s.receive(key)
	s.finish(delivery, 1, failure)
	return delivery
}

func (s *story) requeue(delivery uint64, attempt int, actor string) uint64 {
	return s.add(actor, &domain.DeliveryRequeued{Target: hook, Delivery: delivery, Attempt: attempt, Version: 1, Idempotency: s.keyOf(delivery), Manual: actor != ""})
}

func (s *story) dismiss(delivery uint64, from domain.Outcome, actor string) {
	s.add(actor, &domain.DeliveryDismissed{Target: hook, Delivery: delivery, Idempotency: s.keyOf(delivery), From: from})
}

// pad ends the replay's batch, so that what came before must be found on the disk.
func (s *story) pad() {
	for range 4096 {
		s.act(&domain.PasswordSet{})
	}
}

func (s *story) fill() {
	for range 3 {
		s.receive("")
	}
}

func (s *story) rotate(overlap time.Duration) {
	s.act(&domain.URLRotated{Target: hook, PreviousUntil: s.now.Add(overlap)})
}

func (s *story) store(t *testing.T) *fixture {
	f := openAt(t, t.TempDir())
	testkit.OK(t, f.store.Append(s.entries...))
	return f
}

func repeats(delivery uint64) func(*domain.DeliveryReceived) {
	return func(d *domain.DeliveryReceived) { d.DuplicateOf = delivery }
}

func onVersion2(d *domain.RunFinished)     { d.Version = 2 }
func overLimit(d *domain.DeliveryReceived) { d.OverLimit = true }
func onNewURL(d *domain.DeliveryReceived)  { d.Generation = 2 }
func retried(d *domain.RunFinished)        { d.RetryAt = epoch.Add(time.Second) }

const threw = domain.FailureException

// In each story the last event, and no other, breaks the rule. Those under "" break none.
var stories = map[string]map[string]func(s *story){
	audit.RuleForward: forwardStories,
	audit.RuleKey: {
		"a key runs again":              func(s *story) { s.ended("k", ""); s.receive("k") },
		"a key runs again much later":   func(s *story) { s.ended("k", ""); s.pad(); s.wait(89 * 24 * time.Hour); s.receive("k") },
		"a key runs beside itself":      func(s *story) { s.receive("k"); s.receive("k") },
		"a new key is called a repeat":  func(s *story) { s.receive("other", repeats(s.ended("k", ""))) },
		"a retry of a key that is lost": func(s *story) { d := s.ended("k", threw); s.ended("k", ""); s.requeue(d, 2, "local") },
		"a mismatch is hidden": func(s *story) {
			s.receive("k", repeats(s.ended("k", "")), func(d *domain.DeliveryReceived) { d.Payload = "other" })
		},
	},
	audit.RuleRate: {
		"a fourth in a minute":           func(s *story) { s.fill(); s.wait(time.Minute - time.Millisecond); s.receive("") },
		"a fourth waits, where none may": func(s *story) { s.fill(); s.receive("", overLimit) },
		"a fourth rejection": func(s *story) {
			for range 4 {
				s.add("", &domain.DeliveryRejected{Target: hook})
			}
		},
	},
	audit.RuleURL: {
		"disabled":                 func(s *story) { s.act(&domain.WebhookDisabled{Target: hook}); s.receive("") },
		"retired at once":          func(s *story) { s.act(&domain.URLRotated{Target: hook}); s.receive("") },
		"retired by time":          func(s *story) { s.rotate(time.Hour); s.wait(time.Hour); s.receive("") },
		"retired by the new URL":   func(s *story) { s.rotate(time.Hour); s.receive("", onNewURL); s.receive("") },
		"never issued":             func(s *story) { s.receive("", onNewURL) },
		"never minted":             func(s *story) { s.receive("", func(d *domain.DeliveryReceived) { d.Handle = "whh_2" }) },
		"no longer declared":       func(s *story) { s.publish(2, "other"); s.receive("") },
		"of a package that's gone": func(s *story) { s.act(&domain.PackageRemoved{Package: hook.Package}); s.receive("") },
	},
	audit.RuleVersion: {
		"queued for an old version":            func(s *story) { s.publish(2, "github"); s.receive("") },
		"run by a version that was never live": func(s *story) { s.finish(s.receive(""), 1, "", onVersion2) },
		"run by a version that was no longer live": func(s *story) {
			s.publish(2, "github")
			s.finish(s.receive("", func(d *domain.DeliveryReceived) { d.Version = 2 }), 1, "")
		},
	},
	audit.RuleOutcome: {
		"two outcomes":             func(s *story) { s.finish(s.ended("k", ""), 1, "") },
		"two outcomes far apart":   func(s *story) { d := s.receive(""); s.pad(); s.finish(d, 1, ""); s.pad(); s.finish(d, 1, "") },
		"an outcome of nothing":    func(s *story) { s.finish(1, 1, "") },
		"a duplicate runs":         func(s *story) { s.finish(s.receive("k", repeats(s.ended("k", ""))), 1, "") },
		"a success is retried":     func(s *story) { s.requeue(s.ended("", ""), 2, "local") },
		"a success backs off":      func(s *story) { d := s.receive(""); s.finish(d, 1, "", retried); s.requeue(d, 2, "") },
		"a failure retries itself": func(s *story) { s.requeue(s.ended("", threw), 2, "") },
		"nobody dismisses":         func(s *story) { s.dismiss(s.receive(""), domain.Queued, "") },
		"a success is dismissed":   func(s *story) { s.dismiss(s.ended("", ""), domain.Failed, "local") },
		"a dismissed one runs":     func(s *story) { d := s.receive(""); s.dismiss(d, domain.Queued, "local"); s.finish(d, 1, "") },
		"an attempt is skipped":    func(s *story) { s.finish(s.receive(""), 2, "") },
		"a run drops its key":      func(s *story) { s.finish(s.receive("k"), 1, "", func(d *domain.RunFinished) { d.Key = "" }) },
		"a run during the backoff": func(s *story) { d := s.receive(""); s.finish(d, 1, threw, retried); s.finish(d, 2, "") },
	},
	"": {
		"a fix runs it":             func(s *story) { d := s.receive(""); s.publish(2, "github"); s.finish(d, 1, "", onVersion2) },
		"a dismissal frees its key": func(s *story) { s.dismiss(s.receive("k"), domain.Queued, "local"); s.ended("k", "") },
		"a duplicate":               func(s *story) { d := s.ended("k", ""); s.pad(); s.receive("k", repeats(d)) },
		"a redelivery":              func(s *story) { s.ended("k", threw); s.ended("k", "") },
		"a key that expired":        func(s *story) { s.ended("k", ""); s.wait(domain.LedgerRetention); s.ended("k", "") },
		"an owner's retry":          func(s *story) { d := s.ended("k", threw); s.pad(); s.requeue(d, 2, "web"); s.finish(d, 2, "") },
		"a backoff": func(s *story) {
			d := s.receive("k")
			s.finish(d, 1, threw, retried)
			s.requeue(d, 2, "")
			s.finish(d, 2, "")
		},
		"the window slides":    func(s *story) { s.fill(); s.wait(time.Minute); s.fill() },
		"rejections are apart": func(s *story) { s.fill(); s.add("", &domain.DeliveryRejected{Target: hook}) },
		"the clock is set back": func(s *story) {
			s.fill()
			s.wait(time.Hour)
			s.act(&domain.PasswordSet{})
			s.wait(-time.Hour)
			s.fill()
		},
		"the previous URL": func(s *story) { s.rotate(time.Hour); s.wait(time.Hour - time.Millisecond); s.receive("") },
	},
}

func TestEachRuleFailsOnALogBuiltToBreakIt(t *testing.T) {
	for rule, cases := range stories {
		for name, tell := range cases {
			t.Run(rule+"/"+name, func(t *testing.T) {
				s := newStory()
				tell(s)
				f := s.store(t)
				report, err := f.replayExport(f.export(1), time.Time{})
				testkit.OK(t, err)
				var want []audit.Violation
				if rule != "" {
					want = []audit.Violation{{Rule: rule, Position: uint64(len(s.entries))}}
				}
				same := func(a, b audit.Violation) bool { return a.Rule == b.Rule && a.Position == b.Position }
				if !slices.EqualFunc(report.Violations, want, same) || report.OK != (rule == "") {
					t.Errorf("got %+v, want %+v", report.Violations, want)
				}
				for _, r := range report.Rules {
					if untold := len(stories[r.Name]) == 0 && r.Name != audit.RuleCode; untold || (r.Broken > 0) != (r.Name == rule) {
						t.Errorf("the rule %s has %d stories, and is broken %d times", r.Name, len(stories[r.Name]), r.Broken)
					}
				}
			})
		}
	}
}

func TestADeliveryThatTheServerHasLostBreaksTheOutcomeRule(t *testing.T) {
	s := newStory()
	lost := s.receive("")
	report, err := s.store(t).replayLive()
	testkit.OK(t, err)
	if report.OK || report.Queued != 1 || len(report.Violations) != 1 || report.Violations[0].Position != lost {
		t.Errorf("%+v", report)
	}
}

func TestTheStateAtATime(t *testing.T) {
	s := newStory()
	s.act(&domain.URLRevealed{Target: hook})
	s.receive("")
	s.wait(time.Hour)
	s.publish(2, "github")
	s.rotate(time.Minute)
	s.add("web", &domain.URLRevealed{Target: hook})
	s.act(&domain.WebhookDisabled{Target: hook})
	s.wait(-time.Minute * 2)
	s.act(&domain.PasswordSet{})
	f := s.store(t)
	at := func(offset time.Duration) *audit.State {
		report, err := f.replayExport(f.export(1), epoch.Add(offset))
		if testkit.OK(t, err); report.Events != uint64(len(s.entries)) || len(report.ClockSteps) != 1 {
			t.Errorf("%+v", report)
		}
		return report.State
	}
	if state := at(-time.Second); state.Position != 0 || len(state.Accounts) != 0 {
		t.Errorf("before the log: %+v", state)
	}
	first := audit.Reveal{Actor: "local", Count: 1, Last: epoch, Generation: 1}
	state := at(0)
	if pkg := state.Accounts[0].Packages[0]; state.Queued != 1 || pkg.Version != 1 || !pkg.Webhooks[0].Enabled || !slices.Equal(pkg.Webhooks[0].Reveals, []audit.Reveal{first}) {
		t.Errorf("at the start: %+v", state)
	}
	state = at(2 * time.Hour)
	both := []audit.Reveal{first, {Actor: "web", Count: 1, Last: epoch.Add(time.Hour), Generation: 2}}
	if pkg := state.Accounts[0].Packages[0]; pkg.Version != 2 || pkg.Webhooks[0].Enabled || !slices.Equal(pkg.Webhooks[0].Reveals, both) {
		t.Errorf("at the end: %+v", state)
	}
}
