package js

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-sourcemap/sourcemap"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/guest/engine"
	"github.com/hookwell/hookwell/runtime/guest/js/tune"
)

const (
	// maxStackBytes is QuickJS's stack in its own memory. The native stack grows many times faster, and this
	// is to run out first, because then there is a RangeError with a trace.
	maxStackBytes = 512 << 10
	// gcHeadroom is what a run may allocate before cycles are first collected. Most runs end sooner.
	gcHeadroom = 8 << 20
	// heapHeadroom is free heap in the snapshot, so that an ordinary run does not grow its memory.
	heapHeadroom = 128 << 10
	// maxRejections bounds the unhandled rejections that are kept for the log.
	maxRejections = 10
)

// started is what a program's start leaves for its runs.
type started struct {
	realm
	sources func() *sourcemap.Consumer
}

// guest is the engine.Guest of one instance of QuickJS.
type guest struct {
	vm
	driver  *Driver
	sources func() *sourcemap.Consumer
	members []member // room to index one object in
	runState
}

// runState is all that a guest knows of one run, or of the start.
type runState struct {
	input    domain.Input
	json     []byte // the body, unless the input's JSON is another text
	result   []byte
	finished bool
	collator collator
	logged   int
	// drewSecrets says that the crypto API has given out random bytes.
	drewSecrets bool
	rejections  []rejection
}

// rejection is a rejected promise that has no handler yet, and the address of its reason.
type rejection struct {
	promise value
	reason  uint64
}

// Start implements engine.Guest.
func (g *guest) Start(script []byte) (engine.Started, error) {
	prelude, err := g.driver.prelude.core()
	if err != nil {
		return engine.Started{}, err
	}
	code, sourceMap := splitScript(script)
	g.sources = sync.OnceValue(func() *sourcemap.Consumer { return parseSourceMap(sourceMap) })
	parts := partsMentioned(code, false)
	g.realm = g.in.StartAs(string(parts), func() any { return g.startRealm(prelude, parts) }).(realm)
	g.enter(entryPreload, g.newString(partsMentioned(code, true)))
	g.enter(entryLoad, g.eval(code, bundleFile, evalModule))
	g.loop("the module's top level", func() bool { return false })
	g.prepare()
	g.call("qjs_run_gc")
	g.call("qjs_set_gc_threshold", g.address("qjs_get_allocated_size")+gcHeadroom)
	g.free(g.malloc(heapHeadroom))
	if g.tuned {
		g.call(tune.StartFreshBlocks)
	}
	// Math.random is seeded in each run. What the top level made of crypto's bytes cannot be made again.
	return engine.Started{State: &started{g.realm, g.sources}, Reseeds: !g.drewSecrets}, nil
}

// startRealm is the part of a start that is the same for all scripts that mention these parts.
func (g *guest) startRealm(prelude, parts []byte) realm {
	g.scratch, g.tuned = g.malloc(valueBytes), g.in.Func(tune.StartFreshBlocks) != nil
	g.call("qjs_init")
	g.runtime, g.context = g.address("qjs_get_runtime_ptr"), g.address("qjs_get_context_ptr")
	g.call("qjs_set_max_stack_size", maxStackBytes)
	g.call("qjs_set_promise_rejection_handler", 1)
	g.loadPrelude(prelude)
	// What the prelude makes at its first use should not be made in every run.
	g.run(domain.Input{Head: []byte(`{"webhook":{},"request":{"headers":{}}}`), Body: []byte(`{"a":[1]}`)})
	g.runState = runState{}
	g.enter(entryPreload, g.newString(parts))
	return g.realm
}

func (g *guest) loadPrelude(prelude []byte) {
	host := g.call("JS_NewObject", g.context)
	for _, name := range slices.Sorted(maps.Keys(g.driver.natives)) {
		text := g.copyIn([]byte(name))
		function := g.load(g.address("qjs_new_host_function", text, uint64(len(name)), 0))
		g.call("JS_SetPropertyStr", g.context, host, text, uint64(function))
	}
	entries := g.invoke(g.eval(prelude, preludeFile, evalScript), value(host))
	if entries == exception {
		g.in.Abort(domain.FailureInvalidModule, "the JavaScript prelude failed")
	}
	for i := range g.entries {
		g.entries[i] = value(g.call("JS_GetPropertyUint32", g.context, uint64(entries), uint64(i)))
	}
}

