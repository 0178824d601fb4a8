// This guest uses what the Go SDK prepares before the snapshot, and waits for the host in each of its ways.
package main

import (
	"encoding/json"
	"errors"
	"html/template"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	hookwell "github.com/hookwell/hookwell/runtime/sdk/go"
)

// ballast puts megabytes between the SDK's data and the runtime's, as a large library does.
var ballast = [3 << 20]byte{1}

// calls counts the calls of the guest's own code, of which preparing must make none.
var calls int

type counted struct{}

func (counted) MarshalJSON() ([]byte, error) { return json.Marshal(counted{}.Count()) }

func (counted) Count() int {
	calls++
	return calls
}

type record struct {
	Name    string
	Counted counted
}

var page = template.Must(template.New("page").Parse(`<a title="{{.Name}}">{{.Counted.Count}}</a>`))

type params struct {
	Do string
	N  int
}

func main() { hookwell.Handle(handle) }

func handle(d *hookwell.Delivery, p params) (any, error) {
	ballast[p.N]++
	switch p.Do {
	case "render":
		var html strings.Builder
		var err error
		for range p.N {
			r := record{Name: `"`}
			_, marshalErr := json.Marshal(r)
			err = errors.Join(err, marshalErr, page.Execute(&html, r))
		}
		return html.String(), err
	case "timer": // The host answers neither fetch until it has both.
		time.AfterFunc(time.Millisecond, func() { _, _ = d.Get("second") })
		_, err := d.Get("first")
		return true, err
	}
	return crowd(d, p.N)
}

// crowd makes calls from many goroutines, while the collector has them give way to each other.
func crowd(d *hookwell.Delivery, size int) (right int, err error) {
	var all sync.WaitGroup
	for i := range size {
		all.Go(func() {
			for round := range 10 {
				url := strings.Repeat(strconv.Itoa(i*10+round), 2000)
				if response, failure := d.Get(url); failure != nil {
					err = failure
				} else if string(response.Body) == url {
					right++
				}
				runtime.Gosched()
			}
		})
	}
	all.Wait()
	return right, err
}
