package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
)

const gitPatience = 30 * time.Second

// GitOf returns the commit that a package's directory is at. It returns nil if there is no git, or the package.json
// is in no commit.
func GitOf(ctx context.Context, dir string) (*domain.Git, error) {
	ctx, cancel := context.WithTimeout(ctx, gitPatience)
	defer cancel()
	g := git{ctx, dir, []string{"core.fsmonitor", "false", "core.hooksPath", os.DevNull}}
	place, err := g.run("rev-parse", "HEAD", "HEAD:./"+manifestFile, "--show-prefix")
	if err != nil {
		if strings.Contains(err.Error(), "dubious ownership") || ctx.Err() != nil {
			return nil, err
		}
		return nil, nil
	}
	commit, rest, _ := strings.Cut(place, "\n")
	_, path, _ := strings.Cut(rest, "\n")
	names, err := g.run("config", "--null", "--name-only", "--list")
	if err != nil {
		return nil, err
	}
	for name := range strings.SplitSeq(names, "\x00") {
		if strings.HasPrefix(name, "filter.") {
			g.overrides = append(g.overrides, name, "")
		}
	}
	// A submodule has settings of its own, so only its commit is compared.
	changes, err := g.run("status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty", "--", ".")
	return &domain.Git{Commit: commit, Clean: changes == "", Path: strings.TrimSuffix(strings.TrimSuffix(path, "\n"), "/")}, err
}

// git runs git in a directory that may have come from a stranger, with its .git. So every setting by which a
// repository has git run a command is overridden, and nothing is fetched or written.
type git struct {
	ctx context.Context
	dir string
	// overrides has names of settings, each followed by its value.
	overrides []string
}

func (g git) run(args ...string) (string, error) {
	command := exec.CommandContext(g.ctx, "git", slices.Concat([]string{"--no-optional-locks", "--no-pager"}, args)...)
	// In a hook, git's own variables would name the repository by a path that is relative to another directory.
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GIT_") && !strings.HasPrefix(variable, "GIT_CONFIG_GLOBAL=")
	})
	command.Dir = g.dir
	command.Env = append(command.Env, "LC_ALL=C", "GIT_ALLOW_PROTOCOL=none", fmt.Sprint("GIT_CONFIG_COUNT=", len(g.overrides)/2))
	for i := 0; i < len(g.overrides); i += 2 {
		command.Env = append(command.Env,
			fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i/2, g.overrides[i]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i/2, g.overrides[i+1]))
	}
	out, err := command.Output()
	if failed, is := errors.AsType[*exec.ExitError](err); is {
		return "", fmt.Errorf("git %s: %w: %.500s", args[0], err, strings.TrimSpace(string(failed.Stderr)))
	}
	return string(out), err
}
