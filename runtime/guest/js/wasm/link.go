package wasm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Link adds functions to a module, and returns the index of every function that has a name. They are written in
// WebAssembly's folded text format, with these differences:
//
//   - $NAME is a function of the text, or an import or export of the module. (name $NAME INDEX) names any other.
//   - A function that has the name of one of the module's takes its place. $NAME.old is then the one that it replaced.
//   - (const NAME NUMBER) defines a name for offsets and constants.
//   - As an operand, $x stands for (local.get $x), and a number for (i32.const NUMBER).
//   - (param i32 $a $b) and (local i32 $a $b) declare several of one type.
func (m *Module) Link(text string) (map[string]int, error) {
	forms, err := parseText(text)
	if err != nil {
		return nil, err
	}
	l := linker{Module: m, functions: maps.Clone(m.Exports), constants: map[string]int64{}}
	maps.Copy(l.functions, m.Imports)
	var declared []*assembler
	for _, kind := range []string{"const", "name", "func"} {
		for _, f := range forms {
			switch {
			case f.word != kind:
			case kind == "const":
				l.constants[f.items[0].word] = l.number(f.items[1].word)
			case kind == "name":
				l.functions[f.items[0].word[1:]] = int(l.number(f.items[1].word))
			default:
				declared = append(declared, l.declare(f))
			}
		}
	}
	for _, a := range declared {
		a.sequence(a.body)
		a.emit(End, 0)
		m.Body(a.index)[0] = a.Encode()
	}
	return l.functions, l.err
}

type linker struct {
	*Module
	functions map[string]int
	constants map[string]int64
	err       error // the first
}

func (l *linker) fail(format string, args ...any) { l.err = cmp.Or(l.err, fmt.Errorf(format, args...)) }

func (l *linker) number(word string) int64 {
	if n, ok := l.constants[word]; ok {
		return n
	}
	n, err := strconv.ParseInt(word, 0, 64)
	if err != nil {
		l.fail("%s is not a number", word)
	}
	return n
}

// assembler writes one function.
type assembler struct {
	Function
	linker        *linker
	index         int
	body          []form
	names, labels []string
}

// declare reads the head of a function, and gives it its index.
func (l *linker) declare(f form) *assembler {
	name, a := f.items[0].word[1:], &assembler{linker: l, body: f.items[1:]}
	var params, results []byte
	lists := map[string]*[]byte{"param": &params, "result": &results, "local": &a.locals}
	exported := false
	for ; len(a.body) > 0 && (lists[a.body[0].word] != nil || a.body[0].word == "export"); a.body = a.body[1:] {
		switch head := a.body[0]; head.word {
		case "export":
			exported = true
		case "result":
			results = append(results, valueTypes[head.items[0].word])
		default:
			for _, local := range head.items[1:] {
				a.names = append(a.names, local.word)
				*lists[head.word] = append(*lists[head.word], valueTypes[head.items[0].word])
			}
		}
	}
	if a.index = l.place(name, signature{string(params), string(results)}); exported {
		l.export(name, a.index)
	}
	return a
}

// place returns the index of a function: a new one, or that of the function whose name it has.
func (l *linker) place(name string, of signature) int {
	index, replaces := l.functions[name]
	if !replaces {
		l.functions[name] = l.add(of, nil)
		return l.functions[name]
	}
	if of != l.signatureOf(index) {
		l.fail("$%s has other types than the function that it replaces", name)
	}
	l.functions[name+".old"] = l.add(of, l.Body(index)[0])
	return index
}

func (a *assembler) emit(op, arg int) { a.Code = append(a.Code, Instruction{Op: op, Arg: arg}) }

func (a *assembler) find(names []string, name string) int {
	i := slices.Index(names, name)
	if i < 0 {
		a.linker.fail("%s is not declared", name)
	}
	return i
}

func (a *assembler) sequence(forms []form) {
	for _, f := range forms {
		switch {
		case f.items != nil:
			a.instruction(f)
		case f.word[0] == '$':
			a.emit(LocalGet, a.find(a.names, f.word))
		default:
			a.Code = append(a.Code, Constant(I32Const, int64(int32(a.linker.number(f.word)))))
		}
	}
}

func (a *assembler) instruction(f form) {
	op, known := opcodes[f.word]
	in, operands := Instruction{Op: op}, f.items
	next := func() (word string) {
		word, operands = operands[0].word, operands[1:]
		return word
	}
	switch op {
	case Block, Loop, If:
		a.block(op, operands)
		return
	case I32Const, I64Const:
		in = Constant(op, a.linker.number(next()))
	case LocalGet, LocalSet, LocalTee:
		in.Arg = a.find(a.names, next())
	case GlobalGet, GlobalSet:
		in.Arg = int(a.linker.number(next()))
	case Br, BrIf:
		in.Arg = a.find(a.labels, next())
	case Call:
		f.word = next()
		in.Arg, known = a.linker.functions[f.word[1:]]
	case MemoryCopy:
		in.raw = "\x00\x00"
	case MemoryFill, MemorySize, MemoryGrow:
		in.raw = "\x00"
	}
	if accessesMemory(op) && strings.HasPrefix(operands[0].word, "offset=") {
		in.Arg = int(a.linker.number(next()[len("offset="):]))
	}
	if !known {
		a.linker.fail("%s is not known", f.word)
	}
	a.sequence(operands)
	a.Code = append(a.Code, in)
}

func (a *assembler) block(op int, items []form) {
	label, result := "", NoResult
	if op != If {
		label, items = items[0].word, items[1:]
	}
	if items[0].word == "result" {
		result, items = int(valueTypes[items[0].items[0].word]), items[1:]
	}
	var otherwise []form
	if op == If {
		if a.sequence(items[:1]); len(items) > 2 {
			otherwise = items[2].items
		}
		items = items[1].items
	}
	a.emit(op, result)
	a.labels = slices.Insert(a.labels, 0, label)
	if a.sequence(items); otherwise != nil {
		a.emit(Else, 0)
		a.sequence(otherwise)
	}
	a.labels = a.labels[1:]
	a.emit(End, 0)
}
