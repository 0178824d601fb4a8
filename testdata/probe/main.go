// Probe is a plain WASI export for the server's tests. The query's "do", or in params mode the object's,
// says what it does with the "with" beside it. With neither it returns its input.
package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"
)

type order struct{ Do, With string }

func main() {
	raw, _ := io.ReadAll(os.Stdin)
	var input struct {
		order
		Webhook struct{ Attempt int }
		Request struct{ Query order }
	}
	_ = json.Unmarshal(raw, &input) // params of another shape mean "echo"
	if input.Do == "" {
		input.order = input.Request.Query
	}
	number, _ := strconv.Atoi(input.With)
	switch input.Do {
	case "":
		os.Stdout.Write(raw)
	case "return":
		fmt.Print(input.With)
	case "log":
		fmt.Fprintln(os.Stderr, input.With)
	case "fail":
		fmt.Fprintln(os.Stderr, input.With)
		os.Exit(3)
	case "fail-until-attempt":
		if input.Webhook.Attempt < number {
			os.Exit(3)
		}
	case "random":
		time.Sleep(time.Duration(number) * time.Millisecond)
		fmt.Printf("%q", rand.Text())
	case "sleep":
		start := time.Now()
		time.Sleep(time.Duration(number) * time.Millisecond)
		fmt.Printf(`{"start":%d,"end":%d}`, start.UnixMicro(), time.Now().UnixMicro())
	case "spin":
		for {
			number++
		}
	case "recurse":
		fmt.Print(fibonacci(100))
	}
}

func fibonacci(n int) int {
	if n < 2 {
		return n
	}
	return fibonacci(n-1) + fibonacci(n-2)
}
