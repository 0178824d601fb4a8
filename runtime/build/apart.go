package build

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/build/jsengine"
	"github.com/hookwell/hookwell/runtime/sandbox/confine"
)

// The caps on a build in a child.
const (
	apartTimeout      = 30 * time.Second
	apartStack        = 64 << 20
	apartAddressSpace = 2 << 30
	maxApartBytes     = 64 << 20

	childFlag = "--hookwell-build"
)

// Sources is what Apart builds: Files as the function Files takes them or, if there are none, a Snippet.
type Sources struct {
	Files   map[string][]byte
	Snippet string
}

// apartAnswer is a Package without its engine, or why there is none.
type apartAnswer struct {
	ManifestJSON []byte
	Programs     map[string]domain.Program
	Blobs        map[string][]byte
	Fault        string
}

// Apart builds a stranger's sources in a confined child, since esbuild recurses as deep as they nest and Go
// cannot recover from that. The Package has no Manifest. A fault of the sources is a *domain.Error.
// The program must call RunIfChild.
func Apart(ctx context.Context, sources Sources, opts Options) (*Package, error) {
	engine, err := jsengine.Load(ctx, opts.JSEngine)
	if err != nil {
		return nil, err
	}
	capped, cancel := context.WithTimeout(ctx, apartTimeout)
	defer cancel()
	answer, err := askChild(capped, sources)
	_, died := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case died:
		return nil, domain.Invalid("the code is nested too deeply, or takes more than %v or too much memory to build", apartTimeout)
	case err != nil:
		return nil, fmt.Errorf("build in a child: %w", err)
	case answer.Fault != "":
		return nil, domain.Invalid("%s", answer.Fault)
	}
	pkg := &Package{ManifestJSON: answer.ManifestJSON, Programs: answer.Programs, Blobs: map[string][]byte{}}
	for _, script := range answer.Blobs {
		pkg.add(script)
	}
	pkg.add(engine)
	return pkg, nil
}

func askChild(ctx context.Context, sources Sources) (answer apartAnswer, err error) {
	// The kernel ends the child when the thread that started it ends, so that thread is held.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var question, output bytes.Buffer
	if err := gob.NewEncoder(&question).Encode(sources); err != nil {
		return answer, err
	}
	child, err := confine.Command(ctx, childFlag)
	if err != nil {
		return answer, err
	}
	child.Stdin, child.Stdout = &question, &output
	if err := child.Run(); err != nil {
		return answer, err
	}
	return answer, gob.NewDecoder(&output).Decode(&answer)
}

// RunIfChild does nothing, unless Apart started this process: then it never returns. Call it early in main.
func RunIfChild() {
	if len(os.Args) != 2 || os.Args[1] != childFlag {
		return
	}
	answer, err := buildAsChild(os.Stdin)
	if err != nil {
		answer = apartAnswer{Fault: err.Error()}
	}
	if gob.NewEncoder(os.Stdout).Encode(answer) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

func buildAsChild(question io.Reader) (answer apartAnswer, err error) {
	debug.SetMaxStack(apartStack)
	var sources Sources
	if _, err := confine.KeepOnly(); err != nil {
		return answer, err
	}
	if err := errors.Join(confine.Apply(confine.Rules{MoreAddressSpace: apartAddressSpace}), gob.NewDecoder(question).Decode(&sources)); err != nil {
		return answer, err
	}
	var pkg *Package
	if opts := (Options{withoutEngine: true}); len(sources.Files) > 0 {
		pkg, err = Files(context.Background(), sources.Files, opts)
	} else {
		pkg, err = Snippet(sources.Snippet, opts)
	}
	if err != nil {
		return answer, err
	}
	size := 0
	for _, script := range pkg.Blobs {
		size += len(script)
	}
	if size > maxApartBytes {
		return answer, fmt.Errorf("the bundles are together over the limit of %d MiB", maxApartBytes>>20)
	}
	return apartAnswer{ManifestJSON: pkg.ManifestJSON, Programs: pkg.Programs, Blobs: pkg.Blobs}, nil
}
