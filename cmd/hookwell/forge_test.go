package main

import (
	"bytes"
	"errors"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
)

// scriptForge replaces a text in the kept body and result of the stopped server's last run, as someone with its keys could.
func scriptForge(ts *testscript.TestScript, _ bool, args []string) {
	store, err := eventstore.OpenExisting(eventstore.Options{Dir: ts.Getenv("HOOKWELL_DATA")})
	ts.Check(err)
	var run *domain.Event
	for position := store.Log.Durable(); run == nil || run.Type() != "RunFinished"; position-- {
		run, err = store.Log.Event(position)
		ts.Check(err)
	}
	forged := map[eventstore.KeptKind][]byte{}
	for _, kind := range []eventstore.KeptKind{eventstore.KeptPayload, eventstore.KeptResult} {
		genuine, _, err := store.Vault.Kept(run, kind)
		ts.Check(err)
		forged[kind] = bytes.ReplaceAll(genuine, []byte(args[0]), []byte(args[1]))
	}
	ts.Check(errors.Join(store.Submit(func(tx *eventstore.Tx) error {
		for kind, content := range forged {
			tx.Keep(run, kind, content)
		}
		return nil
	}), store.Close()))
}
