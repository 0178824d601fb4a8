package main

import (
	"fmt"
	"slices"
)

// job is a handler of testdata/handlers with the payload that it is sent.
type job struct {
	name, handler string
	// payload is a file of testdata/payloads, or a size of push.
	payload string
	// want is in every right answer.
	want string
	// stores says that the handler uses its package's storage.
	stores bool
	// onlyTypeScript says that the handler has no likeness in Go or Rust.
	onlyTypeScript bool
}

// handlerJobs are the jobs over which the means are taken.
var handlerJobs = []job{
	{name: "fields", payload: "push", want: wantedResult},
	{name: "validate", payload: "push", want: `"files":3`},
	{name: "counter", payload: "push", want: `"pushes":`, stores: true},
	{name: "relay", payload: "push", want: `"relayed":"evt_1"`},
	{name: "mentions", payload: "slack-message", want: `"tickets":["OPS-1203","OPS-1217"]`},
	{name: "stripe", payload: "invoice-paid", want: `"customer":"cus_Example"`},
	{name: "octokit", payload: "pull-request", want: `"comment":1001`},
	{name: "template", payload: "order", want: "75.60"},
	{name: "index", payload: "order", want: `"stored":4`, stores: true},
	{name: "valibot", payload: "order", want: `"items":4`, onlyTypeScript: true},
	{name: "yup", payload: "order", want: `"items":4`, onlyTypeScript: true},
	{name: "lodash", payload: "order", want: `"total":164.3`, onlyTypeScript: true},
	{name: "redact", payload: "order", want: `"ok":true`, onlyTypeScript: true},
	{name: "dayjs", payload: "order", want: "Tue 3 Nov 2026 10:15", onlyTypeScript: true},
	{name: "luxon", payload: "order", want: "03 Nov 2026 04:15", onlyTypeScript: true},
	{name: "intl", payload: "order", want: "€75.60", onlyTypeScript: true},
	{name: "liquid", payload: "order", want: "Spare gear: 75.6", onlyTypeScript: true},
	{name: "markdown", payload: "order", want: "<strong>Example", onlyTypeScript: true},
	{name: "csv", payload: "order", want: "Widget,2,9.90", onlyTypeScript: true},
	{name: "axios", payload: "order", want: `"id":"evt_1"`, onlyTypeScript: true},
	{name: "ky", payload: "order", want: `"id":"evt_1"`, onlyTypeScript: true},
	{name: "sign", payload: "order", want: `"ok":true`, onlyTypeScript: true},
	{name: "dedupe", payload: "order", want: `"ok":true`, stores: true, onlyTypeScript: true},
}

// forwardJob passes the body on as it is, which Hookwell does with no export.
var forwardJob = job{name: "forward", payload: "push", want: acknowledged}

var otherJobs = []job{
	forwardJob,
	{name: "fields-200B", handler: "fields", payload: "200B", want: wantedResult},
	{name: "fields-1MB", handler: "fields", payload: "1MB", want: wantedResult},
}

// jobsNamed returns all jobs for no names. The name "handlers" stands for handlerJobs.
func jobsNamed(names []string) (chosen []job, err error) {
	all := slices.Concat(handlerJobs, otherJobs)
	for i := range all {
		if all[i].handler == "" {
			all[i].handler = all[i].name
		}
	}
	if len(names) == 0 {
		return all, nil
	}
	for _, name := range names {
		if i := slices.IndexFunc(all, func(j job) bool { return j.name == name }); i >= 0 {
			chosen = append(chosen, all[i])
		} else if name == "handlers" {
			chosen = append(chosen, all[:len(handlerJobs)]...)
		} else {
			return nil, fmt.Errorf("there is no job %s", name)
		}
	}
	return chosen, nil
}
