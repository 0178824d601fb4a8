package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hookwell/hookwell/runtime/build/jsengine"
)

// contents returns the files of an archive, by name.
func (r release) contents(target, binary string) (map[string][]byte, error) {
	program, programErr := os.ReadFile(binary)
	licences, licencesErr := r.thirdPartyLicences(target)
	err := errors.Join(programErr, licencesErr)
	files := map[string][]byte{"hookwell": program, jsengine.FileName: r.engine, "THIRD_PARTY_LICENSES": licences}
	for spec, tarball := range r.libraries {
		files[path.Join(jsengine.LibrariesDir, jsengine.TarballName(spec))] = tarball
	}
	root := os.DirFS(r.root)
	for _, pattern := range []string{"LICENSE", "README.md", "docs/*.*"} {
		names, _ := fs.Glob(root, pattern) // the patterns are valid
		for _, name := range names {
			content, readErr := fs.ReadFile(root, name)
			files[name], err = content, errors.Join(err, readErr)
		}
	}
	if !strings.HasPrefix(target, "linux/") {
		delete(files, "docs/hookwell.service")
		delete(files, "docs/hookwell.socket")
	}
	return files, err
}

// pack returns a gzipped tar of files in one directory.
func pack(dir string, files map[string][]byte, modified time.Time) ([]byte, error) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &tar.Header{Name: path.Join(dir, name), Size: int64(len(files[name])), Mode: 0o644, ModTime: modified}
		if name == "hookwell" {
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(files[name]); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), zipped.Close())
	return packed.Bytes(), err
}
