package control

import (
	"context"
	"errors"
	"path"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/build/jsengine"
)

// maxBundlers is how many accounts may be building at once, since each child may take much memory.
const maxBundlers = 2

// File is one file of a package.
type File struct {
	Path    string `json:"path" jsonschema:"Relative to the package, such as package.json or src/handle.ts."`
	Content string `json:"content"`
}

// Sources is the whole of a TypeScript or JavaScript package.
type Sources struct {
	Files []File `json:"files" jsonschema:"Every file of the package. Nothing is kept from an earlier save."`
}

// Save builds a package from its files, and publishes it.
func (c *PackageService) Save(ctx context.Context, caller Caller, in Sources) (Published, error) {
	if len(in.Files) == 0 {
		return Published{}, domain.Invalid("files must hold package.json and the exports that it names")
	}
	files := map[string][]byte{}
	for _, file := range in.Files {
		if _, given := files[path.Clean(file.Path)]; given {
			return Published{}, domain.Invalid("the file %.200q is given twice", file.Path)
		}
		files[path.Clean(file.Path)] = []byte(file.Content)
	}
	built, err := c.build(ctx, caller, func(opts build.Options) (*build.Package, error) { return build.Files(ctx, files, opts) })
	if err != nil {
		return Published{}, err
	}
	return c.Publish(ctx, caller, BuiltFrom(built))
}

// builds is the state of what the server builds itself.
type builds struct {
	waiting, snippets, publishes underWay
}

func (c *PackageService) build(ctx context.Context, caller Caller, from func(build.Options) (*build.Package, error)) (*build.Package, error) {
	leave, err := c.builds.waiting.takeTurn(ctx, caller, "builds")
	if err != nil {
		return nil, err
	}
	defer leave()
	if err := c.bundlers.Take(ctx, caller.Account.ID, 1); err != nil {
		return nil, err
	}
	defer c.bundlers.Give(caller.Account.ID, 1)
	// The engine is tried first, so that what fails after it is the sources' fault. Its own error is not
	// for the caller: it can name the server's files and npm settings.
	if _, err := jsengine.Load(ctx, c.config.JSEngine); errors.Is(err, jsengine.ErrMissing) {
		return nil, domain.Errorf(domain.CodeUnavailable, "%v, and the server has none: its operator installs npm, or starts it with --js-engine FILE", jsengine.ErrMissing)
	} else if err != nil {
		return nil, err
	}
	built, err := from(build.Options{JSEngine: c.config.JSEngine})
	if err != nil {
		return nil, domain.Invalid("%.16000v", err)
	}
	return built, nil
}
