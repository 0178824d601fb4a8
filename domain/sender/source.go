package sender

import (
	"bytes"
	"iter"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A place is one spot in a request that can hold a value.
type place struct {
	in     where
	name   string // a lower-case header name, a JSON Pointer, or a form field's name
	path   string // the JSON Pointer as gjson and sjson spell it
	number bool   // the sender writes a JSON number there
}

type where int

const (
	inHeader where = iota
	inJSON
	inForm
)

// A source is the places that a value may be in. The first that holds one decides, for every reader: a request
// cannot show one id to the signature and another to the ledger.
type source []place

func header(names ...string) source {
	var s source
	for _, name := range names {
		s = append(s, place{in: inHeader, name: strings.ToLower(name)})
	}
	return s
}

func field(pointer string) source {
	steps := strings.Split(strings.TrimPrefix(pointer, "/"), "/")
	for i, step := range steps {
		steps[i] = gjson.Escape(strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
	}
	return source{{in: inJSON, name: pointer, path: strings.Join(steps, ".")}}
}

func numberField(pointer string) source {
	s := field(pointer)
	s[0].number = true
	return s
}

func (s source) orForm(name string) source { return append(s, place{in: inForm, name: name}) }

func headerOrField(name, pointer string) source {
	switch {
	case name != "":
		return header(name)
	case pointer != "":
		return field(pointer)
	}
	return nil
}

// read returns the value, or "" if the request has none.
func (s source) read(r *Request) string {
	for i := range s {
		if value := s[i].read(r); value != "" {
			return value
		}
	}
	return ""
}

func (p *place) read(r *Request) string {
	switch p.in {
	case inJSON:
		return jsonText(r.Body, p.path)
	case inForm:
		if !isForm(r) {
			return ""
		}
		form, _ := url.ParseQuery(string(r.Body)) // a malformed pair elsewhere does not hide this one
		return form.Get(p.name)
	}
	return strings.TrimSpace(r.Header[p.name])
}

func (s source) headers() []string {
	var names []string
	for _, p := range s {
		if p.in == inHeader {
			names = append(names, p.name)
		}
	}
	return names
}

func (s source) missing(reason string) *Rejection {
	var names []string
	for _, p := range s {
		name := [...]string{inHeader: "header ", inJSON: "body field ", inForm: "form field "}[p.in] + p.name
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return reject(reason, "the request has no %s", strings.Join(names, " and no "))
}

// jsonValue finds a value without parsing the rest. gjson would look for JSON inside any text, hence the first check.
func jsonValue(body []byte, path string) gjson.Result {
	body = bytes.TrimLeft(body, " \t\r\n")
	if len(body) == 0 || body[0] != '{' && body[0] != '[' {
		return gjson.Result{}
	}
	return gjson.GetBytes(body, path)
}

// jsonText returns a string, or a number with its digits untouched. Anything else is "".
func jsonText(body []byte, path string) string {
	value := jsonValue(body, path)
	if value.Type == gjson.Number {
		return value.Raw
	}
	return value.Str
}

func isForm(r *Request) bool {
	mediaType, _, _ := strings.Cut(r.Header["content-type"], ";")
	return strings.EqualFold(strings.TrimSpace(mediaType), "application/x-www-form-urlencoded")
}

// separators part the items of a list such as "t=1,v1=ab", "ts=1;h1=ab" or "v1,YQ== v1,Yg==". None of them occurs in
// hex or base64.
const separators = ", ;\t"

// items yields what follows the prefix in each item that starts with it. The prefix may itself hold a separator.
func items(list, prefix string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for list != "" {
			rest, matched := strings.CutPrefix(list, prefix)
			end := strings.IndexAny(rest, separators)
			if end < 0 {
				end = len(rest)
			}
			if matched && end > 0 && !yield(rest[:end]) {
				return
			}
			list = rest[min(end+1, len(rest)):]
		}
	}
}
