package js_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/guest/js/intl"
)

// agreesWithNode runs a file of testdata here and on Node, with the same params.
func agreesWithNode(t *testing.T, name, params string) {
	source, err := os.ReadFile(filepath.Join("testdata", name))
	testkit.OK(t, err)
	module := filepath.Join(t.TempDir(), "cases.mjs")
	testkit.OK(t, os.WriteFile(module, source, 0o600))
	run := newRun(compile(t, string(source)), params)
	run.Input.Params = true
	wantAsNode(t, execute(t, run, noHost), onNode(t, module, params))
}

func TestAPIsAgreeWithNode(t *testing.T) {
	for _, name := range []string{"webapis.js", "bodies.js", "builtins.js", "locales.js"} {
		t.Run(name, func(t *testing.T) { agreesWithNode(t, name, "{}") })
	}
}

// Node makes keys, signatures and ciphertexts, and both sides then read them, and make their own from the same keys.
func TestCryptoAgreesWithNode(t *testing.T) {
	maker, err := filepath.Abs(filepath.Join("testdata", "crypto-inputs.mjs"))
	testkit.OK(t, err)
	agreesWithNode(t, "crypto.js", string(onNode(t, maker, "{}")))
}

func TestIntlAgreesWithNodeInEveryLocale(t *testing.T) {
	version, err := exec.Command(testkit.Need(t, "node"), "--print", "process.versions.cldr").Output()
	testkit.OK(t, err)
	if ours := intl.Fact("root", "version").Str; strings.TrimSpace(string(version)) != ours {
		testkit.Lacks(t, "a Node with the CLDR "+ours+": `go generate` in intl follows the one that is installed")
	}
	files, err := filepath.Glob("intl/cldr/*.json")
	testkit.OK(t, err)
	var locales []string
	for _, file := range files {
		if name := strings.TrimSuffix(filepath.Base(file), ".json"); name != "root" {
			locales = append(locales, name)
		}
	}
	agreesWithNode(t, "intl.js", fmt.Sprintf(`{"count":8,"locales":["%s"]}`, strings.Join(locales, `","`)))
}
