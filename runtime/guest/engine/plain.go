package engine

import "github.com/hookwell/hookwell/domain"

const plainEntry = "_start"

// plainDriver runs a WASI command: the argument on stdin, the result on stdout.
type plainDriver struct{}

func (plainDriver) Imports() []Import { return nil }

func (plainDriver) Bind(in *Instance) (Guest, error) {
	main, err := in.typedFunc(plainEntry, "", "")
	return &plainGuest{in, main}, err
}

type plainGuest struct {
	in   *Instance
	main *Func
}

// Start has nothing to do. The snapshot is of the module as it is before _start, which saves instantiating it.
func (*plainGuest) Start([]byte) (Started, error) { return Started{}, nil }

func (g *plainGuest) Run(_ Started, input domain.Input) ([]byte, error) {
	r := g.in.run
	r.stdin, r.stdoutResult = input.Argument(), true
	r.charge(len(r.stdin))
	_, err := g.main.Call()
	return r.result, err
}
