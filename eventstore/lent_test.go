package eventstore

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/hookwell/hookwell/domain"
)

func TestALentModuleLastsUntilTheLastLenderTakesItBack(t *testing.T) {
	m, err := openModules(Options{FS: vfs.NewMem(), Dir: "/"})
	if err != nil {
		t.Fatal(err)
	}
	content := []byte("module")
	found := func() bool {
		_, err := m.Get(domain.ModuleHash(content))
		return err == nil
	}
	first, second := m.Lend(content), m.Lend(content)
	if first(); !found() {
		t.Error("it went while it was still lent")
	}
	if second(); found() {
		t.Error("it stayed")
	}
	takeBack := m.Lend(content)
	isNew, err := m.Put(content)
	if takeBack(); !isNew || err != nil || !found() {
		t.Errorf("a module that was put while lent was not stored: %v", err)
	}
}
