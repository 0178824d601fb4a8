// This export reads three fields of a GitHub push, with the Go SDK.
package main

import hookwell "github.com/hookwell/hookwell/runtime/sdk/go"

type summary struct {
	Ref        string `json:"ref"`
	Repository string `json:"repository"`
	Commit     string `json:"commit"`
}

func main() { hookwell.Handle(summarise) }

func summarise(_ *hookwell.Delivery, push hookwell.JSON) (summary, error) {
	return summary{
		Ref:        push.Get("ref").String(),
		Repository: push.Get("repository", "full_name").String(),
		Commit:     push.Get("head_commit", "id").String(),
	}, nil
}
