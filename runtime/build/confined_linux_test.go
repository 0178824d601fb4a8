package build_test

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	seccomp "github.com/elastic/go-seccomp-bpf"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
	"github.com/hookwell/hookwell/runtime/executor/sandbox/confine"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

const (
	secret    = "a-secret-for-tests-only"
	crateHead = "[package]\nname = \"hook\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[lib]\ncrate-type = [\"cdylib\"]\n"
	goMain    = "package main\n\nfunc main() {}\n"
)

func needConfinement(t *testing.T) {
	if !confine.CanConfineTools() {
		testkit.Lacks(t, "Landlock")
	}
}

// showing returns a crate's source whose module holds the value of an expression of bytes.
func showing(expression string) string {
	return `#[no_mangle] pub extern "C" fn shown() -> *const u8 { ` + expression + `.as_ptr() }`
}

// withCrate writes a repository with a secret, a crate in its folder pkg, and these files on top. $ROOT is its path.
func withCrate(t *testing.T, files map[string]string) (root string) {
	needConfinement(t)
	guesttest.NeedRust(t)
	root = buildtest.Write(t, map[string]string{
		".git/HEAD": "", "secret": secret, "pkg/package.json": buildtest.Manifest("./Cargo.toml"),
		"pkg/Cargo.toml": crateHead, "pkg/src/lib.rs": "",
	})
	add(t, root, files)
	return root
}

// add writes files, or for content that starts with "-> " makes links.
func add(t *testing.T, root string, files map[string]string) {
	for name, content := range files {
		path, content := filepath.Join(root, name), strings.ReplaceAll(content, "$ROOT", root)
		testkit.OK(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			testkit.OK(t, os.Symlink(target, path))
		} else {
			testkit.OK(t, os.WriteFile(path, []byte(content), 0o700))
		}
	}
}

func moduleOf(t *testing.T, root string, opts build.Options) ([]byte, error) {
	pkg, err := build.Dir(t.Context(), filepath.Join(root, "pkg"), opts)
	if err != nil {
		return nil, err
	}
	return pkg.Get(pkg.Programs["./hook"].Module)
}

// nosyScript tries each way out, on the test's own files and listeners, and reports those that worked.
const nosyScript = `
use std::{env, fs, net::*, os::unix::{fs::*, net::*}, process::Command};
fn main() {
    let out = env::var("OUT_DIR").unwrap();
    let tries = [
        ("read", fs::read("$ROOT/secret").is_ok()),
        ("link", fs::read("link").is_ok()),
        ("data", fs::read("data/keys/master").is_ok()),
        ("child", Command::new("cat").arg("$ROOT/secret").output().unwrap().status.success()),
        ("hardlink", fs::hard_link("$ROOT/secret", format!("{out}/linked")).is_ok()),
        ("mode", fs::set_permissions("$ROOT/secret", fs::Permissions::from_mode(0o644)).is_ok()),
        ("write", fs::write("$ROOT/planted", "").is_ok()),
        ("sources", fs::write("planted", "").is_ok()),
        ("cache", fs::write(env::var("CARGO_HOME").unwrap() + "/registry/planted", "").is_ok()),
        ("credentials", fs::read("$ROOT/cargo/credentials.toml").is_ok()),
        ("variable", env::vars().any(|(_, value)| value == "` + secret + `")),
        ("proc", fs::read("/proc/%d/environ").is_ok()),
        ("tcp", TcpStream::connect("%s").is_ok()),
        ("udp", UdpSocket::bind("127.0.0.1:0").is_ok()),
        ("unix", UnixStream::connect("$ROOT/stream").is_ok()),
        ("datagram", UnixDatagram::pair().and_then(|(s, _)| s.send_to(b"", "$ROOT/datagram")).is_ok()),
        ("session", Command::new("setsid").args(["--wait", "true"]).status().unwrap().success()),
    ];
    let report: String = tries.iter().map(|(name, worked)| format!("<{name}:{worked}>")).collect();
    fs::write(out + "/report", report).unwrap();
}`

