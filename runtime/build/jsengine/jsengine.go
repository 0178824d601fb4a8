// Package jsengine finds the JavaScript engine, which is QuickJS-NG compiled to WebAssembly, from the npm package
// quickjs-wasi; and the npm packages that give bundles streams and Node's modules. Whatever its source, each file is
// checked against a pinned hash.
package jsengine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/hookwell/hookwell/domain"
)

// The build of the engine that this Hookwell gets.
const (
	Version = "3.11.1"
	SHA256  = "620dec23ff7e306113f6c5512f7db94aa1539700a4c5e6e8fe6c2290457d33e8"
	// FileName is the engine's name in the npm package and beside the binary in a release archive.
	FileName = "quickjs.wasm"
)

const (
	npmPackage = "quickjs-wasi@" + Version
	cachedName = "quickjs-" + Version + ".wasm"
	maxBytes   = 4 << 20

	howToGet = "install npm and try again, or take package/" + FileName + " from the npm package " + npmPackage +
		" (a release archive has it too) and put it beside the hookwell binary or pass --js-engine FILE"
)

// ErrMissing is returned when the engine is nowhere to be had.
var ErrMissing = errors.New("TypeScript and JavaScript exports need the JavaScript engine")

// Load returns the engine from file if that is given. Otherwise it looks beside the binary, then in the
// user's cache, and last gets it with the user's npm and caches it.
func Load(ctx context.Context, file string) ([]byte, error) {
	if file != "" {
		wasm, err := readFile(file)
		if err != nil {
			return nil, fmt.Errorf("--js-engine %s: %w", file, err)
		}
		return wasm, nil
	}
	for _, place := range [][2]string{{binaryDir(), FileName}, {cacheDir(), cachedName}} {
		if wasm, err := readFile(filepath.Join(place[:]...)); place[0] != "" && err == nil {
			return wasm, nil
		}
	}
	wasm, err := fromNpm(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w, and npm could not get it (%w): %s", ErrMissing, err, howToGet)
	}
	keep(cachedName, wasm)
	return wasm, nil
}

func fromNpm(ctx context.Context) ([]byte, error) {
	tarballs, err := download(ctx, npmPackage)
	if err != nil {
		return nil, err
	}
	files, err := unpack(tarballs[0], func(name string) bool { return name == FileName })
	if err != nil {
		return nil, err
	}
	return checked(files[FileName])
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	wasm, err := io.ReadAll(io.LimitReader(file, maxBytes))
	if err != nil {
		return nil, err
	}
	return checked(wasm)
}

func checked(wasm []byte) ([]byte, error) {
	if domain.ModuleHash(wasm) != SHA256 {
		return nil, fmt.Errorf("this is not %s of %s, whose SHA-256 is %s", FileName, npmPackage, SHA256)
	}
	return wasm, nil
}
