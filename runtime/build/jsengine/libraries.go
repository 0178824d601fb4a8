package jsengine

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookwell/hookwell/domain"
)

// LibrariesDir is the folder with the libraries' tarballs: beside the engine, and so in a release archive.
const LibrariesDir = "js-libraries"

// libraryPins has a line for each npm package that gives bundles a web API or one of Node's modules: the package as
// npm names it, and the SHA-256 of its tarball.
//
//go:embed libraries.txt
var libraryPins string

// ErrLibrariesMissing is returned when the libraries are nowhere to be had.
var ErrLibrariesMissing = errors.New("streams, Buffer and Node's modules need the JavaScript libraries")

// Libraries are npm tarballs, by the package's name and version, such as "events@3.3.0".
type Libraries map[string][]byte

// LoadLibraries looks where Load does, and beside engineFile if that is given.
func LoadLibraries(ctx context.Context, engineFile string) (Libraries, error) {
	dirs := []string{binaryDir(), cacheDir()}
	if engineFile != "" {
		dirs = append(dirs, filepath.Dir(engineFile))
	}
	found, missing := Libraries{}, map[string]string{}
	for line := range strings.Lines(libraryPins) {
		spec, hash, _ := strings.Cut(strings.TrimSpace(line), " ")
		missing[spec] = hash
		for _, dir := range dirs {
			tarball, err := os.ReadFile(filepath.Join(dir, LibrariesDir, TarballName(spec)))
			if dir != "" && err == nil && domain.ModuleHash(tarball) == hash {
				found[spec] = tarball
				delete(missing, spec)
				break
			}
		}
	}
	if len(missing) == 0 {
		return found, nil
	}
	specs := slices.Sorted(maps.Keys(missing))
	tarballs, err := download(ctx, specs...)
	if err != nil {
		return nil, fmt.Errorf("%w, and npm could not get them (%w): install npm and try again, "+
			"or put the folder %s of a release archive beside the hookwell binary", ErrLibrariesMissing, err, LibrariesDir)
	}
	for i, spec := range specs {
		if domain.ModuleHash(tarballs[i]) != missing[spec] {
			return nil, fmt.Errorf("npm gave a tarball of %s whose SHA-256 is not %s", spec, missing[spec])
		}
		found[spec] = tarballs[i]
		keep(filepath.Join(LibrariesDir, TarballName(spec)), tarballs[i])
	}
	return found, nil
}

// Files returns the libraries' code and licences, as they would lie in a node_modules.
func (l Libraries) Files() (map[string][]byte, error) {
	all := map[string][]byte{}
	for spec, tarball := range l {
		files, err := unpack(tarball, func(name string) bool {
			return name == "LICENSE" || slices.Contains([]string{".js", ".mjs", ".json"}, path.Ext(name))
		})
		if err != nil {
			return nil, fmt.Errorf("unpacking %s: %w", spec, err)
		}
		library, _, _ := strings.Cut(spec, "@")
		for name, content := range files {
			all[path.Join("node_modules", library, name)] = content
		}
	}
	return all, nil
}
