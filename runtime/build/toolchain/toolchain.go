// Package toolchain builds Go and Rust exports with the user's go and cargo. The sources may be a stranger's, so
// each tool runs confined: it reads the system's programs, its toolchain, its dependencies and the package, writes
// only its own output, and inherits only the variables that are listed here. A step that downloads dependencies
// has the network too, and so runs none of the package's code and reads none of its settings for the tool.
package toolchain

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hookwell/hookwell/runtime/executor/sandbox/confine"
)

// Build is the build of one package's exports.
type Build struct {
	// Dir is the package's directory: absolute, and with no symbolic link in it.
	Dir string
	// Hidden are paths that no tool may read, even if they are in the package.
	Hidden []string
	// Trust runs the tools as the user would: unconfined, and with the user's environment and the package's settings.
	Trust bool
}

// step is how a tool is run. A trusted build heeds only dir and env.
type step struct {
	dir string
	// env is added to the variables that inherit selects, by patterns of their names.
	env, inherit []string
	confine.Tool
}

// reading returns a step that can also read these paths.
func (s step) reading(paths ...string) step {
	s.Read = slices.Concat(s.Read, paths)
	return s
}

// writing returns a step that can also write these paths.
func (s step) writing(paths ...string) step {
	s.Write = slices.Concat(s.Write, paths)
	return s
}

// downloading returns a step that also has the network.
func (s step) downloading() step {
	s = s.reading("/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf", "/etc/gai.conf", "/etc/gitconfig",
		"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/pki/tls/certs", "/etc/pki/ca-trust",
		"/etc/ca-certificates")
	s.Download = true
	s.inherit = slices.Concat(s.inherit, []string{"*_PROXY", "*_proxy", "CARGO_HTTP_*", "CARGO_NET_*"})
	for _, name := range []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "CARGO_HTTP_CAINFO", "GIT_SSL_CAINFO"} {
		s.inherit, s.Read = append(s.inherit, name), append(s.Read, os.Getenv(name))
	}
	return s
}

// newStep returns a step that has the system's programs.
func newStep(dir string) step {
	return step{dir: dir, inherit: []string{"PATH"}}.reading(slices.Concat(installed("/"), installed("/usr"),
		installed("/usr/local"), []string{"/usr/share", "/nix/store", "/etc/ld.so.cache", "/dev/urandom", "/dev/zero"})...)
}

// at returns a step that has a scratch directory as its home.
func (s step) at(scratch string) step {
	s.env = slices.Concat(s.env, []string{"HOME=" + scratch, "TMPDIR=" + scratch})
	return s.writing(scratch, os.DevNull)
}

func inherited(patterns []string) []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := path.Match(pattern, name) // The patterns are well formed.
			return matches
		})
	})
}

// run returns a tool's standard output, or an error that holds its diagnostics.
func (b Build) run(ctx context.Context, s step, tool string, args ...string) (string, error) {
	if b.Trust {
		return asUser(ctx, s.dir, s.env, tool, args...)
	}
	cmd := exec.CommandContext(ctx, tool, args...)
	if confine.CanConfineTools() {
		var err error
		if cmd, err = without(s.Tool, b.Hidden).Command(ctx, tool, args...); err != nil {
			return "", err
		}
		// The kernel ends the tool when the thread that started it ends, so that thread is held.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer endGroup(cmd)
	}
	cmd.Dir, cmd.Env = s.dir, append(inherited(s.inherit), s.env...)
	output, err := outputOf(ctx, cmd, path.Base(tool)+" "+args[0])
	if err != nil && wasDenied(err.Error()) {
		err = fmt.Errorf("%w\n%s", err, confinedHint)
	}
	return output, err
}

const confinedHint = "A build is confined to its package and its dependencies, and has no network. " + trustHint

const trustHint = "If you trust this package with all that you can do, build it with --trust"

func wasDenied(diagnostics string) bool {
	diagnostics = strings.ToLower(diagnostics)
	return strings.Contains(diagnostics, "permission denied") || strings.Contains(diagnostics, "not permitted")
}

// downloadFailed adds the ways on to the error of a step that downloads.
func downloadFailed(err error, byHand string) error {
	return fmt.Errorf("%w\nDependencies are downloaded without your credentials. If one is private, run `%s` first",
		err, byHand)
}

// endGroup ends whatever a tool has left running.
func endGroup(cmd *exec.Cmd) {
	if cmd.Process != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // Mostly, nothing is left.
	}
}

// asUser runs a tool unconfined. In the root directory, no package's settings can reach it.
func asUser(ctx context.Context, dir string, env []string, tool string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, tool, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	output, err := outputOf(ctx, cmd, tool+" "+args[0])
	if errors.Is(err, exec.ErrNotFound) {
		err = fmt.Errorf("%s is not on the PATH: install it, or build elsewhere and name the .wasm file in exports", tool)
	}
	return output, err
}

func outputOf(ctx context.Context, cmd *exec.Cmd, name string) (string, error) {
	var diagnostics bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &diagnostics, time.Second
	output, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err != nil:
		return "", fmt.Errorf("%s: %w\n%s", name, err, bytes.TrimSpace(diagnostics.Bytes()))
	}
	return string(output), nil
}
