// Package build turns a package's sources into the programs that the sandbox runs.
package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/runtime/build/bundle"
	"github.com/hookwell/hookwell/runtime/build/jsengine"
	"github.com/hookwell/hookwell/runtime/build/toolchain"
	"github.com/hookwell/hookwell/runtime/executor"
)

// Options are the settings of a build.
type Options struct {
	// JSEngine is the JavaScript engine's file. If it is empty, the engine is looked for as jsengine.Load says.
	JSEngine string
	// Trust runs go and cargo unconfined. Where the system cannot confine them, Rust is built only with it.
	Trust bool
	// Hidden are paths that go and cargo must not read, even if they are in the package: a server's data and key.
	Hidden []string
}

// Package is a package that is ready to publish.
type Package struct {
	ManifestJSON []byte
	Manifest     *manifest.Manifest
	// Programs holds, by key, the exports that webhooks and jobs name, or all if the package creates follow-up runs.
	Programs map[string]domain.Program
	// Blobs holds the programs' modules and scripts, by hex SHA-256.
	Blobs map[string][]byte
}

// Get returns a blob, which makes a Package an executor.Modules.
func (p *Package) Get(hash string) ([]byte, error) {
	blob, ok := p.Blobs[hash]
	if !ok {
		return nil, fmt.Errorf("the package has no module %s", hash)
	}
	return blob, nil
}

func (p *Package) add(blob []byte) string {
	hash := domain.ModuleHash(blob)
	p.Blobs[hash] = blob
	return hash
}

func (p *Package) size() (total int) {
	for _, blob := range p.Blobs {
		total += len(blob)
	}
	return total
}

// SnippetExport is the key of a snippet's program.
const SnippetExport = "./snippet"

// The limits of Files.
const (
	MaxFiles      = 5000
	MaxFilesBytes = 16 << 20
	maxBuiltBytes = 64 << 20
)

const manifestFile = "package.json"

// Dir builds the package in a directory. Go and Rust exports are built by the user's go and cargo, confined.
func Dir(ctx context.Context, dir string, opts Options) (*Package, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("a package is a directory with a %s: %w", manifestFile, err)
	}
	defer root.Close()
	b := newBuilder(bundle.Disk{Root: root}, opts)
	b.root = root
	b.bundle = func(entry, kodyID string) ([]byte, error) {
		return bundle.Export(ctx, b.source, opts.libraries(ctx), entry, kodyID)
	}
	return b.all(ctx)
}

// Files builds a TypeScript or JavaScript package from files by their slash-separated paths. Apart from
// loading the engine it touches no disk, and the files may be a stranger's.
func Files(ctx context.Context, files map[string][]byte, opts Options) (*Package, error) {
	source, size := bundle.Memory{}, 0
	for name, content := range files {
		clean := path.Clean(name)
		if !fs.ValidPath(clean) || clean == "." {
			return nil, fmt.Errorf("the path %q must be relative and stay inside the package", name)
		}
		if source.Find(clean) != "" {
			return nil, fmt.Errorf("the file %q is given twice", clean)
		}
		source[clean] = content
		size += len(content)
	}
	if len(files) > MaxFiles || size > MaxFilesBytes {
		return nil, fmt.Errorf("a package given as files may have %d of them and %d MiB", MaxFiles, MaxFilesBytes>>20)
	}
	bounded, cancel := withChildTimeout(ctx)
	defer cancel()
	b := newBuilder(source, opts)
	b.bundle = func(entry, kodyID string) ([]byte, error) {
		if b.pkg.size() > maxBuiltBytes {
			return nil, fmt.Errorf("the bundles of a package given as files may have %d MiB together", maxBuiltBytes>>20)
		}
		return bundleInChild(bounded, order{Files: source, Entry: entry, KodyID: kodyID}, opts)
	}
	return b.all(ctx)
}

// Snippet builds loose JavaScript, as bundle.Snippet describes it, into a package with no manifest and the
// one program SnippetExport. Run in params mode, the members of the params object are its global variables;
// kody.<tool>(…) and kody.webhooks.<tool>(…) make executor.OpTool calls.
func Snippet(code string, opts Options) (*Package, error) {
	ctx := context.Background() // Both steps have bounds of their own.
	bounded, cancel := withChildTimeout(ctx)
	defer cancel()
	script, err := bundleInChild(bounded, order{Snippet: code}, opts)
	if err != nil {
		return nil, err
	}
	b := newBuilder(nil, opts)
	if b.pkg.Programs[SnippetExport], err = b.onEngine(ctx, script); err != nil {
		return nil, err
	}
	return b.pkg, nil
}

