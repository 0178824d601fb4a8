package jsengine_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
	"github.com/hookwell/hookwell/runtime/build/jsengine"
)

func TestFindsTheEngineWithoutNpm(t *testing.T) {
	engine := buildtest.NeedEngine(t)
	for _, name := range []string{"PATH", "HOME", "XDG_CACHE_HOME"} {
		t.Setenv(name, t.TempDir())
	}
	binary, err := os.Executable()
	testkit.OK(t, err)
	cache, err := os.UserCacheDir()
	testkit.OK(t, err)
	for _, place := range []string{
		filepath.Join(filepath.Dir(binary), jsengine.FileName),
		filepath.Join(cache, "hookwell", "quickjs-"+jsengine.Version+".wasm"),
	} {
		testkit.OK(t, os.MkdirAll(filepath.Dir(place), 0o700))
		testkit.OK(t, os.WriteFile(place, engine[1:], 0o600))
		if _, err := jsengine.Load(t.Context(), ""); !errors.Is(err, jsengine.ErrMissing) {
			t.Errorf("with a damaged %s, the error is %v", place, err)
		}
		testkit.OK(t, os.WriteFile(place, engine, 0o600))
		if got, err := jsengine.Load(t.Context(), ""); !bytes.Equal(got, engine) {
			t.Errorf("with %s, the error is %v", place, err)
		}
		testkit.OK(t, os.Remove(place))
	}
}
