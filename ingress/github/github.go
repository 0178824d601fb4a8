// Package github registers a webhook's URL with a repository, has the hook's failed deliveries sent again, and gets the
// OAuth token that allows both. It speaks only to the address that the operator set, and follows no redirect.
package github

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/hostcall/fetch"
)

// DefaultAPI is the address of github.com's API.
const DefaultAPI = "https://api.github.com"

const (
	apiVersion     = "2026-03-10"
	requestTimeout = 20 * time.Second
	maxAnswerBytes = 1 << 20
)

// Config is the operator's settings. Without a ClientID there is no OAuth, and tokens come from secrets.
type Config struct {
	API                    string
	ClientID, ClientSecret string
}

// Client reaches one GitHub. It is safe for concurrent use.
type Client struct {
	config Config
	api    *url.URL
	host   string
	port   uint16
	http   *http.Client
}

// New checks the settings.
func New(config Config) (*Client, error) {
	bad := fmt.Errorf("--github-api must be an address such as %s or https://github.example.com/api/v3", DefaultAPI)
	api, err := url.Parse(strings.TrimRight(cmp.Or(strings.TrimSpace(config.API), DefaultAPI), "/"))
	if err != nil || api.User != nil || api.RawQuery != "" || api.Fragment != "" {
		return nil, bad
	}
	defaultPort, knownScheme := map[string]string{"https": "443", "http": "80"}[api.Scheme]
	host, hostErr := domain.NormalHostName(api.Hostname())
	port, portErr := strconv.ParseUint(cmp.Or(api.Port(), defaultPort), 10, 16)
	if !knownScheme || hostErr != nil || portErr != nil {
		return nil, bad
	}
	if (config.ClientID == "") != (config.ClientSecret == "") {
		return nil, errors.New("GitHub's OAuth app needs both --github-client-id and the variable HOOKWELL_GITHUB_CLIENT_SECRET")
	}
	api.Host = strings.ToLower(api.Host)
	return &Client{config, api, host, uint16(port), &http.Client{
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// API returns the API's address.
func (c *Client) API() string { return c.api.String() }

// Host returns the API's host, as an owner approves it.
func (c *Client) Host() string { return c.api.Host }

func (c *Client) isEnterpriseServer() bool { return strings.HasSuffix(c.api.Path, "/api/v3") }

// ApprovedBy reports whether a secret's approved hosts cover the API.
func (c *Client) ApprovedBy(hosts []string) bool { return domain.HostMatches(hosts, c.host, c.port) }

// Refusal is an answer other than success. Its Message is GitHub's, and may echo what was sent.
type Refusal struct {
	Status  int
	Message string
	// Wait is for how long the token must make no request, if it is over a rate limit.
	Wait time.Duration
}

func (r *Refusal) Error() string { return fmt.Sprintf("GitHub answered %d: %s", r.Status, r.Message) }

// StatusOf returns the status of a Refusal, and 0 for any other error.
func StatusOf(err error) int {
	if refusal, is := errors.AsType[*Refusal](err); is {
		return refusal.Status
	}
	return 0
}

// answer is what a caller needs of a success besides its body.
type answer struct {
	status   int
	nextPage bool
	// cursor is where the next page begins, in a listing that has cursors.
	cursor string
}

var nextLink = regexp.MustCompile(`<([^>]*)>;\s*rel="next"`)

func answerOf(response *http.Response) answer {
	link := nextLink.FindStringSubmatch(response.Header.Get("Link"))
	got := answer{status: response.StatusCode, nextPage: link != nil}
	if got.nextPage {
		if next, err := url.Parse(link[1]); err == nil {
			got.cursor = next.Query().Get("cursor")
		}
	}
	return got
}

func bearer(token string) string { return "Bearer " + token }

// call sends in, unless it is nil, and reads a success into out, unless that is nil.
func (c *Client) call(ctx context.Context, authorization, method, path string, in, out any) (answer, error) {
	var body bytes.Buffer
	if in != nil {
		if json.MarshalWrite(&body, in) != nil {
			return answer{}, errors.New("GitHub takes only UTF-8 text, and the signing secret is not")
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.API()+path, &body)
	if err != nil {
		return answer{}, err
	}
	request.Header = http.Header{
		"Accept": {"application/vnd.github+json"}, "Authorization": {authorization}, "Content-Type": {"application/json"},
		"User-Agent": {"hookwell"},
	}
	// Enterprise Server before 3.21 refuses this version. Asked for none, each release takes one that it has, and the
	// operations used here are the same in all.
	if !c.isEnterpriseServer() {
		request.Header.Set("X-Github-Api-Version", apiVersion)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return answer{}, errors.New("cannot reach GitHub: " + fetch.PlainError(err))
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	switch {
	case err != nil:
		return answer{}, errors.New("cannot read GitHub's answer: " + fetch.PlainError(err))
	case response.StatusCode/100 != 2:
		message := messageOf(response.StatusCode, text)
		return answer{}, &Refusal{response.StatusCode, message, rateLimitWait(response, message)}
	case out != nil && json.Unmarshal(text, out, domain.AnyJSON) != nil:
		const message = "the answer is not one of GitHub's API: check the server's --github-api"
		return answer{}, &Refusal{Status: response.StatusCode, Message: message}
	}
	return answerOf(response), nil
}

// rateLimitWait returns the wait that GitHub's rules give for a refusal, or 0 if that is not about a rate limit.
// Its limits are by the hour, so no wait is longer.
func rateLimitWait(response *http.Response, message string) time.Duration {
	if response.StatusCode != http.StatusForbidden && response.StatusCode != http.StatusTooManyRequests {
		return 0
	}
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 32); err == nil {
		return min(max(time.Duration(seconds)*time.Second, time.Second), time.Hour)
	}
	reset, err := strconv.ParseInt(response.Header.Get("X-Ratelimit-Reset"), 10, 64)
	if err == nil && response.Header.Get("X-Ratelimit-Remaining") == "0" {
		return min(max(time.Until(time.Unix(reset, 0)), time.Minute), time.Hour)
	}
	if response.StatusCode == http.StatusTooManyRequests || strings.Contains(message, "rate limit") {
		return time.Minute
	}
	return 0
}

// messageOf keeps only the words of an error. A body of another form is dropped whole.
func messageOf(status int, body []byte) string {
	var parsed struct {
		Message string `json:"message"`
		Errors  []any  `json:"errors"`
	}
	if json.Unmarshal(body, &parsed, domain.AnyJSON) != nil || parsed.Message == "" {
		return http.StatusText(status)
	}
	parts := []string{parsed.Message}
	for _, detail := range parsed.Errors {
		if fields, is := detail.(map[string]any); is {
			detail = fields["message"]
			if detail == nil {
				detail = fmt.Sprint(fields["field"], " is ", fields["code"])
			}
		}
		if text, is := detail.(string); is {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, ": ")
}
