package web

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/ingress/control"
)

// A sender chooses how many fields a request has, and how long each is.
const (
	maxPairs     = 100
	maxPairBytes = 1 << 10
)

// requestView is a kept request, as its export gets it.
type requestView struct {
	Method                      string
	Headers, Query, Form, Files pairs
	// Formatted is the same as Raw unless the body is JSON.
	Formatted, Raw preview
	Params, AsSent bool
	Warning        string
}

// pairs are names with their values, and how many More there are.
type pairs struct {
	Shown []pair
	More  int
}

type pair struct{ Name, Value string }

func newRequestView(kept control.KeptRequest) *requestView {
	request := gjson.ParseBytes(kept.Request)
	v := &requestView{
		Method: request.Get("method").Str, Headers: pairsOf(request.Get("headers")), Query: pairsOf(request.Get("queryAll")),
		Form: pairsOf(request.Get("formAll")), Formatted: previewJSON(kept.Body), Raw: previewBytes(kept.Body),
		Params: kept.Params, AsSent: kept.AsSent, Warning: kept.Warning,
	}
	for _, file := range request.Get("files").Array() {
		about := fmt.Sprintf("%s, %s, %s", file.Get("name").Str, file.Get("type").Str, size(int(file.Get("size").Int())))
		v.Files.add(file.Get("field").Str, about)
	}
	return v
}

// pairsOf reads an object whose members are each a string or a list of them.
func pairsOf(object gjson.Result) (p pairs) {
	for name, values := range object.ForEach {
		for _, value := range values.Array() {
			p.add(name.Str, value.Str)
		}
	}
	return p
}

func (p *pairs) add(name, value string) {
	if len(p.Shown) == maxPairs {
		p.More++
		return
	}
	p.Shown = append(p.Shown, pair{startOf(name), startOf(value)})
}

func startOf(text string) string {
	if len(text) <= maxPairBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxPairBytes], "") + strings.TrimSuffix(leftOut(len(text)-maxPairBytes), "\n")
}
