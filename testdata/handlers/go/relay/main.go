// This export posts an event on, and reads the answer.
package main

import (
	"encoding/json"
	"fmt"
	"os"

	hookwell "github.com/hookwell/hookwell/runtime/sdk/go"
)

func main() { hookwell.Handle(handle) }

func handle(d *hookwell.Delivery, event json.RawMessage) (map[string]any, error) {
	body, err := json.Marshal(map[string]any{"source": "github", "event": event})
	if err != nil {
		return nil, err
	}
	response, err := d.Fetch(hookwell.Request{
		Method: "POST", URL: os.Getenv("API_URL") + "/events", Header: hookwell.Header{"Content-Type": {"application/json"}}, Body: body,
	})
	if err != nil {
		return nil, err
	}
	if !response.OK() {
		return nil, fmt.Errorf("the service answered %d", response.StatusCode)
	}
	var answer struct{ ID string }
	err = json.Unmarshal(response.Body, &answer)
	return map[string]any{"relayed": answer.ID}, err
}
