package sender

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A place is one spot in a request that can hold a value.
type place struct {
	in     where
	name   string // a lower-case header name, a JSON Pointer, or the name of a form's or a query's field
	path   string // the JSON Pointer as gjson and sjson spell it
	number bool   // the sender writes a JSON number there
}

type where string

const (
	inHeader where = "header"
	inJSON   where = "json"
	inForm   where = "form"
	inQuery  where = "query"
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
	steps := pointerSteps(pointer)
	for i, step := range steps {
		steps[i] = gjson.Escape(step)
	}
	return source{{in: inJSON, name: pointer, path: strings.Join(steps, ".")}}
}

func pointerSteps(pointer string) []string {
	steps := strings.Split(strings.TrimPrefix(pointer, "/"), "/")
	for i, step := range steps {
		steps[i] = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
	}
	return steps
}

func queryField(name string) source { return source{{in: inQuery, name: name}} }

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

// readAll returns the values of all the places, as a list.
func (s source) readAll(r *Request) string {
	var values []string
	for i := range s {
		if value := s[i].read(r); value != "" {
			values = append(values, value)
		}
	}
	return strings.Join(values, " ")
}

// read returns a string, or a number with its digits untouched. Any other JSON value is "".
func (p *place) read(r *Request) string {
	if p.in == inJSON {
		return jsonText(r.Content().JSON, p.path)
	}
	value, _ := p.lookUp(r)
	return value
}

// lookUp tells an empty value from none. A JSON value that is not a string comes as it was written.
func (p *place) lookUp(r *Request) (value string, found bool) {
	switch p.in {
	case inJSON:
		result := jsonValue(r.Content().JSON, p.path)
		if result.Type == gjson.String {
			return result.Str, true
		}
		return result.Raw, result.Type != gjson.Null
	case inForm:
		return r.Content().Form.Last(p.name)
	case inQuery:
		return r.Query().Last(p.name)
	}
	value, found = r.Header[p.name]
	return strings.TrimSpace(value), found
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
		name := map[where]string{
			inHeader: "header ", inJSON: "body field ", inForm: "form field ", inQuery: "query field ",
		}[p.in] + p.name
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
