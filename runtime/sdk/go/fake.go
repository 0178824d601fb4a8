package hookwell

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// Fake stands in for Hookwell under "go test". Its zero value has empty storage and allows no fetch.
//
//	var fake hookwell.Fake
//	result, err := hookwell.Call(fake.Delivery(body, nil), handle)
type Fake struct {
	// Fetch answers the handler's requests.
	Fetch func(Request) (*Response, error)
	// Storage is the package's storage. Unlike the real one, it keeps the writes of a handler that fails.
	Storage map[string][]byte
	// Steps has the results of finished steps, by name. A second call of the handler is then a second attempt.
	Steps map[string]JSON
	// Workflows are the follow-up runs that the handler has asked for, with Params of type JSON. None is run.
	Workflows []Workflow

	mu sync.Mutex
}

// Delivery makes a delivery of a request. The header may be nil.
func (f *Fake) Delivery(body []byte, header Header) *Delivery {
	headers := map[string]string{}
	for name, values := range header {
		headers[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	head, _ := json.Marshal(object{ // Strings and numbers always encode.
		"webhook": object{"name": "test", "attempt": 1},
		"request": object{"method": "POST", "headers": headers},
	})
	return &Delivery{Body: body, head: head, payload: body, host: f.call}
}

type object = map[string]any

func (f *Fake) call(op string, args, body []byte) (JSON, []byte, error) {
	answer := f.store
	switch op {
	case "fetch":
		answer = f.fetch
	case "step.begin", "step.end":
		answer = f.step
	case "workflows.create":
		answer = f.createWorkflow
	}
	if writes := op == "storage.set" || op == "storage.delete" || op == "workflows.create"; writes && enclosingSteps() != nil {
		return nil, nil, errors.New(op + ": not allowed inside a step")
	}
	meta, body, err := answer(op, args, bytes.Clone(body))
	if err != nil {
		return nil, nil, err
	}
	encoded, err := json.Marshal(meta)
	return encoded, bytes.Clone(body), err
}

func (f *Fake) fetch(_ string, args JSON, body []byte) (object, []byte, error) {
	if f.Fetch == nil {
		return nil, nil, errors.New("fetch is not allowed: set Fake.Fetch")
	}
	url := args.Get("url").String()
	response, err := f.Fetch(Request{args.Get("method").String(), url, headerOf(args.Get("headers")), body})
	if err != nil {
		return nil, nil, err
	}
	if response.URL != "" {
		url = response.URL
	}
	return object{"status": response.StatusCode, "url": url, "headers": response.Header.pairs()}, response.Body, nil
}

func (f *Fake) store(op string, args JSON, body []byte) (object, []byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.Storage == nil {
		f.Storage = map[string][]byte{}
	}
	key := args.Get("key").String()
	value, found := f.Storage[key]
	switch op {
	case "storage.set":
		f.Storage[key] = body
	case "storage.delete":
		delete(f.Storage, key)
	case "storage.list":
		prefix, after, limit := args.Get("prefix").String(), args.Get("after").String(), int(args.Get("limit").Int())
		keys := slices.DeleteFunc(slices.Sorted(maps.Keys(f.Storage)), func(key string) bool {
			return !strings.HasPrefix(key, prefix) || key <= after
		})
		if limit > 0 && len(keys) > limit {
			return object{"keys": keys[:limit], "more": true}, nil, nil
		}
		return object{"keys": keys}, nil, nil
	}
	return object{"found": found}, value, nil
}

func (f *Fake) step(op string, args JSON, body []byte) (object, []byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.Steps == nil {
		f.Steps = map[string]JSON{}
	}
	name := args.Get("name").String()
	if op == "step.end" {
		f.Steps[name] = body
	}
	result, found := f.Steps[name]
	return object{"found": found}, result, nil
}

func (f *Fake) createWorkflow(_ string, args JSON, body []byte) (object, []byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	w := Workflow{ExportName: args.Get("exportName").String(), Params: JSON(body), IdempotencyKey: args.Get("idempotencyKey").String()}
	if at := args.Get("runAt"); at.Exists() {
		w.RunAt = time.UnixMilli(at.Int())
	}
	f.Workflows = append(f.Workflows, w)
	return object{}, nil, nil
}
