package engine

import (
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

func TestWazeroShowsItsStackAndNamesItsOverflow(t *testing.T) {
	bare := wazero.NewRuntime(t.Context())
	defer bare.Close(t.Context())
	config := wazero.NewModuleConfig().WithStartFunctions()
	module, err := bare.InstantiateWithConfig(t.Context(), guesttest.Build(t, "zoo/stack-overflow.wat"), config)
	testkit.OK(t, err)
	start := module.ExportedFunction("_start")
	stack := stackOf(start)
	_, err = start.Call(t.Context())
	if grown, fault := stack.growth(), trapFault(err); grown < maxStackBytes || fault.Failure != domain.FailureStackOverflow {
		t.Errorf("the stack grew by %d bytes, and the fault is %+v", grown, fault)
	}
}

func TestWazerosTrapsLoseTheirNamelessFrames(t *testing.T) {
	f := setUp(t, Config{})
	if got := f.run(f.job("zoo/out-of-bounds.wat", "{}"), nil).Detail; got != "wasm error: out of bounds memory access" {
		t.Errorf("got %q", got)
	}
}

func TestWazeroLetsAMemoryShrink(t *testing.T) {
	f := setUp(t, Config{})
	job := f.job("guests/residue.wat", "")
	job.Input.Body = make([]byte, 4) // It grows by so many pages.
	f.expect(job, nil, "true")
	p := f.programs.values()[0]
	if len(p.idle) != 1 || int(p.idle[0].module.Memory().Size()) != len(p.snapshot.image.content) {
		t.Error("the instance is not back at the size of its snapshot")
	}
}

func TestWazeroShowsItsNativeCodeAndNeedsNoOther(t *testing.T) {
	f := setUp(t, Config{})
	job := f.job(goProbe, `{"do":"remember","n":0}`)
	m, original := f.Engine.modules.values()[0], len(guesttest.Build(t, goProbe))
	if code := len(nativeCode(m.compiled)); code < original || m.size() < code || m.size() > 4*original {
		t.Errorf("a module of %d bytes has %d of native code, and counts for %d", original, code, m.size())
	}
	if functions, left := dropBodies(m.compiled); functions < 1000 || left > 0 {
		t.Errorf("%d functions still have %d bytes", functions, left)
	}
	f.expect(job, nil, `{"kept":0,"runs":1}`)
}