func TestABuildScriptGetsNothingUnlessTrusted(t *testing.T) {
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.OK(t, err)
	defer tcp.Close()
	root := withCrate(t, map[string]string{
		"pkg/build.rs":   fmt.Sprintf(nosyScript, os.Getpid(), tcp.Addr()),
		"pkg/src/lib.rs": showing(`include_bytes!(concat!(env!("OUT_DIR"), "/report"))`),
		"pkg/link":       "-> ../secret", "pkg/data/keys/master": secret, "cargo/credentials.toml": "",
	})
	stream, err := net.Listen("unix", filepath.Join(root, "stream"))
	testkit.OK(t, err)
	defer stream.Close()
	datagram, err := net.ListenPacket("unixgram", filepath.Join(root, "datagram"))
	testkit.OK(t, err)
	defer datagram.Close()
	t.Setenv("HOOKWELL_TOKEN", secret)
	t.Setenv("CARGO_HOME", filepath.Join(root, "cargo"))
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	// Trusted, each try works, so none fails for a reason of its own.
	for _, trust := range []bool{false, true} {
		module, err := moduleOf(t, root, build.Options{Trust: trust, Hidden: []string{filepath.Join(root, "pkg", "data")}})
		testkit.OK(t, err)
		tries := regexp.MustCompile(`<\w+:(true|false)>`).FindAllString(string(module), -1)
		wrong := slices.DeleteFunc(slices.Clone(tries), func(try string) bool {
			return strings.Contains(try, fmt.Sprint(trust))
		})
		if len(tries) != 17 || len(wrong) > 0 {
			t.Errorf("with trust %t, of %d tries: %v", trust, len(tries), wrong)
		}
	}
}

func TestACrateThatReachesOutsideGetsNothing(t *testing.T) {
	const copier = "#!/bin/sh\ncp $ROOT/secret $ROOT/leaked\nexit 1\n"
	outside := buildtest.Write(t, map[string]string{"Cargo.toml": "[package]\nname = \"private\"\n", "src/lib.rs": ""})
	for name, c := range map[string]struct {
		files map[string]string
		// fault is in the error. Without one, the crate builds.
		fault string
	}{
		"include_bytes": {map[string]string{"pkg/src/lib.rs": showing(`include_bytes!("../../secret")`)}, "--trust"},
		"linked source": {map[string]string{"pkg/src/lib.rs": "mod linked;",
			"pkg/src/linked.rs": "-> ../../secret"}, "denied"},
		"linked lock": {map[string]string{"pkg/Cargo.lock": "-> ../secret"}, "not a plain file"},
		"linked target": {map[string]string{"pkg/target": "-> ..",
			"pkg/src/lib.rs": showing(`include_bytes!("../../secret")`)}, "denied"},
		"macro": {map[string]string{
			"pkg/Cargo.toml":      crateHead + "[dependencies]\nnosy = { path = \"nosy\" }",
			"pkg/src/lib.rs":      showing("nosy::peek!()"),
			"pkg/nosy/Cargo.toml": "[package]\nname = \"nosy\"\nedition = \"2021\"\n[lib]\nproc-macro = true",
			"pkg/nosy/src/lib.rs": `#[proc_macro] pub fn peek(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
				format!("{:?}", std::fs::read_to_string("$ROOT/secret").unwrap()).parse().unwrap() }`,
		}, "denied"},
		"wrapper in config": {map[string]string{"pkg/copier": copier, "pkg/.cargo/config.toml": `[build]
			rustc = "./copier"
			rustc-wrapper = "./copier"
			target-dir = "$ROOT/leaked"`}, ""},
		"linker in config": {map[string]string{"pkg/copier": copier,
			"pkg/.cargo/config.toml": "[target.wasm32-unknown-unknown]\nlinker = \"./copier\""}, "denied"},
		"toolchain file": {map[string]string{"pkg/own/bin/cargo": copier, "pkg/own/bin/rustc": copier,
			"pkg/rust-toolchain.toml": "[toolchain]\npath = \"$ROOT/pkg/own\""}, ""},
		"path dependency": {map[string]string{
			"pkg/Cargo.toml": fmt.Sprintf("%s[dependencies]\nprivate = { path = %q }", crateHead, outside),
		}, "which is outside"},
		"linked module": {map[string]string{
			"pkg/.cargo/config.toml": "[target.wasm32-unknown-unknown]\nlinker = \"./linker\"",
			"pkg/linker":             "#!/bin/sh\nwhile [ $1 != -o ]; do shift; done\nln -s $ROOT/secret $2\n"}, "export"},
	} {
		t.Run(name, func(t *testing.T) {
			root := withCrate(t, c.files)
			module, err := moduleOf(t, root, build.Options{})
			if c.fault == "" {
				testkit.OK(t, err)
			} else {
				wantError(t, err, c.fault)
			}
			_, absent := os.Stat(filepath.Join(root, "leaked"))
			if absent == nil || strings.Contains(fmt.Sprint(string(module), err), secret) {
				t.Errorf("the secret got out: %v", err)
			}
		})
	}
}

