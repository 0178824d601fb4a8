// The demo's export. It is an ordinary program: the input is on stdin, the result goes to stdout,
// and stderr is the log.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
)

type push struct {
	Ref        string
	Repository struct {
		FullName string `json:"full_name"`
	}
	Commits []struct{ Message string }
}

func main() {
	log.SetFlags(0)
	var input struct{ Request struct{ JSON push } }
	if err := json.NewDecoder(os.Stdin).Decode(&input); err != nil {
		log.Fatal(err)
	}
	event := input.Request.JSON
	for _, commit := range event.Commits {
		log.Println("commit:", commit.Message)
	}
	report := fmt.Sprintf("%d commits to %s of %s", len(event.Commits), event.Ref, event.Repository.FullName)
	if err := json.NewEncoder(os.Stdout).Encode(map[string]string{"report": report}); err != nil {
		log.Fatal(err)
	}
}
