// This export counts a repository's pushes.
package main

import hookwell "github.com/hookwell/hookwell/runtime/sdk/go"

func main() { hookwell.Handle(handle) }

func handle(d *hookwell.Delivery, push hookwell.JSON) (map[string]int, error) {
	key, pushes := "pushes:"+push.Get("repository", "full_name").String(), 0
	if _, err := d.Storage().GetJSON(key, &pushes); err != nil {
		return nil, err
	}
	return map[string]int{"pushes": pushes + 1}, d.Storage().SetJSON(key, pushes+1)
}
