package jsengine

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"
)

const npmTimeout = 2 * time.Minute

// TarballName is the file that npm pack writes for a package such as "events@3.3.0".
func TarballName(spec string) string { return strings.Replace(spec, "@", "-", 1) + ".tgz" }

// download returns the packages' tarballs. npm pack installs nothing, and honours the user's registry settings.
func download(ctx context.Context, specs ...string) ([][]byte, error) {
	dir, err := os.MkdirTemp("", "hookwell-npm-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithTimeout(ctx, npmTimeout)
	defer cancel()
	npm := exec.CommandContext(ctx, "npm", append([]string{"pack", "--ignore-scripts", "--loglevel=error"}, specs...)...)
	npm.Dir = dir
	npm.WaitDelay = time.Second
	if output, err := npm.CombinedOutput(); err != nil {
		return nil, errors.New(strings.TrimSpace(err.Error() + "\n" + string(output)))
	}
	tarballs := make([][]byte, len(specs))
	for i, spec := range specs {
		if tarballs[i], err = os.ReadFile(filepath.Join(dir, TarballName(spec))); err != nil {
			return nil, err
		}
	}
	return tarballs, nil
}

// unpack returns the wanted files of a tarball, by their names within the package.
func unpack(tarball []byte, wanted func(name string) bool) (map[string][]byte, error) {
	inflated, err := gzip.NewReader(bytes.NewReader(tarball))
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for archive := tar.NewReader(inflated); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		if name := strings.TrimPrefix(header.Name, "package/"); wanted(name) {
			if files[name], err = io.ReadAll(io.LimitReader(archive, maxBytes)); err != nil {
				return nil, err
			}
		}
	}
}

// binaryDir returns the folder of this program, or "".
func binaryDir() string {
	binary, err := os.Executable()
	if err == nil {
		binary, err = filepath.EvalSymlinks(binary)
	}
	if err != nil {
		return ""
	}
	return filepath.Dir(binary)
}

// cacheDir returns Hookwell's folder in the user's cache, or "".
func cacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "hookwell")
}

// keep puts a file in the cache, whole or not at all. If that fails, the next build asks npm again.
func keep(name string, content []byte) {
	if path := filepath.Join(cacheDir(), name); cacheDir() != "" && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = renameio.WriteFile(path, content, 0o600)
	}
}
