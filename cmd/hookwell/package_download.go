package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

// releaseFile has a downloaded version as its PackagePublished has it.
const releaseFile = "release.json"

type packageDownloadCmd struct {
	packageArg
	Version string `arg:"" optional:"" help:"The version's number, or the version in its package.json. The default is the live one."`
	To      string `help:"A new directory to write. The default is PACKAGE-NUMBER." type:"path" env:"-" placeholder:"DIR"`
	remote
}

type downloadReport struct {
	Dir     string `json:"dir"`
	Version int    `json:"version"`
	domain.Provenance
	Files []downloadedFile `json:"files"`
}

type downloadedFile struct {
	Export string `json:"export"`
	File   string `json:"file"`
	SHA256 string `json:"sha256"`
}

func (c *packageDownloadCmd) Run(ctx context.Context) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	var release *domain.Release
	code := map[string][]byte{}
	err = api.DownloadPackage.Each(ctx, client, control.VersionRef{Package: c.Package, Version: c.Version}, func(part control.DownloadPart) error {
		release = cmp.Or(release, part.Release)
		code[domain.ModuleHash(part.Content)] = part.Content
		return nil
	})
	if err != nil {
		return err
	}
	if release == nil {
		return errors.New("the server sent no version")
	}
	report := downloadReport{Version: release.Version, Provenance: release.Provenance}
	report.Dir = cmp.Or(c.To, fmt.Sprintf("%s-%d", fileName(release.KodyID), release.Version))
	if report.Files, err = writeRelease(report.Dir, release, code); err != nil {
		return err
	}
	return c.print(report, func() {
		say("Wrote version %d of %s to %s. Source: %s\n", release.Version, oneLine(release.KodyID), report.Dir, cell(release.Describe()))
		table(report.Files, "EXPORT\tFILE\tSHA-256", "It has no code.", func(f downloadedFile) []any { return []any{f.Export, f.File, f.SHA256} })
	})
}

// fileName makes text the name of one file, whatever the server sent.
func fileName(text string) string { return url.PathEscape(strings.TrimPrefix(text, "./")) }

// writeRelease makes a directory with a release and its code, which is by hash. After an error there is none.
func writeRelease(dir string, release *domain.Release, code map[string][]byte) (files []downloadedFile, err error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, fmt.Errorf("%w: name a new directory with --to", err)
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}()
	taken := map[string]bool{}
	for _, export := range slices.Sorted(maps.Keys(release.Programs)) {
		program, suffix := release.Programs[export], ".wasm"
		if program.Script != "" {
			suffix = ".js"
		}
		file := downloadedFile{export, fileName(export) + suffix, cmp.Or(program.Script, program.Module)}
		if export == "." || taken[strings.ToLower(file.File)] { // Some disks do not tell letter case.
			file.File = fileName(file.SHA256) + suffix
		}
		content, sent := code[file.SHA256]
		if !sent {
			return nil, fmt.Errorf("the server did not send the code that the export %s was published with", export)
		}
		if err := os.WriteFile(filepath.Join(dir, file.File), content, 0o600); err != nil {
			return nil, err
		}
		files, taken[strings.ToLower(file.File)] = append(files, file), true
	}
	text, err := json.Marshal(release, domain.StoredJSON, jsontext.WithIndent("  "))
	if err != nil {
		return nil, err
	}
	return files, os.WriteFile(filepath.Join(dir, releaseFile), append(text, '\n'), 0o600)
}
