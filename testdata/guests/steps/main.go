// This export charges, notifies and has itself run again in an hour, in steps.
package main

import (
	"errors"
	"time"

	hookwell "github.com/hookwell/hookwell/runtime/sdk/go"
)

func main() { hookwell.Handle(handle) }

type params struct {
	URL     string `json:"url,omitempty"`
	Receipt string `json:"receipt,omitempty"`
	Job     string `json:"job,omitempty"`
}

func handle(d *hookwell.Delivery, p params) (string, error) {
	if p.URL == "" {
		return p.Receipt + p.Job, nil
	}
	post := func(path string) (string, error) {
		answer, err := d.PostJSON(p.URL+path, nil)
		if err != nil || !answer.OK() {
			return "", errors.Join(err, errors.New("the request failed"))
		}
		return string(answer.Body), nil
	}
	receipt, err := hookwell.Step(d, "charge", func() (string, error) {
		refusal := make(chan error)
		go func() { refusal <- d.Storage().Set("k", nil) }()
		if <-refusal == nil {
			return "", errors.New("a write inside a step was taken")
		}
		return post("/charge")
	})
	if err == nil {
		_, err = post("/flaky")
	}
	if err != nil {
		return "", err
	}
	return "", d.CreateWorkflow(hookwell.Workflow{
		ExportName: "./next", Params: params{Receipt: receipt}, RunAt: time.Now().Add(time.Hour), IdempotencyKey: receipt,
	})
}
