package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build/jsengine"
)

var archiveFile = flag.String("archive", "", "test this release archive, and not one built for the test")

// shell runs commands in a directory outside the checkout, with only the environment that it is given.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func (s shell) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir, command.Env = s.dir, s.env
	return command
}

func (s shell) run(program string, args ...string) string {
	s.t.Helper()
	output, err := s.command(program, args...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s %s: %v\n%s", program, args, err, output)
	}
	return string(output)
}

// mainJob serves, publishes the package in a directory, and has a signed delivery run to its result.
func (s shell) mainJob(hookwell, dir string) {
	s.env = append(s.env, "HOOKWELL_DATA=data", "HOOKWELL_LISTEN=127.0.0.1:0", "HOOKWELL_ADMIN_LISTEN=127.0.0.1:0", "HOOKWELL_DISK_RESERVE=1MiB")
	server := s.command(hookwell, "serve")
	testkit.OK(s.t, server.Start())
	defer func() {
		_ = server.Process.Signal(syscall.SIGTERM) // Wait reports a server that had ended
		testkit.OK(s.t, server.Wait())
	}()
	testkit.Eventually(s.t, "the server is ready", func() bool { return s.command(hookwell, "package", "list").Run() == nil })
	testkit.OK(s.t, os.WriteFile(filepath.Join(dir, "package.json"), fmt.Appendf(nil, `{"name": "@me/job", "exports": {"./push": %q}, "kody": {"webhooks": [
		{"name": "push", "export": "./push", "responseMode": "sync", "verification": {"type": "github", "secretName": "signing"}}]}}`, exportIn(dir)), 0o600))
	s.run(hookwell, "publish", dir)
	s.run(hookwell, "secret", "generate", "signing")
	url := regexp.MustCompile(`http://[^"]+`).FindString(s.run(hookwell, "webhook", "mint", "job", "push", "--json"))
	if answer := s.run(hookwell, "send", "job", "push", "--body", testkit.Path("testdata", "payloads", "push.json")); !strings.Contains(answer, "refs/heads/") {
		s.t.Errorf("the answer is %s", answer)
	}
	unsigned, err := http.Post(url, "application/json", strings.NewReader("{}"))
	testkit.OK(s.t, err)
	defer unsigned.Body.Close()
	if body, _ := io.ReadAll(unsigned.Body); unsigned.StatusCode != http.StatusUnauthorized {
		s.t.Errorf("an unsigned request got %s %s", unsigned.Status, body)
	}
	if history := s.run(hookwell, "deliveries", "job", "push"); !strings.Contains(history, "delivered") || !strings.Contains(history, "rejected") {
		s.t.Errorf("history is\n%s", history)
	}
}

func exportIn(dir string) string {
	if strings.HasSuffix(dir, "-ts") {
		return "./src/push.ts"
	}
	return "./push"
}

// copyPackage copies one of the sample packages out of the checkout.
func (s shell) copyPackage(name string) string {
	dir := filepath.Join(s.dir, name)
	testkit.OK(s.t, os.CopyFS(dir, os.DirFS(testkit.Path("testdata", "packages", name))))
	return dir
}

func buildArchive(t *testing.T) string {
	testkit.Need(t, "npm")
	engine, err := jsengine.Load(t.Context(), "")
	testkit.OK(t, err)
	libraries, err := jsengine.LoadLibraries(t.Context(), "")
	testkit.OK(t, err)
	// Without the release's flags, the build shares its cache with the other tests'.
	r := release{root: testkit.Path(), out: t.TempDir(), engine: engine, libraries: libraries}
	testkit.OK(t, r.build([]string{runtime.GOOS + "/" + runtime.GOARCH}))
	sums, err := os.ReadFile(filepath.Join(r.out, "SHA256SUMS"))
	testkit.OK(t, err)
	sum, name, _ := strings.Cut(strings.TrimSpace(string(sums)), "  ")
	archive, err := os.ReadFile(filepath.Join(r.out, name))
	if testkit.OK(t, err); fmt.Sprintf("%x", sha256.Sum256(archive)) != sum {
		t.Error("the checksum is not the archive's")
	}
	return filepath.Join(r.out, name)
}

func TestTheArchiveRunsTypeScriptWithNoToolsInstalled(t *testing.T) {
	archive := *archiveFile
	if archive == "" {
		archive = buildArchive(t)
	}
	s := shell{t, t.TempDir(), os.Environ()}
	s.run(testkit.Need(t, "tar"), "-xzf", archive, "--strip-components=1")
	licences, err := os.ReadFile(filepath.Join(s.dir, "THIRD_PARTY_LICENSES"))
	testkit.OK(t, err)
	for _, want := range []string{"Fabrice Bellard", "Mattias Buelens", "UNICODE LICENSE", "Go: LICENSE", "github.com/tetratelabs/wazero v"} {
		if !strings.Contains(string(licences), want) {
			t.Errorf("the licences lack %q", want)
		}
	}
	s.env = []string{"HOME=" + s.dir, "PATH="}
	dir := s.copyPackage("push-ts")
	source, err := os.ReadFile(filepath.Join(dir, "src", "push.ts"))
	testkit.OK(t, err)
	source = append(source, "\nBuffer.from(new ReadableStream().locked ? 'a' : 'b')\n"...) // These need the libraries.
	testkit.OK(t, os.WriteFile(filepath.Join(dir, "src", "push.ts"), source, 0o600))
	s.mainJob(filepath.Join(s.dir, "hookwell"), dir)
}

// Go itself fetches the last commit, as a module, from a git URL that stands in for the published one.
func TestGoInstallFromAGitURL(t *testing.T) {
	const module = "github.com/hookwell/hookwell"
	git := testkit.Need(t, "git")
	if _, err := os.Stat(testkit.Path(".git")); err != nil {
		testkit.Lacks(t, "a git checkout")
	}
	s := shell{t, t.TempDir(), os.Environ()}
	repository := filepath.Join(s.dir, "hookwell.git")
	s.run(git, "init", "--quiet", "--bare", "--initial-branch=main", repository)
	s.run(git, "-C", repository, "fetch", "--quiet", "--update-shallow", testkit.Path(), "HEAD:refs/heads/main")
	commit := strings.TrimSpace(s.run(git, "-C", repository, "rev-parse", "main"))
	// Every other module comes from the cache, so nothing here uses the network.
	cache := "file://" + strings.TrimSpace(s.run("go", "env", "GOMODCACHE")) + "/cache/download"
	s.env = append(s.env, "GOBIN="+s.dir, "GOPROXY="+cache, "GONOPROXY="+module, "GOSUMDB=off", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	s.run("go", "install", module+"/cmd/hookwell@"+commit)
	hookwell := filepath.Join(s.dir, "hookwell")
	if version := s.run(hookwell, "version"); !strings.Contains(version, commit[:12]) {
		t.Errorf("the version is %s", version)
	}
	dir := s.copyPackage("push-plain")
	testkit.OK(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module job\n\ngo 1.24\n"), 0o600))
	s.mainJob(hookwell, dir)
}