type builder struct {
	source   bundle.Source
	root     *os.Root // nil for a package that is not on disk
	bundle   func(entry, kodyID string) ([]byte, error)
	opts     Options
	pkg      *Package
	engine   string // the engine's hash, once it is among the blobs
	byTarget map[string]domain.Program
}

func newBuilder(source bundle.Source, opts Options) *builder {
	pkg := &Package{Programs: map[string]domain.Program{}, Blobs: map[string][]byte{}}
	return &builder{source: source, opts: opts, pkg: pkg, byTarget: map[string]domain.Program{}}
}

func (b *builder) all(ctx context.Context) (pkg *Package, err error) {
	pkg = b.pkg
	if pkg.ManifestJSON, err = b.source.Read(manifestFile); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the package has no %s: `hookwell init DIR --lang ts` writes a package to start from", manifestFile)
	} else if err != nil {
		return nil, err
	}
	if pkg.Manifest, err = manifest.Parse(pkg.ManifestJSON); err != nil {
		return nil, err
	}
	if err = b.exports(ctx, pkg.Manifest.DeclaredExports()); err == nil && pkg.createsFollowUps() {
		err = b.exports(ctx, pkg.codeExports())
	}
	if err != nil {
		return nil, err
	}
	return pkg, nil
}

// exports builds each file once, whichever keys name it.
func (b *builder) exports(ctx context.Context, keys []string) (err error) {
	for _, key := range keys {
		target := path.Clean(b.pkg.Manifest.Exports[key])
		if _, built := b.byTarget[target]; !built {
			if b.byTarget[target], err = b.export(ctx, target); err != nil {
				return fmt.Errorf("export %q: %w", key, err)
			}
		}
		b.pkg.Programs[key] = b.byTarget[target]
	}
	return nil
}

func (b *builder) export(ctx context.Context, target string) (domain.Program, error) {
	if !fs.ValidPath(target) {
		return domain.Program{}, fmt.Errorf("%s is outside the package's directory", target)
	}
	if bundle.IsEntry(target) {
		script, err := b.bundle(target, b.pkg.Manifest.ID)
		if err != nil {
			return domain.Program{}, err
		}
		return b.onEngine(ctx, script)
	}
	module, err := b.module(ctx, target)
	switch {
	case err != nil:
		return domain.Program{}, err
	case len(module) > executor.MaxModuleBytes:
		return domain.Program{}, fmt.Errorf("the module is over the limit of %d MiB", executor.MaxModuleBytes>>20)
	case !bytes.HasPrefix(module, []byte("\x00asm")):
		return domain.Program{}, fmt.Errorf("%s is not a binary WebAssembly module", target)
	}
	return domain.Program{Module: b.pkg.add(module)}, nil
}

func (b *builder) module(ctx context.Context, target string) ([]byte, error) {
	if b.root == nil {
		return nil, fmt.Errorf("%s is not TypeScript or JavaScript: publish other languages with `hookwell publish DIR`", target)
	}
	info, err := b.root.Stat(target)
	if err != nil {
		return nil, fmt.Errorf("cannot find %s in the package's directory: %w", target, errors.Unwrap(err))
	}
	dir, err := filepath.EvalSymlinks(b.root.Name())
	if err != nil {
		return nil, err
	}
	tools, full := toolchain.Build{Dir: dir, Hidden: b.opts.Hidden, Trust: b.opts.Trust}, filepath.Join(dir, target)
	switch extension := strings.ToLower(path.Ext(target)); {
	case info.IsDir():
		return tools.Go(ctx, full, ".")
	case extension == ".go":
		return tools.Go(ctx, filepath.Dir(full), "./"+path.Base(target))
	case extension == ".wasm":
		return b.source.Read(target)
	case path.Base(target) == "Cargo.toml":
		return tools.Rust(ctx, full)
	}
	return nil, fmt.Errorf("cannot build %s: name a .ts, .js, .mjs or .wasm file, a Go main package or a Cargo.toml", target)
}

func (b *builder) onEngine(ctx context.Context, script []byte) (domain.Program, error) {
	if b.engine == "" {
		wasm, err := jsengine.Load(ctx, b.opts.JSEngine)
		if err != nil {
			return domain.Program{}, err
		}
		b.engine = b.pkg.add(wasm)
	}
	return domain.Program{Module: b.engine, Script: b.pkg.add(script)}, nil
}
