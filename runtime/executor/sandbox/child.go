package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/metrics"
	"time"

	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/protocol"
	"github.com/hookwell/hookwell/runtime/executor/sandbox/confine"
	"github.com/hookwell/hookwell/runtime/guest/engine"
	"github.com/hookwell/hookwell/runtime/guest/js"
)

// RunIfChild does nothing, unless this process was started as a sandbox: then it never returns. Call it
// first in main, and in the TestMain of a package whose tests call Start.
func RunIfChild() { runIfChild(newEngine) }

// engineMaker makes the Runner inside a child, before the child is confined.
type engineMaker func(settings, executor.Modules) (executor.Runner, error)

func newEngine(with settings, modules executor.Modules) (executor.Runner, error) {
	return engine.New(engine.Config{
		Modules: modules, Script: js.New(), CacheDir: with.CacheDir, MemoryBudget: with.MemoryBudget,
	})
}

func runIfChild(makeEngine engineMaker) {
	if len(os.Args) != 3 || os.Args[1] != childFlag {
		return
	}
	// The end of the pipe is the end of the server.
	if err := serveParent(os.Args[2], makeEngine); !errors.Is(err, io.EOF) {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(1)
}

func serveParent(encoded string, makeEngine engineMaker) error {
	var with settings
	if err := json.Unmarshal([]byte(encoded), &with); err != nil {
		return err
	}
	files, err := confine.KeepOnly(fdFromServer, fdToServer)
	if err != nil {
		return err
	}
	service := protocol.NewService()
	runner, err := makeEngine(with, service)
	if err != nil {
		return err
	}
	if with.CheckBytes > 0 {
		go exitPast(with.CheckBytes)
	}
	// The address space is the backstop, for an allocation that exitPast would see too late.
	rules := confine.Rules{Dir: with.CacheDir, Write: with.WriteCache, MoreAddressSpace: 4 * with.CheckBytes}
	if err := confine.Apply(rules); err != nil {
		return fmt.Errorf("confine the sandbox process: %w", err)
	}
	return service.Serve(runner, files[0], files[1], func(header protocol.Header) error {
		if header.Kind == kindPing {
			service.Signal(protocol.Header{Kind: kindPong})
		}
		return nil
	})
}

// exitPast ends the process once Go holds more memory than limit. Go cannot recover from a failed allocation.
func exitPast(limit uint64) {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for range time.Tick(10 * time.Millisecond) {
		if metrics.Read(samples); samples[0].Value.Uint64()-samples[1].Value.Uint64() > limit {
			os.Exit(exitOverCap)
		}
	}
}
