// This export reads three fields of a GitHub push, under the plain contract: JSON on stdin and stdout.
package main

import (
	"encoding/json"
	"log"
	"os"
)

type input struct {
	Request struct {
		JSON struct {
			Ref        string
			Repository struct {
				FullName string `json:"full_name"`
			}
			HeadCommit struct{ ID string } `json:"head_commit"`
		}
	}
}

type summary struct {
	Ref        string `json:"ref"`
	Repository string `json:"repository"`
	Commit     string `json:"commit"`
}

func main() {
	var in input
	if err := json.NewDecoder(os.Stdin).Decode(&in); err != nil {
		log.Fatal(err)
	}
	push := in.Request.JSON
	if err := json.NewEncoder(os.Stdout).Encode(summary{push.Ref, push.Repository.FullName, push.HeadCommit.ID}); err != nil {
		log.Fatal(err)
	}
}
