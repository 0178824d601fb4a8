// This export comments on a pull request, with net/http.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"

	hookwell "github.com/hookwell/hookwell/runtime/sdk/go"
	_ "github.com/hookwell/hookwell/runtime/sdk/go/std"
)

type event struct {
	Pull struct {
		Number, Additions, Deletions int
		Files                        int `json:"changed_files"`
		User                         struct{ Login string }
	} `json:"pull_request"`
	Repository struct {
		FullName string `json:"full_name"`
	}
}

func main() { hookwell.Handle(handle) }

func handle(_ *hookwell.Delivery, e event) (map[string]int64, error) {
	text := fmt.Sprintf("Thanks, @%s. This changes %d lines in %d files.", e.Pull.User.Login, e.Pull.Additions+e.Pull.Deletions, e.Pull.Files)
	body, err := json.Marshal(map[string]string{"body": text})
	if err != nil {
		return nil, err
	}
	url := fmt.Sprintf("%s/repos/%s/issues/%d/comments", os.Getenv("API_URL"), e.Repository.FullName, e.Pull.Number)
	request, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "token example")
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var comment struct{ ID int64 }
	err = json.NewDecoder(response.Body).Decode(&comment)
	return map[string]int64{"comment": comment.ID}, err
}
