package build

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/hookwell/hookwell/runtime/build/bundle"
	"github.com/hookwell/hookwell/runtime/build/jsengine"
	"github.com/hookwell/hookwell/runtime/executor/sandbox/confine"
)

// The server bundles what agents send it. esbuild's parser recurses without a limit and cannot be interrupted,
// and Go cannot recover from running out of stack or memory. So that work is done in a confined child process.
const (
	childFlag       = "--hookwell-bundler"
	childTimeout    = 30 * time.Second
	childStackBytes = 64 << 20
	childMoreBytes  = 2 << 30 // of address space, on Linux
	// exitRefused says that stdout has the reason in place of a script.
	exitRefused = 3
	// exitNeedsLibraries asks for the same order with the libraries. Most bundles need none, and wait for none.
	exitNeedsLibraries = 4
)

// order is one piece of work for a child: the export in Entry or, without one, Snippet.
type order struct {
	Files         bundle.Memory
	Entry, KodyID string
	Snippet       string
	Libraries     map[string][]byte
}

var errNeedsLibraries = errors.New("the order has no libraries")

func (o order) libraries() (map[string][]byte, error) {
	if o.Libraries == nil {
		return nil, errNeedsLibraries
	}
	return o.Libraries, nil
}

// libraries finds them as the options say.
func (o Options) libraries(ctx context.Context) bundle.Libraries {
	return func() (map[string][]byte, error) {
		tarballs, err := jsengine.LoadLibraries(ctx, o.JSEngine)
		if err != nil {
			return nil, err
		}
		return tarballs.Files()
	}
}

// The child begins here and not in main, so that no program that can start one can forget to be one.
func init() {
	if len(os.Args) != 2 || os.Args[1] != childFlag {
		return
	}
	script, err := fillOrder()
	if errors.Is(err, errNeedsLibraries) {
		os.Exit(exitNeedsLibraries)
	} else if err != nil {
		fmt.Printf("%.8000s", err)
		os.Exit(exitRefused)
	}
	if _, err := os.Stdout.Write(script); err != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

func fillOrder() ([]byte, error) {
	debug.SetMaxStack(childStackBytes)
	if _, err := confine.KeepOnly(); err != nil {
		return nil, err
	}
	if err := confine.Apply(confine.Rules{MoreAddressSpace: childMoreBytes}); err != nil {
		return nil, fmt.Errorf("confine the bundler: %w", err)
	}
	var o order
	if err := gob.NewDecoder(os.Stdin).Decode(&o); err != nil {
		return nil, err
	}
	if o.Entry == "" {
		return bundle.Snippet(context.Background(), o.libraries, o.Snippet)
	}
	return bundle.Export(context.Background(), o.Files, o.libraries, o.Entry, o.KodyID)
}

// withChildTimeout bounds all the children of one build together.
func withChildTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, childTimeout, fmt.Errorf("bundling took more than %v", childTimeout))
}

func bundleInChild(ctx context.Context, o order, opts Options) ([]byte, error) {
	var input bytes.Buffer
	if err := gob.NewEncoder(&input).Encode(o); err != nil {
		return nil, err
	}
	cmd, err := confine.Command(ctx, childFlag)
	if err != nil {
		return nil, err
	}
	cmd.Stdin = &input
	// The kernel ends the child when the thread that started it ends, so that thread is held.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	output, err := cmd.Output()
	switch {
	case err == nil:
		return output, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case cmd.ProcessState == nil:
		return nil, fmt.Errorf("start the bundler: %w", err)
	case cmd.ProcessState.ExitCode() == exitNeedsLibraries && o.Libraries == nil:
		if o.Libraries, err = opts.libraries(ctx)(); err != nil {
			return nil, err
		}
		return bundleInChild(ctx, o, opts)
	case cmd.ProcessState.ExitCode() == exitRefused:
		return nil, errors.New(string(output))
	}
	return nil, fmt.Errorf("the code is nested too deeply or takes too much memory to bundle (%w)", err)
}
