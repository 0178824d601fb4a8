package scaffold_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/content"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
	"github.com/hookwell/hookwell/runtime/build/scaffold"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/guest/engine"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
	"github.com/hookwell/hookwell/runtime/guest/js"
	"github.com/hookwell/hookwell/runtime/hostcall/hostcalltest"
)

// eachLanguage calls test with a new package, outside the checkout, where no Go module or crate can be downloaded.
func eachLanguage(t *testing.T, test func(t *testing.T, lang, dir string)) {
	t.Setenv("GOPROXY", "off")
	t.Setenv("CARGO_NET_OFFLINE", "true")
	for _, lang := range []string{"ts", "go", "rust"} {
		t.Run(lang, func(t *testing.T) {
			switch lang {
			case "ts":
				buildtest.NeedEngine(t)
			case "rust":
				guesttest.NeedRust(t)
			}
			dir := filepath.Join(t.TempDir(), "My Hooks")
			testkit.OK(t, scaffold.Write(dir, lang))
			test(t, lang, dir)
		})
	}
}

// chat grants one host, and the secret chatToken for it.
type chat string

func (chat) Name() string      { return "my-hooks" }
func (c chat) Hosts() []string { return []string{string(c)} }
func (c chat) Secret(name string) ([]byte, uint64, domain.Approvals, bool) {
	approval := domain.Approval{Host: c.Hosts()[0], Places: []domain.Place{domain.InHeaders}}
	return []byte("the-chat-token"), 1, domain.Approvals{approval}, name == "chatToken"
}

// deliver builds a package and runs it once.
func deliver(t *testing.T, dir string, body []byte, grants chat) executor.Outcome {
	pkg, err := build.Dir(t.Context(), dir, build.Options{})
	testkit.OK(t, err)
	sandbox, err := engine.New(engine.Config{Modules: pkg, Script: js.New()})
	testkit.OK(t, err)
	defer sandbox.Close()
	calls := hostcalltest.New(t)
	outcome, _, err := calls.Run(t.Context(), sandbox, &executor.Run{
		Package: pkg.Manifest.ID,
		Program: pkg.Programs[pkg.Manifest.Webhooks[0].Export],
		Input:   domain.PayloadOf("POST", nil, nil, new(content.Read("", body))).Input(domain.RunContext{}),
	}, grants)
	testkit.OK(t, err)
	if outcome.Failure != "" {
		t.Fatalf("%s: %s\n%s", outcome.Failure, outcome.Detail, outcome.Logs)
	}
	return outcome
}

func wantJSON(t *testing.T, got []byte, want string) {
	t.Helper()
	var a, b any
	if json.Unmarshal(got, &a) != nil || json.Unmarshal([]byte(want), &b) != nil || !reflect.DeepEqual(a, b) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNewPackageWorksAsItStands(t *testing.T) {
	eachLanguage(t, func(t *testing.T, lang, dir string) {
		payload, err := os.ReadFile(filepath.Join(dir, scaffold.Payload))
		testkit.OK(t, err)
		outcome := deliver(t, dir, payload, "")
		wantJSON(t, outcome.Result, `{"greeting":"Hello, world!","visits":1}`)
		if string(outcome.Logs) != "greeting world\n" {
			t.Errorf("the log is %q", outcome.Logs)
		}
		if lang == "ts" {
			buildtest.TypeCheck(t, dir)
			return
		}
		command := map[string][]string{"go": {"go", "test", "-v", "./..."}, "rust": {"cargo", "test"}}[lang]
		native := exec.Command(command[0], command[1:]...)
		native.Dir = dir
		if output, err := native.CombinedOutput(); err != nil || !strings.Contains(strings.ToLower(string(output)), "visits") {
			t.Errorf("%v: %v\n%s", command, err, output)
		}
	})
}

func TestExamplesOfTheGuide(t *testing.T) {
	guide, err := os.ReadFile(testkit.Path("docs", "exports.md"))
	testkit.OK(t, err)
	block := func(t *testing.T, info string) (name, text string) {
		found := regexp.MustCompile("(?s)```"+info+"\n(.*?)```").FindAllSubmatch(guide, -1)
		if len(found) != 1 {
			t.Fatalf("the guide has %d blocks marked %s, and this test runs one", len(found), info)
		}
		return string(found[0][1]), string(found[0][2])
	}
	_, payload := block(t, "json (payload)")
	_, message := block(t, "json (message)")
	_, result := block(t, "json (result)")
	eachLanguage(t, func(t *testing.T, lang, dir string) {
		posted := make(chan []byte, 1)
		mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			posted <- body
			if r.Header.Get("Authorization") != "Bearer the-chat-token" {
				w.WriteHeader(http.StatusUnauthorized)
			}
		}))
		defer mock.Close()
		file, source := block(t, lang+` ?(\S*)`)
		source = strings.ReplaceAll(source, "https://chat.example.com", mock.URL)
		testkit.OK(t, os.WriteFile(filepath.Join(dir, file), []byte(source), 0o600))
		wantJSON(t, deliver(t, dir, []byte(payload), chat(mock.Listener.Addr().String())).Result, result)
		if len(posted) == 0 {
			t.Fatal("nothing was posted")
		}
		wantJSON(t, <-posted, message)
		if lang == "ts" {
			buildtest.TypeCheck(t, dir)
		}
	})
}

func TestNeverOverwrites(t *testing.T) {
	dir := buildtest.Write(t, map[string]string{"src/hello.ts": "mine"})
	if err := scaffold.Write(dir, "ts"); err == nil || !strings.Contains(err.Error(), "hello.ts already exists") {
		t.Errorf("the error is %v", err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the directory now has %v", entries)
	}
	if err := scaffold.Write(t.TempDir(), "cobol"); err == nil || !strings.Contains(err.Error(), "go, ts or rust") {
		t.Errorf("the error is %v", err)
	}
}

func TestAnyDirectoryNameGivesAValidManifest(t *testing.T) {
	for name, want := range map[string]string{
		"My Hooks": "my-hooks", "a_b.c": "a-b-c", "世界": "package", `"9"`: "9", strings.Repeat("abc-", 30): strings.Repeat("abc-", 9) + "abc",
	} {
		dir := filepath.Join(t.TempDir(), name)
		testkit.OK(t, scaffold.Write(dir, "TS"))
		text, err := os.ReadFile(filepath.Join(dir, "package.json"))
		testkit.OK(t, err)
		parsed, err := manifest.Parse(text)
		testkit.OK(t, err)
		if got := fmt.Sprint(parsed.ID, " ", parsed.Webhooks[0].Name); got != want+" "+scaffold.Webhook {
			t.Errorf("%s gave %s", name, got)
		}
	}
}
