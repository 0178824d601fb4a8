// This guest is a plain command, whose result is its variable MODE.
package main

import (
	"fmt"
	"os"
)

func main() { fmt.Printf("%q", os.Getenv("MODE")) }
