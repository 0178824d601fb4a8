package audit

import (
	"errors"
	"fmt"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/domain/sender"
	"github.com/hookwell/hookwell/eventstore/kv"
	"github.com/hookwell/hookwell/projections/ledger"
)

// The rules that a log must keep.
const (
	RuleKey       = "key"
	RuleRate      = "rate"
	RuleURL       = "url"
	RuleVersion   = "version"
	RuleOutcome   = "outcome"
	RuleAuthority = "authority"
	RuleSecret    = "secret"
	RuleID        = "id"
	RuleCode      = "code"
	RuleForward   = "forward"
)

// maxViolations bounds the violations that a report describes. All are counted.
const maxViolations = 100

// Rule is a rule, and how often a log broke it.
type Rule struct {
	Name   string `json:"name"`
	Says   string `json:"says"`
	Broken uint64 `json:"broken"`
}

// Violation is an event that breaks a rule.
type Violation struct {
	Rule     string `json:"rule"`
	Position uint64 `json:"position"`
	Message  string `json:"message"`
}

func allRules() []Rule {
	return append([]Rule{
		{Name: RuleKey, Says: "no key ran to completion twice unless its owner asked, and every duplicate repeats the holder of its key"},
		{Name: RuleRate, Says: "nothing over a rate limit was accepted, but to wait where its webhook says so"},
		{Name: RuleURL, Says: "nothing was accepted on a retired or disabled URL"},
		{Name: RuleVersion, Says: "every run was of the version that was live when its delivery was queued, or of one that has been since"},
		{Name: RuleOutcome, Says: "every accepted delivery has one outcome or is still queued"},
		{Name: RuleAuthority, Says: "every act was by a person or a token that existed then and was allowed to do it"},
		{Name: RuleSecret, Says: "every delivery to a webhook with a signing secret was verified by a value that the secret had then"},
		{Name: RuleID, Says: "every restore or accepted loss began an epoch, so no delivery's id was issued twice"},
		{Name: RuleCode, Says: "the server has the code of each package's versions unchanged, which only a live replay can see"},
		{Name: RuleForward, Says: "every forward is of an accepted request, to a destination that its webhook declared, and none is missing"},
	}, internalRules()...)
}

// checker judges each event by the state that the events before it left, with the functions of domain by which
// the writer admits it. It is a projection of a scratch store, so that what grows with the log is on the disk.
// Each batch must reach it before the ledger.
type checker struct {
	report     *Report
	catalog    domain.Catalog
	rates      domain.Rates
	keys       *keyHolders
	deliveries *deliveryStates
	// declared spares a search of up to a thousand webhooks for each delivery.
	declared  map[string]declaration
	past      *pastState
	fanOut    fanOut
	followUps expectedFollowUps
	now       time.Time

	authority      *authority
	deletedSecrets map[secretName]time.Time
	epochs         domain.Epochs
	modules        moduleUses
}

type declaration struct {
	release *domain.Release
	webhook *manifest.Webhook
	sender  *sender.Sender
}

func newChecker(report *Report, scratch kv.Rows, ledger *ledger.Ledger, at time.Time) *checker {
	report.Rules = allRules()
	return &checker{
		report: report, rates: domain.Rates{}, keys: newKeyHolders(ledger), deliveries: newDeliveryStates(scratch),
		declared: map[string]declaration{}, past: newPastState(at),
		authority: newAuthority(), deletedSecrets: map[secretName]time.Time{}, modules: moduleUses{},
	}
}

func (*checker) Name() string    { return "rules" }
func (*checker) Version() uint64 { return 1 }
func (*checker) Table() kv.Table { return kv.CheckerTable }

func (c *checker) Apply(batch kv.Batch, events []*domain.Event) error {
	c.keys.beginBatch()
	for _, e := range events {
		if c.past.endsBefore(e) {
			c.noteState()
		}
		c.followClock(e)
		c.checkEpoch(e)
		c.checkAuthority(e)
		if internal := c.checkInternal(e); !internal {
			c.checkAdmission(e)
		}
		c.checkForward(e)
		if err := c.checkKey(e); err != nil {
			return err
		}
		if err := errors.Join(c.checkProgress(e), c.checkRemark(e)); err != nil {
			return err
		}
		c.catalog.Apply(e)
		if _, published := e.Data.(*domain.PackagePublished); published {
			clear(c.declared) // Or each handle could keep a past version in memory.
		}
		c.noteDeletion(e)
		c.modules.apply(e)
		c.keys.apply(e)
		c.past.apply(e)
		c.report.Events = e.Position
	}
	c.deliveries.flush(batch)
	return nil
}

func (c *checker) noteState() {
	c.report.State, c.past = c.past.describe(&c.catalog, c.report), nil
}

func (c *checker) violate(rule string, position uint64, format string, args ...any) {
	for i := range c.report.Rules {
		if c.report.Rules[i].Name == rule {
			c.report.Rules[i].Broken++
		}
	}
	if len(c.report.Violations) < maxViolations {
		c.report.Violations = append(c.report.Violations, Violation{rule, position, fmt.Sprintf(format, args...)})
	}
}

