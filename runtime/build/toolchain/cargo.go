package toolchain

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"
)

// cargo runs cargo for one crate. Unless the build is trusted, it does so from the root directory and with a home of
// its own, so that cargo reads no settings but those that it is given.
type cargo struct {
	Build
	manifest   string
	tool, host string
	step       step
	// userHome is the user's CARGO_HOME, and caches are the downloads in it, with their locks.
	userHome string
	caches   []string
}

// rustVariables are those that say how to compile. None holds a credential or names a wrapper, which could need one.
var rustVariables = []string{
	"RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "CARGO_BUILD_JOBS", "CARGO_BUILD_RUSTFLAGS", "CARGO_PROFILE_*",
	"CARGO_TARGET_*_LINKER", "CARGO_TARGET_*_RUSTFLAGS", "CC", "CC_*", "AR", "AR_*", "CFLAGS", "CFLAGS_*",
}

func (b Build) newCargo(ctx context.Context, manifest string) (*cargo, error) {
	dir, err := filepath.EvalSymlinks(filepath.Dir(manifest))
	if err != nil {
		return nil, err
	}
	c := &cargo{Build: b, manifest: filepath.Join(dir, cargoManifest), tool: "cargo", step: step{dir: dir}}
	if b.Trust {
		return c, nil
	}
	// rustup's cargo is a stand-in that obeys rust-toolchain files. The real one is in the user's own toolchain.
	printed, err := asUser(ctx, "/", nil, "rustc", "--print=sysroot", "--print=target-libdir")
	if err != nil {
		return nil, err
	}
	sysroot, hostLibraries, _ := strings.Cut(strings.TrimSpace(printed), "\n")
	c.host, c.tool = filepath.Base(filepath.Dir(hostLibraries)), filepath.Join(sysroot, "bin", "cargo")
	if _, err := os.Stat(c.tool); err != nil {
		if c.tool, err = exec.LookPath("cargo"); err != nil {
			return nil, err
		}
	}
	home, err := c.makeHome()
	if err != nil {
		return nil, err
	}
	c.step = newStep("/").reading(c.tool, home).reading(installed(sysroot)...).reading(c.caches...)
	c.step = c.step.reading("/etc/gitconfig") // Without it, cargo opens no repository, not even in its cache.
	c.step.inherit = append(c.step.inherit, rustVariables...)
	c.step.env = append(c.step.env, "CARGO_HOME="+home, "CARGO_CACHE_AUTO_CLEAN_FREQUENCY=never",
		"RUSTC="+filepath.Join(sysroot, "bin", "rustc"), "RUSTC_WRAPPER=", "RUSTC_WORKSPACE_WRAPPER=")
	return c, nil
}

