package executor

import (
	"context"
	"strings"
)

// Host answers the host calls of one run. It lives in the server.
type Host interface {
	// Call may be entered by several goroutines at once, and must return when ctx ends.
	// While it waits for other runs, it says so with SetWaiting.
	Call(ctx context.Context, call Call) Reply
	// Reset forgets the run's writes and locks, because the run is about to start again.
	// No call of the abandoned attempt is in flight or made later.
	Reset()
}

// PromptHost is a Host that a Runner may save time with. It need not.
type PromptHost interface {
	Host
	// CallAtOnce is Call for one that needs no answer from elsewhere. For any other it reports false, and does nothing
	// that the Call which follows would not.
	CallAtOnce(ctx context.Context, call Call) (reply Reply, answered bool)
	// Finish is given the outcome that Execute is going to return, before the Runner tidies up. No call follows it.
	Finish(outcome Outcome)
}

// Call is a guest's request: a small JSON object, and bytes that need no escaping.
type Call struct {
	Op   string
	Args []byte
	Body []byte
}

// Reply answers a Call. A refusal or failure is in Error, which the guest may catch.
type Reply struct {
	Error string
	Meta  []byte
	Body  []byte
	// WriteRoom, in the reply to an OpStorageGet, is a promise. If the run's next storage call is an OpStorageSet with
	// the same Args and a Body shorter than this, it will succeed without waiting. So nobody need wait for its
	// reply, even in a run that may guess no more.
	WriteRoom int
}

// The host calls, with their Args and Body, then their Reply's Meta and Body. The Args of a call that is made inside
// steps have "steps" too: their names, outermost first.
const (
	// OpFetch: {"method","url","headers":[[name,value]…]} and the request body;
	// {"status","url","headers":[[name,value]…]} and the response body.
	OpFetch = "fetch"
	// OpStorageGet: {"key"}; {"found":bool} and the value.
	OpStorageGet = "storage.get"
	// OpStorageSet: {"key"} and the value; {}.
	OpStorageSet = "storage.set"
	// OpStorageDelete: {"key"}; {"found":bool}.
	OpStorageDelete = "storage.delete"
	// OpStorageList: {"prefix","after","limit"}; {"keys":[…],"more":bool}, in byte order.
	OpStorageList = "storage.list"
	// OpWorkflowsCreate: {"exportName","runAt","idempotencyKey","workflowName"} and the params;
	// {"ok","id","workflow_name","export_name","run_at"}.
	OpWorkflowsCreate = "workflows.create"
	// OpStepBegin: {"name"}; {"found":bool} and the result that was kept.
	OpStepBegin = "step.begin"
	// OpStepEnd: {"name"} and the result; {}, once that is durable.
	OpStepEnd = "step.end"
	// OpTool: {"name"} and the tool's JSON input; {} and its JSON output. Only MCP's execute grants it.
	OpTool = "tool"
)

// IsStorage reports whether a call is one of those that take effect in the order in which they were made.
func (c Call) IsStorage() bool { return strings.HasPrefix(c.Op, "storage.") }

// MaxCallBytes bounds Args and Body together, and likewise a Reply.
const MaxCallBytes = 8 << 20
