package eventstore

import (
	"errors"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
)

func TestABodyOfFormat1IsCheckedRefusedOrSaidToBeUnchecked(t *testing.T) {
	s := openForTest(t, Options{Dir: "data", FS: vfs.NewMem()})
	const sent = `{"amount": 100}`
	var received, run *domain.Event
	submit(t, s, func(tx *Tx) {
		addPackage(tx, "acc", "pkg")
		target := domain.Target{Package: "pkg", Handle: "whh"}
		digest := s.Vault.Digest(target.Handle, []byte(sent))
		received = tx.Append("acc", "", &domain.DeliveryReceived{Target: target, Bytes: len(sent), Digest: digest})
		run = tx.Append("acc", "", &domain.RunFinished{
			Target: target, Delivery: received.Position, ResultDigest: digest, KeptUntil: tx.Now().AddDate(0, 0, 1),
		})
	})
	for _, c := range []struct {
		kind KeptKind
		text string
		want error
	}{
		{KeptPayload, `{"amount": 999}`, domain.ErrAltered},
		{KeptPayload, `{"amount": 100, "inflated": "perhaps"}`, ErrUnchecked},
		{KeptPayload, sent, nil},
		{KeptResult, `{"amount": 100, "and": "more"}`, domain.ErrAltered},
		{KeptResult, sent, nil},
	} {
		content := []byte(c.text)
		if c.kind == KeptPayload {
			content = domain.Payload{Request: []byte(`{}`), Body: content}.Append(nil)
		}
		submit(t, s, func(tx *Tx) { tx.Keep(run, c.kind, content) })
		var faults error
		testkit.OK(t, s.CheckVault(t.Context(), run.Position, func(_, _ uint64, fault error) error {
			faults = errors.Join(faults, fault)
			return nil
		}))
		if !errors.Is(faults, c.want) {
			t.Errorf("with the %s %s: %v", c.kind, c.text, faults)
		}
	}
}
