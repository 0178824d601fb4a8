// This export does what its params say, in the order of the fields below. The executors' tests use it.
package main

import (
	"errors"
	"fmt"
	"math/rand"
	"strings"
	"time"

	hookwell "github.com/hookwell/hookwell/runtime/sdk/go"
)

type errand struct {
	Log       string
	Increment string   // a key in storage
	Fetch     []string // URLs, all at once
	Spin      bool
	Fail      string
	Repeat    int // how often to repeat Log in the result
}

type report struct {
	Count     int
	Fetched   []string
	Text      string
	BodyBytes int
	Runs      int // that this instance has seen
	Random    int64
	Now       int64
}

var runs int

func main() { hookwell.Handle(do) }

func do(d *hookwell.Delivery, e errand) (r report, err error) {
	runs++
	fmt.Print(e.Log)
	if e.Increment != "" {
		if _, err := d.Storage().GetJSON(e.Increment, &r.Count); err != nil {
			return r, err
		}
		r.Count++
		if err := d.Storage().SetJSON(e.Increment, r.Count); err != nil {
			return r, err
		}
	}
	r.Fetched = fetchAll(d, e.Fetch)
	for e.Spin {
	}
	if e.Fail != "" {
		return r, errors.New(e.Fail)
	}
	r.Text, r.BodyBytes = strings.Repeat(e.Log, e.Repeat), len(d.Body)
	r.Runs, r.Random, r.Now = runs, rand.Int63(), time.Now().UnixNano()
	return r, nil
}

// fetchAll returns the start and size of each body, or the error.
func fetchAll(d *hookwell.Delivery, urls []string) []string {
	texts, done := make([]string, len(urls)), make(chan struct{})
	for i, url := range urls {
		go func() {
			if response, err := d.Get(url); err != nil {
				texts[i] = err.Error()
			} else {
				texts[i] = fmt.Sprintf("%s (%d)", response.Body[:min(len(response.Body), 32)], len(response.Body))
			}
			done <- struct{}{}
		}()
	}
	for range urls {
		<-done
	}
	return texts
}
