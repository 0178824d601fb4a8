// This guest misbehaves in the way that its params name.
package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	hookwell "github.com/hookwell/hookwell/runtime/sdk/go"
)

func main() { hookwell.Handle(misbehave) }

func fib(n int) int {
	if n < 2 {
		return n
	}
	return fib(n-1) + fib(n-2)
}

func misbehave(d *hookwell.Delivery, params hookwell.JSON) (any, error) {
	switch params.Get("do").String() {
	case "spin":
		for {
		}
	case "recurse":
		return fib(200), nil
	case "sleep":
		time.Sleep(time.Hour)
	case "allocate":
		for hoard := [][]byte{}; ; {
			hoard = append(hoard, make([]byte, 8<<20))
		}
	case "flood-log":
		for line := strings.Repeat("x", 1000); ; {
			fmt.Println(line)
		}
	case "huge-result":
		return strings.Repeat("x", 1<<20), nil
	case "exit":
		os.Exit(-1)
	case "panic":
		var nothing map[string]int
		nothing["x"]++
	case "deadlock":
		select {}
	case "read-file":
		return os.ReadFile("main.go")
	case "huge-call":
		return nil, d.Storage().Set("key", make([]byte, 9<<20))
	}
	return nil, nil
}
