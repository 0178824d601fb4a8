package js_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
	"github.com/hookwell/hookwell/runtime/build/bundle"
	"github.com/hookwell/hookwell/runtime/executor"
)

// scriptedMock answers as a job has told it to, and tells the job what it has seen. See testdata/npm/sdks/mock.js.
type scriptedMock struct {
	mu      sync.Mutex
	answers []struct {
		Status  int
		Headers map[string]string
		Body    string
	}
	seen []string
}

// changing is what differs between two right requests: a JWT, and the date and signature of SigV4.
var changing = regexp.MustCompile(`eyJ[\w.-]+|/\d{8}/|SignedHeaders=.*`)

func (m *scriptedMock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch r.URL.Path {
	case "/_answers":
		m.answers, m.seen = nil, nil
		_ = json.NewDecoder(r.Body).Decode(&m.answers)
	case "/_seen":
		_ = json.NewEncoder(w).Encode(m.seen)
	default:
		answer := m.answers[min(len(m.seen), len(m.answers)-1)]
		credentials := changing.ReplaceAllString(r.Header.Get("Authorization"), "…")
		m.seen = append(m.seen, fmt.Sprintln(r.Method, r.RequestURI, credentials, r.Header.Get("X-Amz-Checksum-Crc32"), describeBody(r)))
		for name, value := range answer.Headers {
			w.Header().Set(name, value)
		}
		w.WriteHeader(answer.Status)
		_, _ = io.WriteString(w, answer.Body)
	}
}

// describeBody leaves out a form's boundary, which is random.
func describeBody(r *http.Request) (text string) {
	form, err := r.MultipartReader()
	if err != nil {
		body, _ := io.ReadAll(r.Body)
		return r.Header.Get("Content-Type") + " " + string(body)
	}
	for part, err := form.NextPart(); err == nil; part, err = form.NextPart() {
		content, _ := io.ReadAll(part)
		text += fmt.Sprintln(part.Header, string(content))
	}
	return text
}

func compileFrom(t testing.TB, source bundle.Source, entry string) domain.Program {
	pkg, program := buildtest.Bundle(t, source, entry)
	shared.add(pkg)
	return program
}

// onNode returns the JSON of what the default export of a file gives.
func onNode(t *testing.T, file, input string) []byte {
	const main = `const result = JSON.stringify(await (await import(process.argv[1])).default(JSON.parse(process.argv[2])))
		process.stdout.write(result, () => process.exit())`
	node := exec.Command(testkit.Need(t, "node"), "--no-warnings", "--input-type=module", "--eval", main, file, input)
	node.Env, node.Stderr = []string{"TZ=UTC", "LANG=en_US.UTF-8"}, t.Output()
	result, err := node.Output()
	testkit.OK(t, err)
	return result
}

func wantAsNode(t *testing.T, outcome executor.Outcome, reference []byte) {
	t.Helper()
	var got, want any
	testkit.OK(t, json.Unmarshal(reference, &want))
	if json.Unmarshal(outcome.Result, &got) != nil {
		t.Fatal(describe(outcome))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-Node +Hookwell)\n%s", diff)
	}
}

func TestPackagesDoTheirJobsAsOnNode(t *testing.T) {
	modules, dir := buildtest.SDKModules(t), t.TempDir()
	testkit.OK(t, os.CopyFS(dir, os.DirFS(testkit.Path("testdata", "npm", "sdks"))))
	testkit.OK(t, os.Symlink(modules, filepath.Join(dir, "node_modules")))
	jobs, err := os.ReadDir(filepath.Join(dir, "jobs"))
	testkit.OK(t, err)
	for _, job := range jobs {
		t.Run(strings.TrimSuffix(job.Name(), ".js"), func(t *testing.T) {
			t.Parallel()
			entry, world := path.Join("jobs", job.Name()), newOutside(t, new(scriptedMock).ServeHTTP)
			input := fmt.Sprintf(`{"webhook":{},"request":{"query":{"mock":%q}}}`, world.url)
			reference := onNode(t, filepath.Join(dir, entry), input)

			pkg, program := buildtest.WithSDKs(t, entry)
			shared.add(pkg)
			run := newRun(program, "")
			run.Input.Head = []byte(input)
			outcome, _, err := world.calls.Run(t.Context(), shared, run, world)
			testkit.OK(t, err)
			wantAsNode(t, outcome, reference)
		})
	}
}
