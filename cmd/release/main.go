// Release builds the release archives and their checksums. Run it from the repository's root.
package main

import (
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/hookwell/hookwell/runtime/build/jsengine"
)

const mainPackage = "./cmd/hookwell"

// release is one run of this program.
type release struct {
	root, out  string
	engine     []byte
	libraries  jsengine.Libraries
	buildFlags []string
}

func main() {
	log.SetFlags(0)
	out := flag.String("out", "dist", "the directory to write to")
	targets := flag.String("targets", "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64", "the platforms to build for")
	engineFile := flag.String("js-engine", "", "the JavaScript engine's file, beside js-libraries, if there is no npm")
	flag.Parse()
	engine, err := jsengine.Load(context.Background(), *engineFile)
	if err != nil {
		log.Fatal(err)
	}
	libraries, err := jsengine.LoadLibraries(context.Background(), *engineFile)
	if err != nil {
		log.Fatal(err)
	}
	// The version is the one that Go derives from the checkout: its tag, if it has one.
	r := release{root: ".", out: *out, engine: engine, libraries: libraries}
	r.buildFlags = []string{"-trimpath", "-buildvcs=true", "-ldflags=-s -w"}
	if err := r.build(strings.Split(*targets, ",")); err != nil {
		log.Fatal(err)
	}
}

func (r release) build(targets []string) error {
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}
	var sums []byte
	for _, target := range targets {
		name, archive, err := r.archiveFor(target)
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		if err := os.WriteFile(filepath.Join(r.out, name), archive, 0o644); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
		log.Println(filepath.Join(r.out, name))
	}
	return os.WriteFile(filepath.Join(r.out, "SHA256SUMS"), sums, 0o644)
}

func (r release) archiveFor(target string) (name string, archive []byte, err error) {
	scratch, err := os.MkdirTemp("", "hookwell-release-")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(scratch)
	binary := filepath.Join(scratch, "hookwell")
	if _, err := r.goFor(target, append(append([]string{"build", "-o", binary}, r.buildFlags...), mainPackage)...); err != nil {
		return "", nil, err
	}
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return "", nil, err
	}
	files, err := r.contents(target, binary)
	if err != nil {
		return "", nil, err
	}
	name = fmt.Sprintf("hookwell_%s_%s", strings.Trim(info.Main.Version, "()"), strings.ReplaceAll(target, "/", "_"))
	archive, err = pack(name, files, commitTime(info))
	return name + ".tar.gz", archive, err
}

// commitTime dates an archive's files, so that one commit always gives the same bytes.
func commitTime(info *buildinfo.BuildInfo) time.Time {
	for _, setting := range info.Settings {
		if at, err := time.Parse(time.RFC3339, setting.Value); setting.Key == "vcs.time" && err == nil {
			return at
		}
	}
	return time.Unix(0, 0)
}

func (r release) goFor(target string, args ...string) (string, error) {
	system, arch, _ := strings.Cut(target, "/")
	command := exec.Command("go", args...)
	command.Dir, command.Stderr = r.root, os.Stderr
	command.Env = append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0")
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(output)), nil
}
