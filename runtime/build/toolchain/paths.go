package toolchain

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookwell/hookwell/runtime/executor/sandbox/confine"
)

// installed returns the folders of programs and libraries under a prefix. The prefix itself may be ~/.local, or
// hold a server's data and settings.
func installed(prefix string) (folders []string) {
	entries, _ := os.ReadDir(prefix) // A prefix that is missing has none.
	for _, entry := range entries {
		name := entry.Name()
		ofPrograms := slices.Contains([]string{"bin", "sbin", "include", "lib", "lib32", "lib64", "libexec"}, name)
		if ofCrossCompiler := strings.Contains(name, "-linux-"); ofPrograms || ofCrossCompiler {
			folders = append(folders, filepath.Join(prefix, name))
		}
	}
	return folders
}

func within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// project returns the repository, module or workspace that the package is in, or else its own directory. What marks a
// project is outside the package, so the package cannot widen it. A home directory or a shared one is no project.
func (b Build) project() string {
	home, _ := filepath.EvalSymlinks(os.Getenv("HOME")) // Without a home, the other bounds hold.
	project := b.Dir
	for dir := filepath.Dir(b.Dir); dir != "/" && !within(dir, home); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode()&fs.ModeSticky != 0 {
			break
		}
		for _, marker := range []string{".git", "go.mod", "go.work", cargoManifest} {
			if _, err := os.Lstat(filepath.Join(dir, marker)); err == nil {
				project = dir
			}
		}
	}
	return project
}

// upwards returns the files of a name in a directory and in those above it, as far as the project, nearest first.
// Links are left out, since one could lead to any other file.
func upwards(project, dir, name string) (files []string) {
	for ; within(project, dir); dir = filepath.Dir(dir) {
		if file := filepath.Join(dir, name); isUnlinked(file) {
			files = append(files, file)
		}
		if dir == project {
			break
		}
	}
	return files
}

func isUnlinked(path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	return err == nil && resolved == path
}

// without takes hidden paths out of what a tool can read. Landlock can only allow, so a directory that holds one
// is replaced by its other entries.
func without(tool confine.Tool, hidden []string) confine.Tool {
	for _, secret := range hidden {
		secret, err := filepath.EvalSymlinks(secret)
		if err != nil {
			continue
		}
		var kept []string
		for _, path := range tool.Read {
			if path, err = filepath.EvalSymlinks(path); err != nil || path == secret {
				continue
			} else if !within(path, secret) {
				kept = append(kept, path)
				continue
			}
			tool.List, kept = append(slices.Clip(tool.List), path), append(kept, beside(secret, path)...)
		}
		tool.Read = kept
	}
	return tool
}

// beside returns the entries that make up all of a tree but one path in it.
func beside(path, tree string) (others []string) {
	for ; path != tree; path = filepath.Dir(path) {
		entries, _ := os.ReadDir(filepath.Dir(path)) // What cannot be listed is not allowed.
		for _, entry := range entries {
			// A rule for a link would allow what it leads to.
			if entry.Name() != filepath.Base(path) && entry.Type()&fs.ModeSymlink == 0 {
				others = append(others, filepath.Join(filepath.Dir(path), entry.Name()))
			}
		}
	}
	return others
}
