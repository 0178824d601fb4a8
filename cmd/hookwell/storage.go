package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/term"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/runtime/hostcall/storage"
)

type storageCmd struct {
	List   storageListCmd   `cmd:"" help:"List a package's keys, in order." example:"hookwell storage list my-package customer:"`
	Get    storageGetCmd    `cmd:"" help:"Print a key's value, byte for byte." example:"hookwell storage get my-package customer:42"`
	Set    storageSetCmd    `cmd:"" help:"Give a key a value. The log records it." example:"hookwell storage set my-package count 0"`
	Delete storageDeleteCmd `cmd:"" help:"Delete a key. The log records it." example:"hookwell storage delete my-package customer:42"`
}

type storageListCmd struct {
	packageArg
	Prefix string `arg:"" optional:"" help:"Only the keys that begin with this."`
	Limit  int    `help:"How many to list." default:"1000" env:"-"`
	remote
}

func (c *storageListCmd) Run(ctx context.Context) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	if c.Limit < 1 {
		return fmt.Errorf("--limit is %d, and must be 1 or more", c.Limit)
	}
	all := control.StoredKeys{Keys: []control.StoredKey{}, NextCursor: new("")}
	for all.NextCursor != nil && len(all.Keys) < c.Limit {
		page, err := api.ListStorage.Call(ctx, client, control.StorageQuery{
			Package: c.Package, Prefix: c.Prefix, Cursor: *all.NextCursor, Limit: min(c.Limit-len(all.Keys), control.MaxPageSize),
		})
		if err != nil {
			return err
		}
		all.Keys, all.NextCursor, all.Usage = append(all.Keys, page.Keys...), page.NextCursor, page.Usage
	}
	return c.print(all, func() {
		table(all.Keys, "KEY\tBYTES", "No keys.", func(k control.StoredKey) []any { return []any{k.Key, k.Bytes} })
		if all.NextCursor != nil {
			note("There are more: raise --limit, or give a longer prefix.")
		}
	})
}

type storageArgs struct {
	packageArg
	Key string `arg:"" help:"The key."`
}

func (a storageArgs) ref() control.StorageRef {
	return control.StorageRef{Package: a.Package, Key: a.Key}
}

type storageGetCmd struct {
	storageArgs
	remote
}

func (c *storageGetCmd) Run(ctx context.Context) error {
	return askForBytes(ctx, &c.remote, api.GetStorage, c.ref(), func(out control.StoredValue) []byte { return out.Value })
}

type storageSetCmd struct {
	storageArgs
	Value *string `arg:"" optional:"" help:"The value, as JSON. Without it, standard input is read. Put -- before one that begins with a dash."`
	Raw   bool    `help:"Store bytes that are not JSON, which only a Go or Rust export can read." env:"-"`
	remote
}

func (c *storageSetCmd) Run(ctx context.Context) error {
	value, err := c.value(ctx)
	if err != nil {
		return err
	}
	in := control.NewStoredValue{StorageRef: c.ref(), Value: value, Raw: c.Raw}
	return ask(ctx, &c.remote, api.SetStorage, in, func(control.None) { say("Set %s for %s.", oneLine(c.Key), c.Package) })
}

func (c *storageSetCmd) value(ctx context.Context) ([]byte, error) {
	if c.Value != nil {
		return []byte(*c.Value), nil
	}
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return nil, errors.New("give the value after the key, or on standard input")
	}
	value, err := readUpTo(ctx, os.Stdin, "the value", storage.MaxValueBytes)
	if !c.Raw {
		value = bytes.TrimSpace(bytes.TrimPrefix(value, []byte("\ufeff")))
	}
	return value, err
}

type storageDeleteCmd struct {
	storageArgs
	remote
}

func (c *storageDeleteCmd) Run(ctx context.Context) error {
	in := control.StorageDeletion{StorageRef: c.ref()}
	return ask(ctx, &c.remote, api.DeleteStorage, in, func(control.None) { say("Deleted %s.", oneLine(c.Key)) })
}
