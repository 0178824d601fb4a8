package domain

import (
	"bytes"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"github.com/hookwell/hookwell/domain/manifest"
)

// RequestDestinationHosts adds the hosts of the release's destinations to those that it asks for.
func (r *Release) RequestDestinationHosts() error {
	for i := range r.Webhooks {
		for j, destination := range r.Webhooks[i].Forward {
			if destination.Pull {
				continue
			}
			host, err := ParseHost(destination.Host())
			if err != nil || host[0] == '*' {
				return Invalid("package.json: kody.webhooks[%d].forward[%d].url: %.100q is not a host", i, j, destination.Host())
			}
			if !slices.Contains(r.RequestedHosts, host) {
				r.RequestedHosts = append(r.RequestedHosts, host)
			}
		}
	}
	return nil
}

// Relayed is a sender's request, as a destination or a listener gets it.
type Relayed struct {
	Method string `json:"method"`
	// Query is encoded, as it is in a URL.
	Query string `json:"query,omitempty"`
	// Headers have lower-case names.
	Headers map[string]string `json:"headers"`
	Body    []byte            `json:"body"`
}

// KeepSent has the payload keep the body as it arrived, where that is not what the export gets.
func (p *Payload) KeepSent(body []byte, encoding string) {
	if encoding != "" || !bytes.Equal(body, p.Body) {
		p.Sent = &SentBody{encoding, body}
	}
}

// Relayed returns the request that a payload was made of. It leaves out a header that HTTP cannot carry, or one bad
// request would never go through.
func (p Payload) Relayed() Relayed {
	r := Relayed{Method: http.MethodPost, Headers: make(map[string]string, 16), Body: p.Body}
	add := func(name, value string) {
		if httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value) {
			r.Headers[name] = value
		}
	}
	gjson.ParseBytes(p.Request).ForEach(func(member, value gjson.Result) bool {
		switch member.Str {
		case "method":
			r.Method = value.Str
		case "headers":
			value.ForEach(func(name, value gjson.Result) bool {
				if !manifest.IsConnectionHeader(name.Str) {
					add(name.Str, value.Str)
				}
				return true
			})
		case "queryAll":
			r.Query = encodeQuery(value)
			return false // what follows is a form's fields and files, which are in the body
		}
		return true
	})
	if p.Sent != nil {
		if r.Body = p.Sent.Bytes; p.Sent.Encoding != "" {
			add("content-encoding", p.Sent.Encoding)
		}
	}
	return r
}

func encodeQuery(all gjson.Result) string {
	query := url.Values{}
	all.ForEach(func(name, values gjson.Result) bool {
		for _, value := range values.Array() {
			query.Add(name.Str, value.Str)
		}
		return true
	})
	return query.Encode()
}

// QueryBeside returns the request's query without the fields that a URL's own query has, so that a sender cannot
// override what the owner wrote.
func (r Relayed) QueryBeside(own string) string {
	if r.Query == "" || own == "" {
		return r.Query + own
	}
	sent, _ := url.ParseQuery(r.Query)
	fixed, _ := url.ParseQuery(own)
	for name := range fixed {
		sent.Del(name)
	}
	if len(sent) == 0 {
		return own
	}
	return own + "&" + sent.Encode()
}

// Identify adds the headers that say which delivery and which attempt the request is.
func (r Relayed) Identify(deliveryID string, attempt int) {
	r.Headers["hookwell-delivery"], r.Headers["hookwell-attempt"] = deliveryID, strconv.Itoa(attempt)
}

// Size is about how much memory the request holds.
func (r Relayed) Size() int {
	size := len(r.Body) + len(r.Query)
	for name, value := range r.Headers {
		size += len(name) + len(value)
	}
	return size
}

// ForwardTo returns the event of the request's forward to a destination. position is that of the request's own.
func (d *DeliveryReceived) ForwardTo(destination string, position uint64) *DeliveryReceived {
	forward := &DeliveryReceived{
		Target: d.Target, Source: FromForward, CausedBy: position, Version: d.Version, Bytes: d.Bytes, Hashes: d.Hashes,
	}
	forward.Destination = destination
	return forward
}

// ListenerConnected records that the actor began to get a destination's deliveries or, if the Target has none, copies
// of a webhook's.
type ListenerConnected struct {
	fact
	Target
}
