package control

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
)

// effectFilter selects events by a secret, a host or both: the runs that used them, the deliveries that the secret
// verified, and what owners did to them. With both, a run must have been able to take that secret to that host.
type effectFilter struct {
	log          *eventstore.Log
	secret, host string
	// revision narrows secret to one of its values, unless it is 0.
	revision uint64
	// nameOf remembers which secret each revision is of, since a delivery's event has only the revision.
	nameOf map[uint64]string
}

func newEffectFilter(log *eventstore.Log, in EventFilter) (f *effectFilter, err error) {
	if in.Secret == "" && in.Host == "" {
		return nil, nil
	}
	f = &effectFilter{log: log, nameOf: map[uint64]string{}}
	var revision string
	var hasRevision bool
	if f.secret, revision, hasRevision = strings.Cut(strings.TrimSpace(in.Secret), "@"); hasRevision {
		if f.revision, err = strconv.ParseUint(revision, 10, 64); err != nil || f.revision == 0 || f.secret == "" {
			return nil, domain.Invalid("%.60q is not a secret's name, or a name and a revision such as TOKEN@42", in.Secret)
		}
	}
	if in.Host != "" {
		if f.host, err = domain.ParseHost(in.Host); err != nil {
			return nil, domain.Invalid("%v", err)
		}
	}
	return f, nil
}

// rulesOut saves parsing most of the lines that the filter does not select.
func (f *effectFilter) rulesOut(line []byte) bool {
	holds := func(text string) bool { return bytes.Contains(line, []byte(text)) }
	return f != nil && (f.host != "" && !holds(`"host`) || f.secret != "" && !holds("ecret"))
}

func (f *effectFilter) selects(e *domain.Event) (bool, error) {
	if f == nil {
		return true, nil
	}
	if effects := domain.EffectsOf(e.Data); effects != nil {
		return f.selectsRun(effects), nil
	}
	if received, is := e.Data.(*domain.DeliveryReceived); is {
		if f.host != "" || received.SecretRevision == 0 {
			return false, nil
		}
		name, err := f.secretOf(received.SecretRevision)
		return f.isSecret(name, received.SecretRevision), err
	}
	host := gjson.GetBytes(e.Line, "data.host").Str
	aboutHost := f.host == "" || host != "" && domain.HostsOverlap(host, f.host)
	return aboutHost && (f.secret == "" || f.namesSecret(e)), nil
}

func (f *effectFilter) selectsRun(effects *domain.Effects) bool {
	reached := f.host == "" || effects.MayHaveReached(f.host)
	return reached && (f.secret == "" || slices.ContainsFunc(effects.Secrets, func(use domain.SecretUse) bool {
		return f.isSecret(use.Name, use.Revision) && (f.host == "" || use.Exposed || use.Signed || use.MayHaveReached(f.host))
	}))
}

// isSecret ignores letter case, since a search that finds nothing would be taken to mean that the secret was not used.
func (f *effectFilter) isSecret(name string, revision uint64) bool {
	return strings.EqualFold(name, f.secret) && (f.revision == 0 || f.revision == revision)
}

// namesSecret reports whether an owner's action is about the secret. Only its setting is of one revision.
func (f *effectFilter) namesSecret(e *domain.Event) bool {
	switch d := e.Data.(type) {
	case *domain.SecretSet:
		return f.isSecret(d.Name, e.Position)
	case *domain.ApplyStarted:
		return f.isSecret(d.TokenSecret, f.revision) || f.isSecret(d.HookSecret, f.revision)
	}
	return strings.HasPrefix(e.Type(), "Secret") && f.isSecret(gjson.GetBytes(e.Line, "data.name").Str, f.revision)
}

func (f *effectFilter) secretOf(revision uint64) (string, error) {
	if name, known := f.nameOf[revision]; known {
		return name, nil
	}
	set, err := f.log.Event(revision)
	if err != nil {
		return "", err
	}
	f.nameOf[revision] = gjson.GetBytes(set.Line, "data.name").Str
	return f.nameOf[revision], nil
}
