package fetch

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/hookwell/hookwell/domain"
)

// Request is a guest's request, with its placeholders not yet filled.
type Request struct {
	Method  string      `json:"method"`
	URL     string      `json:"url"`
	Headers [][2]string `json:"headers"`
	// Redirect is "follow" (the default), "manual" or "error", as in the Fetch standard.
	Redirect string `json:"redirect"`
	// Steps are those that the request is made inside, outermost first.
	Steps []string `json:"steps"`
	Body  []byte   `json:"-"`
}

// Response is the answer, with secrets scrubbed and header names in lower case.
type Response struct {
	Status     int         `json:"status"`
	URL        string      `json:"url"`
	Headers    [][2]string `json:"headers"`
	Redirected bool        `json:"redirected,omitzero"`
	Body       []byte      `json:"-"`
}

var errBodyTooLarge = fmt.Errorf("the request's body is over %d MiB", MaxBodyBytes>>20)

// normalise checks the request and drops the headers that are the server's to set.
func (r *Request) normalise() error {
	r.Method = strings.ToUpper(cmp.Or(r.Method, http.MethodGet))
	switch {
	case r.headerBytes() > MaxHeaderBytes:
		return fmt.Errorf("the request's URL and headers are over %d KiB", MaxHeaderBytes>>10)
	case len(r.Body) > MaxBodyBytes:
		return errBodyTooLarge
	case r.Method == http.MethodConnect || r.Method == http.MethodTrace || r.Method == "TRACK":
		return fmt.Errorf("the method %s is not allowed", r.Method)
	case !slices.Contains([]string{"", "follow", "manual", "error"}, r.Redirect):
		return errors.New(`redirect must be "follow", "manual" or "error"`)
	}
	r.Headers = slices.Clone(r.Headers)
	// Another Host would steer a secret to another site behind the same address, and an encoding of the
	// guest's choice would carry one past the scrubber.
	r.dropHeaders("host", "accept-encoding", "accept-charset", "connection", "content-length", "expect",
		"keep-alive", "proxy-authorization", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade")
	return nil
}

func (r *Request) headerBytes() int {
	size := len(r.Method) + len(r.URL)
	for _, header := range r.Headers {
		size += len(header[0]) + len(header[1]) + len(": \r\n")
	}
	return size
}

func (r *Request) dropHeaders(names ...string) {
	r.Headers = slices.DeleteFunc(r.Headers, func(h [2]string) bool { return slices.Contains(names, strings.ToLower(h[0])) })
}

// target is where a request goes.
type target struct {
	url  *url.URL // as parseReference gives it
	name string
	port uint16
}

func parseTarget(text string) (target, error) {
	if _, rest, ok := strings.Cut(text, "//"); ok {
		if authority := rest[:strings.IndexAny(rest+"/", "/?#")]; escapedPlaceholder.MatchString(authority) {
			return target{}, errors.New("a secret cannot be in the host part of a URL")
		}
	}
	u, err := parseReference(text)
	if err != nil {
		return target{}, fmt.Errorf("the URL is not valid: %w", errors.Unwrap(err))
	}
	defaultPort, ok := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	if !ok {
		return target{}, errors.New("the URL must start with https:// or http://")
	}
	if u.User != nil {
		return target{}, errors.New("the URL may not hold a user or password: send an Authorization header")
	}
	name, err := domain.NormalHostName(u.Hostname())
	if err != nil {
		return target{}, fmt.Errorf("the URL's host %q is not valid", u.Hostname())
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), defaultPort), 10, 16)
	if err != nil {
		return target{}, errors.New("the URL's port is not valid")
	}
	// What is dialled is the spelling that is checked.
	u.Host = net.JoinHostPort(name, strconv.FormatUint(port, 10))
	u.Host = strings.TrimSuffix(u.Host, ":"+defaultPort)
	return target{u, name, uint16(port)}, nil
}

func (t target) in(hosts []string) bool { return domain.HostMatches(hosts, t.name, t.port) }

// allowedAs returns the first of the hosts that covers the target, which must be in them.
func (t target) allowedAs(hosts []string) string {
	return hosts[slices.IndexFunc(hosts, func(host string) bool { return t.in([]string{host}) })]
}

func (t target) sameOrigin(other target) bool {
	return t.url.Scheme == other.url.Scheme && t.url.Host == other.url.Host
}
