package servertest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/sandbox"
)

// shared is one real sandbox for all the servers of a test binary, so that each module is compiled once.
var shared sharedSandbox

type sharedSandbox struct {
	*sandbox.Sandbox
	checked sync.Map

	mu     sync.Mutex
	stores []executor.Modules
}

// Main is the TestMain of a package that starts servers.
func Main(m *testing.M) {
	sandbox.RunIfChild()
	cache, err := os.MkdirTemp("", "hookwell-test-")
	if err == nil {
		shared.Sandbox, err = sandbox.Start(sandbox.Config{Modules: &shared, CacheDir: cache})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	shared.Close()
	os.RemoveAll(cache)
	os.Exit(code)
}

// SharedSandbox is the server.Config.Executor that Start uses, unless a test sets another or nil.
func SharedSandbox(modules executor.Modules) executor.Executor {
	shared.mu.Lock()
	defer shared.mu.Unlock()
	shared.stores = append(shared.stores, modules)
	return &shared
}

// forget lets go of a stopped server's modules, which may hold a whole file system in memory.
func (s *sharedSandbox) forget(modules executor.Modules) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stores = slices.DeleteFunc(s.stores, func(m executor.Modules) bool { return m == modules })
}

func (s *sharedSandbox) Get(hash string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, store := range slices.Backward(s.stores) {
		if content, err := store.Get(hash); err == nil {
			return content, nil
		}
	}
	return nil, errors.New("no server has module " + hash)
}

func (s *sharedSandbox) Check(ctx context.Context, program domain.Program) error {
	if _, passed := s.checked.Load(program); passed {
		return nil
	}
	err := s.Sandbox.Check(ctx, program)
	if err == nil {
		s.checked.Store(program, true)
	}
	return err
}

var probe = sync.OnceValues(func() (*build.Package, error) {
	return build.Dir(context.Background(), testkit.Path("testdata", "probe"), build.Options{})
})
