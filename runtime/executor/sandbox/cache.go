package sandbox

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/cpu"
)

// MaxCacheBytes bounds the compiled modules on disk. The oldest go first.
const MaxCacheBytes = 4 << 30

// cache is the server's keeping of compiled modules:
//
//	code/     wazero's entries, which children may read and not write
//	index/    for each module, which entry is its own, with a digest
//	scratch/  a folder for each compilation under way, the only place that its child may write to
//
// wazero neither says when it misses nor replaces a damaged entry, hence the index.
type cache struct {
	dir string
	// build changes with anything that changes the compiled code: this binary, or the processor.
	build    string
	maxBytes int64
	mu       sync.Mutex // guards changes to code/ and index/
}

type cacheRecord struct{ Build, Entry, Digest string }

func openCache(dir string) (*cache, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	binary, err := os.Stat(self)
	if err != nil {
		return nil, err
	}
	build := sha256.Sum256(fmt.Append(nil, binary.Size(), binary.ModTime().UnixNano(), cpu.X86, cpu.ARM64))
	c := &cache{dir: dir, build: hex.EncodeToString(build[:]), maxBytes: MaxCacheBytes}
	if err := os.RemoveAll(filepath.Join(dir, "scratch")); err != nil {
		return nil, err
	}
	return c, os.MkdirAll(c.codeDir(), 0o700)
}

// codeDir is "" if there is no cache.
func (c *cache) codeDir() string {
	if c == nil {
		return ""
	}
	return filepath.Join(c.dir, "code")
}

func (c *cache) recordPath(module string) string {
	return filepath.Join(c.dir, "index", url.PathEscape(module)+".json")
}

func (c *cache) record(module string) (record cacheRecord, ok bool) {
	text, err := os.ReadFile(c.recordPath(module))
	ok = err == nil && json.Unmarshal(text, &record) == nil && filepath.IsLocal(record.Entry)
	return record, ok
}

// lacks reports whether the module has to be compiled: its entry is missing, damaged or of another build.
func (c *cache) lacks(module string) bool {
	if c == nil {
		return false
	}
	record, ok := c.record(module)
	if !ok || record.Build != c.build {
		return true
	}
	digest, err := digestOf(filepath.Join(c.codeDir(), record.Entry))
	return err != nil || digest != record.Digest
}

func (c *cache) newScratch() (string, error) {
	parent := filepath.Join(c.dir, "scratch")
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "")
}

// install takes the entry that a child, which has ended, left in its scratch folder.
func (c *cache) install(module, scratch string) error {
	entries, err := fs.Glob(os.DirFS(scratch), "*/*")
	if err != nil || len(entries) != 1 {
		return fmt.Errorf("the compiler left %d files, and not one", len(entries))
	}
	record := cacheRecord{Build: c.build, Entry: entries[0]}
	from, to := filepath.Join(scratch, record.Entry), filepath.Join(c.codeDir(), record.Entry)
	if record.Digest, err = digestOf(from); err != nil {
		return err
	}
	text, err := json.Marshal(record)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if old, ok := c.record(module); ok && old.Entry != record.Entry {
		_ = os.Remove(filepath.Join(c.codeDir(), old.Entry))
	}
	for _, path := range []string{to, c.recordPath(module)} {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	defer c.prune()
	return os.WriteFile(c.recordPath(module), text, 0o600)
}

// prune removes the oldest files until the rest fit. What it cannot remove, it leaves.
func (c *cache) prune() {
	type file struct {
		path string
		fs.FileInfo
	}
	var files []file
	for _, pattern := range []string{"code/*/*", "index/*"} {
		names, _ := fs.Glob(os.DirFS(c.dir), pattern)
		for _, name := range names {
			if info, err := os.Stat(filepath.Join(c.dir, name)); err == nil {
				files = append(files, file{filepath.Join(c.dir, name), info})
			}
		}
	}
	slices.SortFunc(files, func(a, b file) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, f := range files {
		if total += f.Size(); total > c.maxBytes {
			_ = os.Remove(f.path)
		}
	}
}

func digestOf(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}
