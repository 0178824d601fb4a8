package hookwell

import (
	"encoding/json"
	"time"
)

// Workflow asks for a follow-up run of one of the package's exports.
type Workflow struct {
	// ExportName is a key of "exports" in package.json.
	ExportName string
	// Params is the export's payload, and must encode as a JSON object. Nil gives an empty one.
	Params any
	// RunAt is up to a year ahead. The zero time means now.
	RunAt time.Time
	// IdempotencyKey, if the export has had a run with it, makes this create nothing.
	IdempotencyKey string
}

type workflowArgs struct {
	ExportName     string `json:"exportName"`
	RunAt          int64  `json:"runAt,omitempty"`
	IdempotencyKey string `json:"idempotencyKey,omitempty"`
}

// CreateWorkflow asks for a follow-up run. It is created when this run succeeds, and not if it fails.
func (d *Delivery) CreateWorkflow(w Workflow) error {
	args := workflowArgs{ExportName: w.ExportName, IdempotencyKey: w.IdempotencyKey}
	if !w.RunAt.IsZero() {
		args.RunAt = w.RunAt.UnixMilli()
	}
	params, err := json.Marshal(w.Params)
	if err != nil {
		return err
	}
	if string(params) == "null" {
		params = []byte("{}")
	}
	_, _, err = d.host.call("workflows.create", args, params)
	return err
}
