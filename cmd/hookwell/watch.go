package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// settleTime lets an editor finish the several steps of one save.
	settleTime     = 30 * time.Millisecond
	maxWatchedDirs = 2000
)

// watch calls changed at once and after each save under root, until ctx ends or changed fails. It watches
// folders, not files, since many editors save by renaming a new file over the old.
func watch(ctx context.Context, root string, changed func() error) error {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return err
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("cannot watch for saves: %w", err)
	}
	defer watcher.Close()
	settled := time.NewTimer(0)
	for {
		select {
		case <-ctx.Done():
			return nil
		case event := <-watcher.Events:
			if event.Op != fsnotify.Chmod && !isEditorsOwn(filepath.Base(event.Name)) {
				settled.Reset(settleTime)
			}
		case <-watcher.Errors: // events were lost
			settled.Reset(settleTime)
		case <-settled.C:
			// New folders are added before the build reads them, so no save falls between the two.
			if err := watchFolders(watcher, root); err != nil {
				return err
			}
			if err := changed(); err != nil {
				return err
			}
		}
	}
}

// isEditorsOwn reports whether a name is that of a hidden, backup or swap file.
func isEditorsOwn(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "#") || strings.HasSuffix(name, "~")
}

func watchFolders(watcher *fsnotify.Watcher, root string) error {
	count := 0
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && path == root:
			return err
		case err != nil || !entry.IsDir():
			return nil
		case path != root && isNotSource(path):
			return fs.SkipDir
		}
		if count++; count > maxWatchedDirs {
			return fmt.Errorf("%s has over %d folders to watch: give the package a directory of its own", root, maxWatchedDirs)
		}
		if err := watcher.Add(path); err != nil && !os.IsNotExist(err) && !os.IsPermission(err) {
			return fmt.Errorf("cannot watch %s: %w", path, err)
		}
		return nil
	})
}

// isNotSource reports whether a folder is hidden, or is filled by npm or cargo.
func isNotSource(path string) bool {
	name := filepath.Base(path)
	if name == "target" {
		_, err := os.Stat(filepath.Join(filepath.Dir(path), "Cargo.toml"))
		return err == nil
	}
	return name == "node_modules" || isEditorsOwn(name)
}
