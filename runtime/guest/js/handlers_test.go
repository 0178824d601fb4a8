package js_test

import (
	"context"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
	"github.com/hookwell/hookwell/runtime/executor"
)

// handlers are exports as people write them: those of testdata/handlers, and those of testdata/npm/sdks/timed.
var handlers = []struct{ name, payload, want string }{
	{"fields", "push", `"ref":"refs/`},
	{"validate", "push", `"files":3`},
	{"counter", "push", `"pushes":1`},
	{"relay", "push", `"relayed":"id_1"`},
	{"mentions", "slack-message", `"OPS-1217"`},
	{"stripe", "invoice-paid", `"customer":"id_1"`},
	{"octokit", "pull-request", `"comment":"id_1"`},
	{"template", "order", "75.60"},
	{"index", "order", `"stored":4`},
	{"timed/handlebars", "push", " pushed to "},
	{"timed/ajv", "push", `"valid":true`},
	{"timed/slack", "push", `"ok":true`},
	{"timed/openai", "push", `"id_1"`},
	{"timed/marked", "push", "<strong>"},
	{"timed/jose", "push", `"eyJ`},
	{"timed/formats", "push", "from=a+webhook"},
}

func handlerRun(t testing.TB, name, payload string) *executor.Run {
	var pkg *build.Package
	var program domain.Program
	if strings.HasPrefix(name, "timed/") {
		pkg, program = buildtest.WithSDKs(t, name+".js")
	} else {
		pkg, program = buildtest.Handler(t, name)
	}
	shared.add(pkg)
	body, err := os.ReadFile(testkit.Path("testdata", "payloads", payload+".json"))
	testkit.OK(t, err)
	run := newRun(program, string(body))
	run.Environment = "API_URL=http://api.example:8080\x00"
	return run
}

// emptyService is a host whose storage is empty, and whose one service agrees to everything.
func emptyService(_ context.Context, call executor.Call) executor.Reply {
	if call.Op != "fetch" {
		return executor.Reply{Meta: []byte(`{"found":false}`)}
	}
	return executor.Reply{
		Meta: []byte(`{"status":200,"url":"http://api.example:8080/","headers":[["content-length","23"],` +
			`["content-type","application/json"],["date","Fri, 02 Jan 2026 03:04:05 GMT"]]}`),
		Body: []byte(`{"id":"id_1","ok":true}`),
	}
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for an unknown first argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// reportProcessorTime adds a figure that a busy machine disturbs less than ns/op.
func reportProcessorTime(b *testing.B, began time.Duration) {
	b.ReportMetric(float64((processorTime()-began).Microseconds())/float64(b.N), "cpu-µs/op")
}

// BenchmarkHandlers is whole runs, each with its reset.
func BenchmarkHandlers(b *testing.B) {
	for _, handler := range handlers {
		b.Run(handler.name, func(b *testing.B) {
			run := handlerRun(b, handler.name, handler.payload)
			outcome := execute(b, run, emptyService)
			began := processorTime()
			for b.Loop() {
				outcome = execute(b, run, emptyService)
			}
			reportProcessorTime(b, began)
			b.ReportMetric(float64(outcome.Fuel), "fuel/op")
			if !strings.Contains(string(outcome.Result), handler.want) {
				b.Fatal(describe(outcome))
			}
		})
	}
}
