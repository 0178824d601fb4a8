// Package github registers a webhook's URL with a repository, and gets the OAuth token that allows it.
// It speaks only to the address that the operator set, and follows no redirect.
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
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hookwell/hookwell/domain"
)

// DefaultAPI is the address of github.com's API.
const DefaultAPI = "https://api.github.com"

const (
	apiVersion     = "2022-11-28"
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

// ApprovedBy reports whether a secret's approved hosts cover the API.
func (c *Client) ApprovedBy(hosts []string) bool { return domain.HostMatches(hosts, c.host, c.port) }

// Refusal is an answer other than success. Its Message is GitHub's, and may echo what was sent.
type Refusal struct {
	Status  int
	Message string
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
		"User-Agent": {"hookwell"}, "X-Github-Api-Version": {apiVersion},
	}
	response, err := c.http.Do(request)
	if err != nil {
		return answer{}, fmt.Errorf("cannot reach GitHub: %w", err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	switch {
	case err != nil:
		return answer{}, fmt.Errorf("cannot read GitHub's answer: %w", err)
	case response.StatusCode/100 != 2:
		return answer{}, &Refusal{response.StatusCode, messageOf(response.StatusCode, text)}
	case out != nil && json.Unmarshal(text, out, domain.AnyJSON) != nil:
		return answer{}, &Refusal{response.StatusCode, "the answer is not one of GitHub's API: check the server's --github-api"}
	}
	return answer{response.StatusCode, strings.Contains(response.Header.Get("Link"), `rel="next"`)}, nil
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