// run gives each command a new scratch directory, so that none finds what the package's code left for it in another.
func (c *cargo) run(ctx context.Context, s step, command string, args ...string) (string, error) {
	if c.Trust {
		return c.Build.run(ctx, s, c.tool, append([]string{command}, args...)...)
	}
	scratch, err := os.MkdirTemp("", "hookwell-build-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	config := filepath.Join(scratch, "config.toml")
	if err := c.writeUserConfig(config, s.Download); err != nil {
		return "", err
	}
	args = append([]string{command, "--manifest-path", c.manifest, "--config", config}, args...)
	return c.Build.run(ctx, s.at(scratch), c.tool, args...)
}

// makeHome makes a CARGO_HOME that has links to the user's caches, and neither settings nor credentials. Its path is
// in what is compiled, so it stays the same.
func (c *cargo) makeHome() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	c.userHome, err = filepath.Abs(cmp.Or(os.Getenv("CARGO_HOME"), filepath.Join(os.Getenv("HOME"), ".cargo")))
	if err != nil {
		return "", err
	}
	home := filepath.Join(cache, "hookwell", fmt.Sprintf("cargo-%.8x", sha256.Sum256([]byte(c.userHome))))
	if err := os.MkdirAll(home, 0o700); err != nil {
		return "", err
	}
	for _, name := range []string{"registry", "git", ".package-cache", ".package-cache-mutate"} {
		shared := filepath.Join(c.userHome, name)
		c.caches = append(c.caches, shared)
		// Confined, cargo cannot make these. If it needs one that could not be made here, it says so.
		if isLock := strings.HasPrefix(name, "."); !isLock {
			_ = os.MkdirAll(shared, 0o755)
		} else if file, err := os.OpenFile(shared, os.O_CREATE, 0o644); err == nil {
			file.Close()
		}
		if err := os.Symlink(shared, filepath.Join(home, name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	}
	return home, nil
}

// writeUserConfig copies those of the user's settings that say where crates come from, less any token.
func (c *cargo) writeUserConfig(to string, forNetwork bool) error {
	tables := []string{"source", "registries"}
	if forNetwork {
		tables = append(tables, "http", "net") // These may hold a proxy's password.
	}
	config := map[string]any{}
	for _, name := range []string{"config.toml", "config"} {
		path := filepath.Join(c.userHome, name)
		if text, err := os.ReadFile(path); err == nil {
			if err := toml.Unmarshal(text, &config); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
	}
	maps.DeleteFunc(config, func(name string, _ any) bool { return !slices.Contains(tables, name) })
	registries, _ := config["registries"].(map[string]any)
	for _, registry := range registries {
		settings, _ := registry.(map[string]any)
		maps.DeleteFunc(settings, func(name string, _ any) bool { return name != "index" && name != "protocol" })
	}
	text, err := toml.Marshal(config)
	if err != nil {
		return err
	}
	return os.WriteFile(to, text, 0o600)
}

// packageConfigFiles returns the settings that cargo would find in the project, in the order in which it applies them.
func (c *cargo) packageConfigFiles() []string {
	dir := filepath.Dir(c.manifest)
	files := slices.Concat(upwards(c.project(), dir, ".cargo/config"), upwards(c.project(), dir, ".cargo/config.toml"))
	slices.SortFunc(files, func(a, b string) int { return len(filepath.Dir(a)) - len(filepath.Dir(b)) })
	return files
}

func (c *cargo) packageConfig() (args []string) {
	for _, file := range c.packageConfigFiles() {
		args = append(args, "--config", file)
	}
	return args
}

// sources returns what a build reads of the project: the package, the manifests of its workspace, and the crates
// that those name by path.
func (c *cargo) sources(metadata string) ([]string, error) {
	project, crate := c.project(), filepath.Dir(c.manifest)
	sources, pending := []string{c.Dir}, upwards(project, crate, cargoManifest)
	for _, member := range gjson.Get(metadata, "packages.#.manifest_path").Array() {
		pending = append(pending, upwards(project, filepath.Dir(member.Str), cargoManifest)...)
	}
	for ; len(pending) > 0; pending = pending[1:] {
		manifest := pending[0]
		if slices.Contains(sources, manifest) {
			continue
		}
		sources = append(sources, manifest)
		var tables map[string]any
		text, _ := os.ReadFile(manifest)
		_ = toml.Unmarshal(text, &tables) // Cargo says what is wrong with a manifest.
		for _, named := range pathsIn(tables) {
			dir := named
			if !filepath.IsAbs(dir) {
				dir = filepath.Join(filepath.Dir(manifest), dir)
			}
			dir, err := filepath.EvalSymlinks(dir)
			if _, notCrate := os.Stat(filepath.Join(dir, cargoManifest)); err != nil || notCrate != nil {
				continue
			}
			if !within(project, dir) {
				return nil, fmt.Errorf("%s depends on %q, which is outside %s: move both into one repository or workspace. %s",
					manifest, named, project, trustHint)
			}
			sources, pending = append(sources, dir), append(pending, upwards(project, dir, cargoManifest)...)
		}
	}
	return sources, nil
}

// pathsIn returns the value of every key "path", wherever a manifest has a table of dependencies or patches.
func pathsIn(table map[string]any) (paths []string) {
	for key, value := range table {
		switch value := value.(type) {
		case string:
			if key == "path" {
				paths = append(paths, value)
			}
		case map[string]any:
			if key != "metadata" {
				paths = append(paths, pathsIn(value)...)
			}
		}
	}
	return paths
}
