// This guest does what its params say, and reports what it saw.
package main

import (
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	oldrand "math/rand"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"time"

	hookwell "github.com/hookwell/hookwell/runtime/sdk/go"
)

type params struct {
	Do   string
	Text string
	N    int
	URLs []string
}

type object = map[string]any

var (
	runs        int
	kept        [][]byte
	startedAt   = time.Now()
	modeAtStart = os.Getenv("MODE")
	startKey    = cryptorand.Text()
)

func main() { hookwell.Handle(probe) }

func probe(d *hookwell.Delivery, p params) (any, error) {
	switch p.Do {
	case "remember": // Takes N MiB, and reports what earlier runs left.
		runs++
		for range p.N {
			kept = append(kept, make([]byte, 1<<20))
			for i := 0; i < 1<<20; i += 4096 {
				kept[len(kept)-1][i]++
			}
		}
		_, err := fetchAll(d, p.URLs)
		return object{"runs": runs, "kept": len(kept)}, err
	case "mode":
		return modeAtStart, nil
	case "lock-then-remember":
		if _, err := count(d, p.Text); err != nil {
			return nil, err
		}
		return probe(d, params{Do: "remember", N: p.N})
	case "remember-then-lock":
		if _, err := probe(d, params{Do: "remember", N: p.N}); err != nil {
			return nil, err
		}
		return count(d, p.Text)
	case "spin-beside-fetch":
		go d.Get(p.URLs[0])
		for time.Sleep(time.Millisecond); ; {
		}
	case "random":
		return random(), nil
	case "echo":
		fmt.Println("logged:", p.Text)
		return object{"text": p.Text, "event": d.Header("X-GitHub-Event")}, nil
	case "error":
		return nil, errors.New(p.Text)
	case "sleep":
		before := time.Now()
		time.Sleep(time.Duration(p.N) * time.Millisecond)
		return time.Since(before).Milliseconds(), nil
	case "fetch":
		return fetchAll(d, p.URLs)
	case "race": // A fetch against a timer of N ms.
		fetched := make(chan error, 1)
		go func() { _, err := d.Get(p.URLs[0]); fetched <- err }()
		select {
		case err := <-fetched:
			return "fetch", err
		case <-time.After(time.Duration(p.N) * time.Millisecond):
			return "timer", nil
		}
	case "count":
		return count(d, p.Text)
	case "everything":
		n, countErr := count(d, p.Text)
		order, fetchErr := fetchAll(d, p.URLs)
		time.Sleep(time.Millisecond)
		return []any{startedAt, startKey, time.Now(), random(), n, order}, errors.Join(countErr, fetchErr)
	}
	return nil, nil
}

func random() []string {
	return []string{strconv.FormatUint(rand.Uint64(), 16), strconv.FormatUint(oldrand.Uint64(), 16), cryptorand.Text()}
}

func count(d *hookwell.Delivery, key string) (n int, err error) {
	if _, err := d.Storage().GetJSON(key, &n); err != nil {
		return 0, err
	}
	return n + 1, d.Storage().SetJSON(key, n+1)
}

// fetchAll returns the bodies in the order in which they came.
func fetchAll(d *hookwell.Delivery, urls []string) (bodies []string, err error) {
	var all sync.WaitGroup
	var mu sync.Mutex
	for _, url := range urls {
		all.Go(func() {
			response, failure := d.Get(url)
			mu.Lock()
			defer mu.Unlock()
			if err = errors.Join(err, failure); failure == nil {
				bodies = append(bodies, string(response.Body))
			}
		})
	}
	all.Wait()
	return bodies, err
}
