// This guest never finishes starting.
package main

import _ "github.com/hookwell/hookwell/runtime/sdk/go"

func main() {
	for {
	}
}