// Run implements engine.Guest.
func (g *guest) Run(from engine.Started, input domain.Input) ([]byte, error) {
	state := from.State.(*started)
	g.realm, g.sources = state.realm, state.sources
	defer func() { g.runState = runState{} }() // An idle instance keeps no body.
	return g.run(input), nil
}

func (g *guest) run(input domain.Input) []byte {
	g.runState = runState{input: input, json: input.Body}
	if len(input.JSON) > 0 && !input.Params {
		g.json = input.JSON
	}
	g.json = slices.Clip(g.json) // The guest says which part it wants, and the buffer may go on.
	if input.Params {
		g.enter(entryRun, g.requestJSON())
	} else {
		_, exact := input.Text()
		g.enter(entryRunRequest, g.newFromJSON(input.Head), boolean(!exact))
	}
	g.loop("the export", func() bool { return g.in.Pending() > 0 && g.enter(entryLingers) == boolean(true) })
	return g.result
}

// enter calls an entry of the prelude. What it throws ends the run.
func (g *guest) enter(entry int, args ...value) value {
	result := g.invoke(g.entries[entry], args...)
	if result == exception {
		g.failWithException()
	}
	return result
}

func (g *guest) failWithException() {
	g.invoke(g.entries[entryFail], g.takeException())
	g.in.Abort(domain.FailureException, unshowable)
}

// loop turns until there is a result, and then while it lingers for host calls. Timers that are left are dropped.
func (g *guest) loop(what string, lingers func() bool) {
	for g.runJobs(); !g.finished || lingers(); g.runJobs() {
		until := engine.Forever
		if ms := g.enter(entryNextTimer).int(); ms >= 0 {
			until = g.in.Monotonic() + time.Duration(ms)*time.Millisecond
		} else if g.in.Pending() == 0 {
			g.reportRejections()
			g.in.Abort(domain.FailureNeverSettled, what+" awaits a promise that can never settle: no timer, fetch or storage call is pending")
		}
		id, reply := g.in.Wait(until)
		if id == 0 {
			g.enter(entryFireTimer)
			continue
		}
		failure, meta, body := undefined, null, undefined
		if reply.Error != "" {
			failure = g.newString([]byte(reply.Error))
		}
		if len(reply.Meta) > 0 {
			meta = g.newFromJSON(reply.Meta)
		}
		if len(reply.Body) > 0 {
			body = g.newBytes(reply.Body)
		}
		g.enter(entryDeliver, integer(int(id)), failure, meta, body)
	}
	g.reportRejections()
}

func (g *guest) runJobs() {
	for {
		switch status := int32(g.call("JS_ExecutePendingJob", g.runtime, g.scratch)); {
		case status < 0:
			g.failWithException()
		case status == 0:
			return
		}
	}
}

// onRejection is host_promise_rejection(promise, reason, isHandled). Both values are ours to free.
func (g *guest) onRejection(stack []uint64) {
	promise, reason, handled := g.load(stack[0]), stack[1], stack[2] != 0
	g.call("qjs_free_value", stack[0])
	if !handled && len(g.rejections) < maxRejections {
		g.rejections = append(g.rejections, rejection{promise, reason})
		return
	}
	g.call("qjs_free_value", reason)
	// A promise that has been freed may have left its address to this one, so the last entry is the one meant.
	for i, earlier := range slices.Backward(g.rejections) {
		if handled && earlier.promise == promise {
			g.rejections = slices.Delete(g.rejections, i, i+1)
			g.call("qjs_free_value", earlier.reason)
			return
		}
	}
}

func (g *guest) reportRejections() {
	rejections := g.rejections
	g.rejections = nil
	for _, rejected := range rejections {
		g.invoke(g.entries[entryReportRejection], g.load(rejected.reason))
	}
}
