// This export does what its params say, in the order of the fields below. The executors' tests use it.
package main

import (
	"errors"
	"fmt"
	"math/rand"
	"os"
	"strings"
	"time"

	hookwell "github.com/hookwell/hookwell/runtime/sdk/go"
)

type errand struct {
	Log       string
	Increment string   // a key in storage
	Fetch     []string // URLs, all at once
	Then      string   // a second key to increment
	Work      int      // thousands of steps to compute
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

var runs, sink int

func main() { hookwell.Handle(do) }

func do(d *hookwell.Delivery, e errand) (r report, err error) {
	runs++
	fmt.Print(os.Getenv("GREETING"), e.Log)
	if r.Count, err = increment(d, e.Increment); err != nil {
		return r, err
	}
	r.Fetched = fetchAll(d, e.Fetch)
	if _, err = increment(d, e.Then); err != nil {
		return r, err
	}
	for step := range 1000 * e.Work {
		sink = sink*31 + step
	}
	for e.Spin {
	}
	if e.Fail != "" {
		return r, errors.New(e.Fail)
	}
	r.Text, r.BodyBytes = strings.Repeat(e.Log, e.Repeat), len(d.Body)
	r.Runs, r.Random, r.Now = runs, rand.Int63(), time.Now().UnixNano()
	return r, nil
}

func increment(d *hookwell.Delivery, key string) (count int, err error) {
	if key == "" {
		return 0, nil
	}
	if _, err := d.Storage().GetJSON(key, &count); err != nil {
		return 0, err
	}
	return count + 1, d.Storage().SetJSON(key, count+1)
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
