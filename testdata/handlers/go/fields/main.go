// This export reads three fields of a GitHub push.
package main

import hookwell "github.com/hookwell/hookwell/runtime/sdk/go"

func main() { hookwell.Handle(handle) }

func handle(_ *hookwell.Delivery, push hookwell.JSON) (map[string]string, error) {
	return map[string]string{
		"ref":        push.Get("ref").String(),
		"repository": push.Get("repository", "full_name").String(),
		"commit":     push.Get("head_commit", "id").String(),
	}, nil
}
