package api

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/hookwell/hookwell/domain"
)

// Client reaches a server's API.
type Client struct {
	// URL is the admin listener's, such as http://127.0.0.1:8788.
	URL   string `json:"url"`
	Token string `json:"token"`
	// User is the account to act as. Only the local token can choose one.
	User string `json:"-"`
}

// Authorize adds the client's credentials to a request.
func (c *Client) Authorize(request *http.Request) {
	request.Header.Set("Authorization", "Bearer "+c.Token)
	if c.User != "" {
		request.Header.Set(userHeader, c.User)
	}
}

// post returns the body of a successful answer. A refusal is a *domain.Error.
func (c *Client) post(ctx context.Context, name string, in any) (io.ReadCloser, error) {
	body, err := json.Marshal(in)
	if err != nil {
		return nil, domain.Invalid("cannot send the request: %v", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(c.URL, "/")+Prefix+name, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("TE", "trailers")
	c.Authorize(request)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the server: is `hookwell serve` running? (%w)", err)
	}
	if response.StatusCode == http.StatusOK {
		return answerBody{response.Body, response}, nil
	}
	defer response.Body.Close()
	var refusal errorBody
	if json.UnmarshalRead(io.LimitReader(response.Body, maxRequestBytes), &refusal) != nil || refusal.Error == nil ||
		response.Header.Get(apiHeader) == "" {
		return nil, fmt.Errorf("%s answered %s: is that the address of --admin-listen?", c.URL, response.Status)
	}
	return nil, refusal.Error
}
