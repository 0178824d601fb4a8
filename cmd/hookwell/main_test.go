package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/executor/sandbox"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

// TestMain puts this binary on the PATH as hookwell.
func TestMain(m *testing.M) {
	sandbox.RunIfChild()
	testscript.Main(m, map[string]func(){"hookwell": main})
}

// TestScripts runs testdata/script/*.txtar. In them $HOOKWELL_DATA is set, listeners are on port 0, $REPO is the
// repository, and beside testscript's own commands there are:
//
//	await FILE REGEXP [VARIABLE]   waits until the file matches, and sets the variable to the first group
//	until REGEXP COMMAND…          runs the command until its output matches
//	post URL BODY [NAME VALUE]…    prints the status and body of the answer
//	forge OLD NEW                  replaces a text in what the stopped server keeps of its last run
//
// The condition [need:PROGRAM] is false without the program, and fails the script in CI.
func TestScripts(t *testing.T) {
	caches, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE", "GOENV").Output()
	testkit.OK(t, err)
	paths := strings.Split(string(caches), "\n")
	goCache, goModCache, goEnv := paths[0], paths[1], paths[2]
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			// Toolchains keep their caches and settings, which they find through the real environment.
			for _, entry := range os.Environ() {
				if name, value, _ := strings.Cut(entry, "="); name == "HOME" || env.Getenv(name) == "" && !strings.HasPrefix(name, "HOOKWELL_") {
					env.Setenv(name, value)
				}
			}
			env.Vars = append(env.Vars, "GOCACHE="+goCache, "GOMODCACHE="+goModCache, "REPO="+testkit.Path(), "HOOKWELL_DATA="+env.WorkDir+"/data",
				"HOOKWELL_LISTEN=127.0.0.1:0", "HOOKWELL_ADMIN_LISTEN=127.0.0.1:0")
			// `hookwell dev` keeps its URLs among the user's settings, where Go has its own.
			env.Vars = append(env.Vars, "XDG_CONFIG_HOME="+env.WorkDir+"/config", "GOENV="+goEnv)
			return nil
		},
		Condition: func(condition string) (bool, error) {
			program, known := strings.CutPrefix(condition, "need:")
			_, err := exec.LookPath(program)
			if met := err == nil && (program != "cargo" || guesttest.HasRustTarget()); known && (met || os.Getenv("CI") == "") {
				return met, nil
			}
			return false, fmt.Errorf("the condition %s cannot be met", condition)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"await": scriptAwait, "until": scriptUntil, "post": scriptPost, "forge": scriptForge},
	})
}

func scriptPoll(ts *testscript.TestScript, pattern string, look func() []byte) []string {
	wanted := regexp.MustCompile("(?m)" + pattern)
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
		text := string(look())
		if match := wanted.FindStringSubmatch(text); match != nil {
			return match
		}
		if time.Now().After(deadline) {
			ts.Fatalf("no match for %s in:\n%s", pattern, text)
		}
	}
}

func scriptAwait(ts *testscript.TestScript, _ bool, args []string) {
	previous := ts.ReadFile("stdout")
	match := scriptPoll(ts, args[1], func() []byte {
		if args[0] == "stdout" {
			return []byte(previous)
		}
		text, _ := os.ReadFile(ts.MkAbs(args[0])) // it may not be there yet
		return text
	})
	if len(args) > 2 {
		ts.Setenv(args[2], match[1])
	}
}

func scriptUntil(ts *testscript.TestScript, _ bool, args []string) {
	scriptPoll(ts, args[0], func() []byte {
		_ = ts.Exec(args[1], args[2:]...) // it may not work yet
		return []byte(ts.ReadFile("stdout"))
	})
}

func scriptPost(ts *testscript.TestScript, _ bool, args []string) {
	request, err := http.NewRequest(http.MethodPost, args[0], strings.NewReader(args[1]))
	ts.Check(err)
	for i := 2; i < len(args); i += 2 {
		request.Header.Set(args[i], args[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	ts.Check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	ts.Check(err)
	fmt.Fprintf(ts.Stdout(), "%d %s\n", response.StatusCode, body)
}

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	for _, leaf := range newParser(&cli{}).Model.Leaves(true) {
		example, _, _ := strings.Cut(leaf.Tag.Get("example"), "\n")
		example, _, _ = strings.Cut(example, " <")
		example, _, _ = strings.Cut(example, " >")
		_, words, _ := strings.Cut(example, "hookwell ")
		traced, err := kong.Trace(newParser(&cli{}), strings.Fields(words))
		if testkit.OK(t, err); traced.Error != nil || traced.Selected() == nil || traced.Selected().Path() != leaf.Path() {
			t.Errorf("the example of %s is %q: %v", leaf.Path(), example, traced.Error)
		}
	}
}

func TestATerminalActsOnNothingThatIsPrinted(t *testing.T) {
	if got := oneLine("a\x1b[2J\u009b\r\u202e\nb\xff"); got != `a\u001b[2J\u009b\u000d\u202e\nb`+"\ufffd" {
		t.Fatal(got)
	}
}
