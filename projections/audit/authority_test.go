package audit_test

import (
	"bytes"
	"context"
	"maps"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/sender"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore/tree"
	"github.com/hookwell/hookwell/projections/audit"
	"github.com/hookwell/hookwell/projections/logtest"
)

// The people of a story. Events that name neither are as format 1 wrote them.
var (
	me  = &domain.Person{Account: "acc_1", Name: "me"}
	ann = &domain.Person{Account: "acc_2", Name: "ann"}
)

func (s *story) addIn(account, actor string, by *domain.Person, data domain.EventData) {
	name := func(e *domain.Event) { e.By = by }
	s.entries = append(s.entries, logtest.Entry{Time: s.now, Account: account, Actor: actor, Data: data, Forge: name})
}

func (s *story) dropEpoch() {
	s.entries[len(s.entries)-1].Forge = func(e *domain.Event) { e.Epoch = "" }
}

func (s *story) token(kind domain.TokenKind) string {
	s.act(&domain.TokenCreated{Token: "tok_1", Kind: kind, Digest: "digest"})
	return "tok_1"
}

func (s *story) revoked(kind domain.TokenKind) string {
	s.act(&domain.TokenRevoked{Token: s.token(kind)})
	return "tok_1"
}

func (s *story) reveal(actor string) { s.add(actor, &domain.URLRevealed{Target: hook}) }

// addAnn adds a user, who signs in.
func (s *story) addAnn() {
	s.addIn(ann.Account, "local", me, &domain.AccountCreated{Name: ann.Name})
	s.addIn(ann.Account, "web", ann, &domain.SignedIn{})
}

func (s *story) link() {
	s.addIn(me.Account, "local", me, &domain.SetupLinkIssued{Expires: s.now.Add(time.Hour)})
}

func (s *story) republish(actor string, byAgent bool) {
	s.add(actor, &domain.PackagePublished{Package: hook.Package, ByAgent: byAgent, Release: domain.Release{Version: 2, KodyID: "p"}})
}

// signed makes the webhook verify with the secret "key".
func (s *story) signed() {
	webhooks := s.entries[1].Data.(*domain.PackagePublished).Webhooks
	webhooks[0].Verification = &sender.Verification{Type: "github", SecretName: "key"}
}

func (s *story) setKey(overlap time.Duration) (revision uint64) {
	set := &domain.SecretSet{Name: "key"}
	if overlap > 0 {
		set.PreviousUntil = s.now.Add(overlap)
	}
	return s.add("local", set)
}

func verifiedBy(revision uint64) func(*domain.DeliveryReceived) {
	return func(d *domain.DeliveryReceived) { d.SecretRevision = revision }
}

func ofFormat1(d *domain.DeliveryReceived) { d.Digest = "digest" }

