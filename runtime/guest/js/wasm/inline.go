package wasm

import "slices"

// Inline puts the code of the chosen functions in the place of each direct call of them. choose sees a function
// once its own calls have been inlined. A recursion keeps the call that closes it.
func (m *Module) Inline(choose func(function int, f Function) bool) {
	in := inliner{Module: m, choose: choose, visited: map[int]*Function{}}
	for i := range m.Bodies {
		in.visit(len(m.Imports) + i)
	}
}

type inliner struct {
	*Module
	choose func(int, Function) bool
	// visited has nil for a function that is not chosen, or not yet finished.
	visited map[int]*Function
}

// visit inlines into a function, and returns it if it is to be inlined itself.
func (in *inliner) visit(function int) *Function {
	body := in.Body(function)
	if chosen, seen := in.visited[function]; seen || body == nil {
		return chosen
	}
	in.visited[function] = nil
	f := Decode(body[0])
	into := caller{
		Function: Function{f.locals, make([]Instruction, 0, len(f.Code))},
		params:   len(in.signatureOf(function).params),
		spare:    map[byte][]int{},
	}
	for _, instruction := range f.Code {
		if instruction.Op == Call && in.visit(instruction.Arg) != nil {
			into.expand(in.visited[instruction.Arg], in.signatureOf(instruction.Arg))
		} else {
			into.Code = append(into.Code, instruction)
		}
	}
	if body[0] = into.Encode(); in.choose(function, into.Function) {
		in.visited[function] = &into.Function
	}
	return in.visited[function]
}

// caller is a function that code is being inlined into.
type caller struct {
	Function
	params int
	// spare has the locals that were added, by type. Inlined bodies do not overlap, so they share these.
	spare map[byte][]int
}

// localsFor returns a different spare local for each of some types.
func (c *caller) localsFor(types []byte) []int {
	locals, used := make([]int, len(types)), map[byte]int{}
	for i, typ := range types {
		if used[typ] == len(c.spare[typ]) {
			c.spare[typ], c.locals = append(c.spare[typ], c.params+len(c.locals)), append(c.locals, typ)
		}
		locals[i] = c.spare[typ][used[typ]]
		used[typ]++
	}
	return locals
}

// expand appends a callee's code in a block, which takes the place of its outermost label.
func (c *caller) expand(callee *Function, of signature) {
	locals := c.localsFor(append([]byte(of.params), callee.locals...))
	for _, param := range slices.Backward(locals[:len(of.params)]) {
		c.Code = append(c.Code, Instruction{Op: LocalSet, Arg: param})
	}
	for i, typ := range callee.locals {
		c.Code = append(c.Code, zeroOf(typ), Instruction{Op: LocalSet, Arg: locals[len(of.params)+i]})
	}
	block := Instruction{Op: Block, Arg: NoResult}
	if of.results != "" {
		block.Arg = int(of.results[0])
	}
	c.Code = append(c.Code, block)
	depth := 0
	for _, in := range callee.Code {
		switch in.Op {
		case Block, Loop, If:
			depth++
		case End:
			depth--
		case Return:
			in = Instruction{Op: Br, Arg: depth}
		case LocalGet, LocalSet, LocalTee:
			in.Arg = locals[in.Arg]
		}
		c.Code = append(c.Code, in)
	}
}
