package engine

import (
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
)

// The reactor contract, which docs/contracts.md spells out.
const (
	reactorEntry = "hookwell_run"
	reactorStart = "hookwell_start"

	startReseeds = 1 // in the result of hookwell_start
	runParams    = 1 // in the flags of hookwell_run
)

// The parts that a guest can read.
const (
	partHead = iota
	partBody
	partJSON
	partReplyError
	partReplyMeta
	partReplyBody
	partCount
)

type reactorDriver struct{}

type reactorGuest struct {
	in         *Instance
	start, run *Func
	parts      [partCount][]byte
}

func (reactorDriver) Imports() []Import {
	function := func(name, params, results string, call func(*reactorGuest, []uint64)) Import {
		return Import{"hookwell", name, types(params), types(results),
			func(in *Instance, stack []uint64) { call(in.guest.(*reactorGuest), stack) }}
	}
	return []Import{
		function("read", "ii", "", (*reactorGuest).read),
		function("result", "ii", "", func(g *reactorGuest, s []uint64) { g.in.appendResult(g.in.view(s[0], s[1])) }),
		function("fail", "ii", "", (*reactorGuest).fail),
		function("log", "ii", "", func(g *reactorGuest, s []uint64) { g.in.Log(g.in.view(s[0], s[1])) }),
		function("random", "ii", "", func(g *reactorGuest, s []uint64) { g.in.Random(g.in.view(s[0], s[1])) }),
		function("now", "", "I", func(g *reactorGuest, s []uint64) { s[0] = uint64(g.in.Now().UnixNano()) }),
		function("call", "iiiiii", "i", (*reactorGuest).call),
		function("wait", "Ii", "i", (*reactorGuest).wait),
	}
}

func (reactorDriver) Bind(in *Instance) (_ Guest, err error) {
	g := &reactorGuest{in: in}
	if g.start, err = in.typedFunc(reactorStart, "", "i"); err != nil {
		return nil, err
	}
	g.run, err = in.typedFunc(reactorEntry, "iiii", "")
	return g, err
}

func (g *reactorGuest) Start([]byte) (Started, error) {
	if g.start == nil {
		return Started{}, nil
	}
	flags, err := g.start.Call()
	return Started{Reseeds: flags&startReseeds != 0}, err
}

func (g *reactorGuest) Run(_ Started, input domain.Input) ([]byte, error) {
	g.parts = [partCount][]byte{partHead: input.Head, partBody: input.Body, partJSON: input.JSON}
	defer clear(g.parts[:])
	var flags uint64
	if input.Params {
		flags = runParams
	}
	_, err := g.run.Call(uint64(len(input.Head)), uint64(len(input.Body)), uint64(len(input.JSON)), flags)
	return g.in.run.result, err
}

func (g *reactorGuest) read(stack []uint64) {
	if stack[0] >= partCount {
		g.in.run.abort(faultf(domain.FailureBadHostCall, "there is no part %d to read", stack[0]))
	}
	part := g.parts[stack[0]]
	copy(g.in.view(stack[1], uint64(len(part))), part)
}

func (g *reactorGuest) fail(stack []uint64) {
	message := g.in.view(stack[0], stack[1])
	g.in.Abort(domain.FailureException, executor.CutDetail(message, maxDetailBytes))
}

func (g *reactorGuest) call(stack []uint64) {
	op := g.in.view(stack[0], stack[1])
	stack[0] = uint64(g.in.StartCall(executor.Call{
		Op:   string(op[:min(len(op), maxOpBytes+1)]),
		Args: g.in.view(stack[2], stack[3]),
		Body: g.in.view(stack[4], stack[5]),
	}))
}

func (g *reactorGuest) wait(stack []uint64) {
	until := Forever
	if timeout := time.Duration(stack[0]); timeout >= 0 {
		until = g.in.Monotonic() + min(timeout, longestSleep)
	}
	id, reply := g.in.Wait(until)
	g.parts[partReplyError], g.parts[partReplyMeta], g.parts[partReplyBody] = []byte(reply.Error), reply.Meta, reply.Body
	for i, part := range g.parts[partReplyError:] {
		g.in.put32(stack[1]+4*uint64(i), len(part))
	}
	stack[0] = uint64(id)
}
