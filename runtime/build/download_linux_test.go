package build_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
)

// startRegistry serves files from loopback, and counts the requests.
func startRegistry(t *testing.T, files fstest.MapFS) (url string, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.FileServerFS(files).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func file(format string, args ...any) *fstest.MapFile {
	return &fstest.MapFile{Data: fmt.Appendf(nil, format, args...), Mode: 0o644}
}

// checkDownloadsOnce builds a package twice. Only the first build may ask the registry.
func checkDownloadsOnce(t *testing.T, root string, requests *atomic.Int64) {
	for _, mustAsk := range []bool{true, false} {
		module, err := moduleOf(t, root, build.Options{})
		testkit.OK(t, err)
		if asked := requests.Swap(0); !bytes.Contains(module, []byte("downloaded text")) || mustAsk != (asked > 0) {
			t.Errorf("the registry was asked %d times, or the module lacks its text", asked)
		}
	}
}

func TestCratesAreDownloadedByTheUsersSettingsAndNotThePackages(t *testing.T) {
	var crate bytes.Buffer
	zipped := gzip.NewWriter(&crate)
	archive := tar.NewWriter(zipped)
	testkit.OK(t, errors.Join(archive.AddFS(fstest.MapFS{
		"text-1.0.0/Cargo.toml": file("[package]\nname = \"text\"\nversion = \"1.0.0\""),
		"text-1.0.0/src/lib.rs": file(`pub const TEXT: &str = "downloaded text";`),
	}), archive.Close(), zipped.Close()))
	files := fstest.MapFS{
		"text/1.0.0/download": file("%s", crate.Bytes()),
		"te/xt/text": file(`{"name":"text","vers":"1.0.0","deps":[],"features":{},"cksum":"%x"}`,
			sha256.Sum256(crate.Bytes())),
	}
	url, requests := startRegistry(t, files)
	files["config.json"] = file(`{"dl": %q}`, url)
	packagesProxy, proxied := startRegistry(t, nil)
	root := withCrate(t, map[string]string{
		"pkg/Cargo.toml":         crateHead + "[dependencies]\ntext = \"1\"",
		"pkg/src/lib.rs":         showing("text::TEXT"),
		"pkg/.cargo/config.toml": fmt.Sprintf("http.proxy = %q", packagesProxy),
		"cargo/config.toml": fmt.Sprintf("source.crates-io.replace-with = \"mirror\"\n"+
			"registries.mirror = { index = \"sparse+%s/\", token = %q }", url, secret),
		// The settings that a build is given are in its home.
		"pkg/build.rs": `fn main() {
			let settings = std::fs::read_to_string(std::env::var("HOME").unwrap() + "/config.toml").unwrap();
			assert!(settings.contains("mirror") && !settings.contains("token"));
		}`,
	})
	t.Setenv("CARGO_HOME", filepath.Join(root, "cargo"))
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	checkDownloadsOnce(t, root, requests)
	if proxied.Load() > 0 {
		t.Error("the download obeyed the package's settings")
	}
}

func TestGoModulesAreDownloadedButNoToolchain(t *testing.T) {
	needConfinement(t)
	var module bytes.Buffer
	archive := zip.NewWriter(&module)
	source, err := archive.Create("example.test/text@v1.0.0/text.go")
	testkit.OK(t, err)
	fmt.Fprint(source, "package text\nconst Text = \"downloaded text\"\n")
	testkit.OK(t, archive.Close())
	url, requests := startRegistry(t, fstest.MapFS{
		"example.test/text/@v/v1.0.0.zip":  file("%s", module.Bytes()),
		"example.test/text/@v/v1.0.0.mod":  file("module example.test/text\n"),
		"example.test/text/@v/v1.0.0.info": file(`{"Version": "v1.0.0"}`),
	})
	root := buildtest.Write(t, map[string]string{
		"pkg/package.json": buildtest.Manifest("./"),
		"pkg/go.mod":       "module hook\ngo 1.24\nrequire example.test/text v1.0.0\n",
		"pkg/main.go":      "package main\nimport \"example.test/text\"\nfunc main() { println(text.Text) }\n",
	})
	for _, setting := range []string{"GOPROXY=" + url, "GOSUMDB=off", "GOFLAGS=-modcacherw", "GOTOOLCHAIN=auto",
		"GOMODCACHE=" + t.TempDir()} {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	testkit.OK(t, exec.Command("go", "-C", filepath.Join(root, "pkg"), "mod", "tidy").Run())
	testkit.OK(t, os.RemoveAll(os.Getenv("GOMODCACHE")))
	requests.Store(0)
	add(t, root, map[string]string{
		"pkg/go.mod": "module hook\ngo 1.24\ntoolchain go1.999.0\nrequire example.test/text v1.0.0\n",
	})
	checkDownloadsOnce(t, root, requests)
}

func TestADependencyThatOnlyTheUserCanGetIsTakenFromTheCache(t *testing.T) {
	private := buildtest.Write(t, map[string]string{"Cargo.toml": "[package]\nname = \"private\"", "src/lib.rs": ""})
	root := withCrate(t, map[string]string{
		"pkg/Cargo.toml": fmt.Sprintf("%s[dependencies]\nprivate.git = \"file://%s\"", crateHead, private),
	})
	t.Setenv("CARGO_HOME", filepath.Join(root, "cargo"))
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("CARGO_NET_RETRY", "0")
	testkit.OK(t, exec.Command("sh", "-c", `cd "$0" && git init && git add . &&
		git -c user.name=test -c user.email=test@example.com commit -m start`, private).Run())
	_, err := moduleOf(t, root, build.Options{})
	wantError(t, err, "cargo fetch` first")
	testkit.OK(t, exec.Command("cargo", "fetch", "--manifest-path", filepath.Join(root, "pkg", "Cargo.toml")).Run())
	_, err = moduleOf(t, root, build.Options{})
	testkit.OK(t, err)
}
