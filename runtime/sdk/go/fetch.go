package hookwell

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Header holds HTTP headers. Its methods ignore the case of names.
type Header map[string][]string

// Get returns the first value of a header, or "".
func (h Header) Get(name string) string {
	for key, values := range h {
		if strings.EqualFold(key, name) && len(values) > 0 {
			return values[0]
		}
	}
	return ""
}

// Set replaces the values of a header.
func (h Header) Set(name, value string) {
	maps.DeleteFunc(h, func(key string, _ []string) bool { return strings.EqualFold(key, name) })
	h.Add(name, value)
}

// Add adds a value to a header.
func (h Header) Add(name, value string) {
	name = strings.ToLower(name)
	h[name] = append(h[name], value)
}

// pairs is sorted, so that the same request is always the same call, which a rerun depends on.
func (h Header) pairs() [][2]string {
	pairs := [][2]string{}
	for _, name := range slices.Sorted(maps.Keys(h)) {
		for _, value := range h[name] {
			pairs = append(pairs, [2]string{name, value})
		}
	}
	return pairs
}

func headerOf(pairs JSON) Header {
	h := Header{}
	for _, pair := range pairs.Elements() {
		h.Add(pair.Index(0).String(), pair.Index(1).String())
	}
	return h
}

// Request is an HTTP request. Hookwell fills in {{secret:NAME}} where the owner has approved it: by default, in headers.
type Request struct {
	Method string // GET if empty
	URL    string
	Header Header
	Body   []byte
}

// Response is the whole answer to a Request.
type Response struct {
	StatusCode int
	URL        string // after redirects
	Header     Header
	Body       []byte
}

// OK reports whether the status is 2xx.
func (r *Response) OK() bool { return r.StatusCode/100 == 2 }

// JSON returns the body, to read fields from or to decode.
func (r *Response) JSON() JSON { return r.Body }

// Fetch sends a request to a host that the owner has allowed. As with net/http, no status is an error.
// Fetches from several goroutines are in flight together.
func (d *Delivery) Fetch(request Request) (*Response, error) {
	args := fetchArgs{cmp.Or(request.Method, "GET"), request.URL, request.Header.pairs()}
	meta, body, err := d.host.call("fetch", args, request.Body)
	if err != nil {
		return nil, err
	}
	return &Response{int(meta.Get("status").Int()), meta.Get("url").String(), headerOf(meta.Get("headers")), body}, nil
}

type fetchArgs struct {
	Method  string      `json:"method"`
	URL     string      `json:"url"`
	Headers [][2]string `json:"headers"`
}

// Get fetches a URL.
func (d *Delivery) Get(url string) (*Response, error) { return d.Fetch(Request{URL: url}) }

// PostJSON posts a value as JSON.
func (d *Delivery) PostJSON(url string, value any) (*Response, error) {
	body, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return d.Fetch(Request{"POST", url, Header{"content-type": {"application/json"}}, body})
}