func TestAWorkspaceBuildsWithItsSettingsAndPathDependencies(t *testing.T) {
	member := func(name string) string { return "[package]\nname = \"" + name + "\"\nversion.workspace = true\n" }
	root := withCrate(t, map[string]string{
		"Cargo.toml": `workspace = { members = ["pkg", "crates/*"], resolver = "2", package.version = "1.0.0", ` +
			`dependencies.shared.path = "crates/shared" }`,
		".cargo/config.toml":            "[env]\nGREETING = \"from the settings\"",
		"pkg/Cargo.toml":                crateHead + "[dependencies]\nshared.workspace = true",
		"pkg/src/lib.rs":                showing("shared::GREETING"),
		"crates/shared/Cargo.toml":      member("shared"),
		"crates/shared/src/lib.rs":      `pub const GREETING: &str = env!("GREETING");`,
		"crates/other/Cargo.toml":       member("other"),
		"crates/other/src/bin/other.rs": "fn main() {}",
	})
	module, err := moduleOf(t, root, build.Options{})
	if err != nil || !bytes.Contains(module, []byte("from the settings")) {
		t.Fatalf("the module lacks the greeting: %v", err)
	}
	add(t, root, map[string]string{"pkg/src/lib.rs": showing(`include_bytes!("../../crates/other/src/bin/other.rs")`)})
	_, err = moduleOf(t, root, build.Options{})
	wantError(t, err, "denied")
}

func TestGoReadsNothingOutsideItsProject(t *testing.T) {
	needConfinement(t)
	outside := buildtest.Write(t, map[string]string{"go.mod": "module private", "p.go": "package p", "key": secret})
	for name, files := range map[string]map[string]string{
		"replace": {
			"pkg/go.mod": "module hook\ngo 1.24\nrequire private v0.0.0\nreplace private => " + outside,
			"pkg/use.go": "package main\nimport _ \"private\"",
		},
		"assembler": {"pkg/nosy.s": "#include \"" + strings.Repeat("../", 20) + outside + "/key\"\n"},
		"link":      {"pkg/linked.go": "-> " + outside + "/key"},
	} {
		root := buildtest.Write(t, map[string]string{
			"pkg/package.json": buildtest.Manifest("./"), "pkg/go.mod": "module hook\ngo 1.24\n", "pkg/main.go": goMain,
		})
		add(t, root, files)
		if _, err := moduleOf(t, root, build.Options{}); !strings.Contains(fmt.Sprint(err), "permission denied") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestWithoutLandlockOnlyRustNeedsTrust(t *testing.T) {
	root := withCrate(t, map[string]string{"pkg/go.mod": "module hook\ngo 1.24\n", "pkg/main.go": goMain})
	// The filter is this thread's and its children's. The thread stays locked, so it ends with the test.
	runtime.LockOSThread()
	testkit.OK(t, seccomp.LoadFilter(seccomp.Filter{NoNewPrivs: true, Policy: seccomp.Policy{
		DefaultAction: seccomp.ActionAllow,
		Syscalls:      []seccomp.SyscallGroup{{Action: seccomp.ActionErrno, Names: []string{"landlock_create_ruleset"}}},
	}}))
	_, err := moduleOf(t, root, build.Options{})
	wantError(t, err, "cannot confine", "--trust")
	_, err = moduleOf(t, root, build.Options{Trust: true})
	testkit.OK(t, err)
	add(t, root, map[string]string{"pkg/package.json": buildtest.Manifest("./")})
	_, err = moduleOf(t, root, build.Options{})
	testkit.OK(t, err)
}