func init() {
	stories[audit.RuleAuthority] = map[string]func(*story){
		"a revoked agent token reveals a URL": func(s *story) { s.reveal(s.revoked(domain.AgentToken)) },
		"a revoked owner token reveals a URL": func(s *story) { s.reveal(s.revoked(domain.OwnerToken)) },
		"an agent reveals a URL":              func(s *story) { s.reveal(s.token(domain.AgentToken)) },
		"a token never existed":               func(s *story) { s.reveal("tok_none") },
		"an actor never existed":              func(s *story) { s.reveal("mallory") },
		"nobody reveals a URL":                func(s *story) { s.reveal("") },
		"an agent passes for the owner":       func(s *story) { s.republish(s.token(domain.AgentToken), false) },
		"a revoked token publishes much later": func(s *story) {
			token := s.revoked(domain.AgentToken)
			s.wait(time.Hour)
			s.republish(token, true)
		},
		"an auditor disables a webhook": func(s *story) { s.add(s.token(domain.AuditorToken), &domain.WebhookDisabled{Target: hook}) },
		"a worker exports the log":      func(s *story) { s.add(s.token(domain.WorkerToken), &domain.LogExported{From: 1}) },
		"a listener hears another webhook": func(s *story) {
			s.add(s.token(domain.ListenToken), &domain.ListenerConnected{Target: hook})
		},
		"a second operator":          func(s *story) { s.addIn("acc_2", "local", nil, &domain.AccountCreated{Name: "b", Operator: true}) },
		"a user acts on another":     func(s *story) { s.addAnn(); s.addIn(me.Account, "web", ann, &domain.URLRevealed{Target: hook}) },
		"a user sets their quota":    func(s *story) { s.addAnn(); s.addIn(ann.Account, "web", ann, &domain.QuotaSet{}) },
		"a user allows an address":   func(s *story) { s.addAnn(); s.addIn(ann.Account, "web", ann, &domain.HostAllowed{Host: "localhost"}) },
		"another person is blamed":   func(s *story) { s.addAnn(); s.addIn(ann.Account, "local", ann, &domain.SecretSet{Name: "a"}) },
		"the person is left out":     func(s *story) { s.addAnn(); s.reveal("web") },
		"a person never signed in":   func(s *story) { s.addIn(me.Account, "web", me, &domain.URLRevealed{Target: hook}) },
		"a link was never made":      func(s *story) { s.addIn(me.Account, "link", me, &domain.SignedIn{}) },
		"a link has expired":         func(s *story) { s.link(); s.wait(2 * time.Hour); s.addIn(me.Account, "link", me, &domain.SignedIn{}) },
		"a link does more than that": func(s *story) { s.link(); s.addIn(me.Account, "link", me, &domain.URLRevealed{Target: hook}) },
		"a link is used twice": func(s *story) {
			s.link()
			s.addIn(me.Account, "link", me, &domain.PasswordSet{})
			s.addIn(me.Account, "link", me, &domain.PasswordSet{})
		},
	}
	stories[audit.RuleSecret] = map[string]func(*story){
		"it was never set":              func(s *story) { s.signed(); s.receive("") },
		"it was never set, in format 1": func(s *story) { s.signed(); s.receive("", ofFormat1) },
		"no value is named":             func(s *story) { s.signed(); s.setKey(0); s.receive("") },
		"the value had been replaced":   func(s *story) { s.signed(); old := s.setKey(0); s.setKey(0); s.receive("", verifiedBy(old)) },
		"the webhook has none":          func(s *story) { s.receive("", verifiedBy(s.setKey(0))) },
		"it had been deleted": func(s *story) {
			s.signed()
			revision := s.setKey(0)
			s.act(&domain.SecretDeleted{Name: "key"})
			s.receive("", verifiedBy(revision))
		},
		"the overlap was over": func(s *story) {
			s.signed()
			old := s.setKey(0)
			s.setKey(time.Hour)
			s.wait(2 * time.Hour)
			s.receive("", verifiedBy(old))
		},
	}
	stories[audit.RuleID] = map[string]func(*story){
		"a restore begins no epoch": func(s *story) { s.add("", &domain.BackupRestored{}); s.dropEpoch() },
		"a delivery has a lost id":  func(s *story) { s.add("", &domain.BackupRestored{}); s.receive(""); s.dropEpoch() },
	}
	maps.Copy(stories[""], map[string]func(*story){
		"a restore and a loss":                  func(s *story) { s.add("", &domain.BackupRestored{}); s.add("", &domain.LossAccepted{}); s.receive("") },
		"an agent publishes":                    func(s *story) { s.republish(s.token(domain.AgentToken), true) },
		"format 1 ends a revoked token's build": func(s *story) { s.republish(s.revoked(domain.AgentToken), true) },
		"format 1 adds a user in the pages":     func(s *story) { s.addIn("acc_2", "web", nil, &domain.AccountCreated{Name: "b"}) },
		"an auditor exports the log":            func(s *story) { s.add(s.token(domain.AuditorToken), &domain.LogExported{From: 1}) },
		"both values verify in an overlap": func(s *story) {
			s.signed()
			old, next := s.setKey(0), s.setKey(time.Hour)
			s.receive("", verifiedBy(old))
			s.receive("", verifiedBy(next))
		},
		"format 1 accepts as its secret goes": func(s *story) {
			s.signed()
			s.setKey(0)
			s.act(&domain.SecretDeleted{Name: "key"})
			s.receive("", ofFormat1)
		},
	})
}

func TestAReplaySaysWhetherTheSignatureWasChecked(t *testing.T) {
	f := newStory().store(t)
	for _, key := range []tree.Key{{}, f.key} {
		report, err := replaying(t, time.Time{}, func(r audit.Replay) (audit.Report, error) {
			return r.Export(context.Background(), bytes.NewReader(f.export(1)), key)
		})
		if testkit.OK(t, err); !report.OK || report.SignatureChecked != (key.String() != "") {
			t.Errorf("with the key %q: %+v", key, report)
		}
	}
}