// followClock notes a step back, which the writer takes when the clock was far wrong. What its rate windows
// held after one depends on restarts that the log does not show, so they begin again.
func (c *checker) followClock(e *domain.Event) {
	if e.Time.Before(c.now) {
		clear(c.rates)
		if c.report.ClockStepCount++; c.report.ClockStepCount <= maxViolations {
			c.report.ClockSteps = append(c.report.ClockSteps, ClockStep{e.Position, c.now, e.Time})
		}
	}
	c.now = e.Time
}

// declarationOf returns a minted webhook as the live version declares it. Either part may be nil.
func (c *checker) declarationOf(target domain.Target) declaration {
	pkg := c.catalog.Packages.ByID(target.Package)
	if pkg == nil {
		return declaration{}
	}
	found := c.declared[target.Handle]
	if found.release != pkg.Release {
		found = declaration{release: pkg.Release, webhook: pkg.Release.Webhook(target.Webhook)}
		if found.webhook != nil {
			found.sender = found.webhook.Sender()
		}
		c.declared[target.Handle] = found
	}
	return found
}

// checkAdmission judges a request that was answered.
func (c *checker) checkAdmission(e *domain.Event) {
	if d, is := e.Data.(*domain.DeliveryReceived); is && d.Source != domain.FromURL && d.Source != domain.FromForward {
		c.checkLiveVersion(e, e.Position, d.Target, d.Version)
		if d.Source != domain.FromOwner || e.Actor == "" {
			c.violate(RuleURL, e.Position, "%s came to no URL, and no owner asked for it", c.id(e.Position))
		}
	}
	window, spends := domain.RateSpend(e.Data)
	if !spends {
		return
	}
	target, _ := domain.TargetOf(e.Data)
	mint := c.catalog.Mints.ByID(target.Handle)
	if mint == nil || mint.Target != target || mint.Account != e.Account {
		c.violate(RuleURL, e.Position, "%s came to %.100s, which was not minted for it", c.id(e.Position), target.Handle)
		return
	}
	declared := c.declarationOf(target)
	received, accepted := e.Data.(*domain.DeliveryReceived)
	switch {
	case declared.webhook == nil:
		c.violate(RuleURL, e.Position, "%s came to %s, which its package did not declare", c.id(e.Position), target.Handle)
		return
	case !mint.Enabled:
		c.violate(RuleURL, e.Position, "%s came to %s while it was disabled", c.id(e.Position), target.Handle)
	case accepted && !mint.Open(received.Generation, e.Time):
		c.violate(RuleURL, e.Position, "%s was accepted on URL %d of %s, which was retired or never issued", c.id(e.Position), received.Generation, target.Handle)
	}
	if accepted {
		c.checkLiveVersion(e, e.Position, target, received.Version)
		c.checkSecret(e, received, mint, declared.sender)
	}
	limit := declared.webhook.RateLimitPerMinute
	if window.Lane == domain.OverLimitLane {
		if limit = domain.MaxOverLimit; !declared.webhook.QueuesOverLimit() {
			c.violate(RuleRate, e.Position, "%s was accepted over the limit of %s, which refuses such deliveries", c.id(e.Position), target.Handle)
		}
	}
	if limit < 1 || c.rates.Wait(window, limit, e.Time) > 0 {
		c.violate(RuleRate, e.Position, "%s is over the limit of %d a minute of %s", c.id(e.Position), limit, target.Handle)
	} else {
		c.rates.Spend(window, e.Time)
	}
}

func (c *checker) checkLiveVersion(e *domain.Event, delivery uint64, target domain.Target, version int) {
	if pkg := c.catalog.Packages.ByID(target.Package); pkg == nil || pkg.Release.Version != version {
		c.violate(RuleVersion, e.Position, "%s was queued for version %d, which was not live", c.id(delivery), version)
	}
}

// checkKey sees that a delivery is queued only under a key that is free, or its own. With checkProgress,
// by which a delivery keeps its key and succeeds once, it follows that no key completes twice while it is held.
func (c *checker) checkKey(e *domain.Event) error {
	switch d := e.Data.(type) {
	case *domain.DeliveryReceived:
		holder, err := c.keys.holder(d.Handle, d.Key, e.Time)
		switch {
		case err != nil:
			return err
		case d.DuplicateOf == 0 && holder.Delivery != 0:
			c.violate(RuleKey, e.Position, "%s was queued under the key that %s held", c.id(e.Position), c.id(holder.Delivery))
		case d.DuplicateOf != holder.Delivery:
			c.violate(RuleKey, e.Position, "%s was not run, as a repeat of %s, which did not hold its key", c.id(e.Position), c.id(d.DuplicateOf))
		case d.Mismatch != (d.DuplicateOf != 0 && d.Payload != holder.Payload):
			c.violate(RuleKey, e.Position, "%s is wrongly marked as to whether its payload is that of its key", c.id(e.Position))
		}
	case *domain.DeliveryRequeued:
		if d.Manual {
			holder, err := c.keys.holder(d.Handle, d.Key, e.Time)
			if holder.Delivery != 0 && holder.Delivery != d.Delivery {
				c.violate(RuleKey, e.Position, "%s was retried under the key that %s held", c.id(d.Delivery), c.id(holder.Delivery))
			}
			return err
		}
	}
	return nil
}
