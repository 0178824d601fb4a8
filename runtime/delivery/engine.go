package delivery

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
)

// Engine is the JavaScript engine on which this server runs scripts, whichever they were published beside.
type Engine struct {
	// Hash names it, and Load gets it if Modules does not have it.
	Hash    string
	Load    func(context.Context) ([]byte, error)
	Modules *eventstore.Modules

	storing sync.Mutex
	stored  atomic.Bool
}

// Resolve returns a program as an executor runs it.
func (e *Engine) Resolve(ctx context.Context, program domain.Program) (domain.Program, error) {
	if program.Script != "" && !e.stored.Load() {
		if err := e.store(ctx); err != nil {
			return program, err
		}
	}
	return program.On(e.Hash), nil
}

// store sees that the engine is among the modules, where the executor, backups and later reruns find it.
func (e *Engine) store(ctx context.Context) error {
	e.storing.Lock()
	defer e.storing.Unlock()
	if e.stored.Load() {
		return nil
	}
	if _, missing := e.Modules.Get(e.Hash); missing != nil {
		wasm, err := e.Load(ctx)
		if err != nil {
			return err
		}
		if _, err := e.Modules.Put(wasm); err != nil {
			return err
		}
	}
	e.stored.Store(true)
	return nil
}

// doubt has the next Resolve check the stored engine again, and replace it if it is damaged.
func (e *Engine) doubt() { e.stored.Store(false) }
