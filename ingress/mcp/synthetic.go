package mcp

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/sender"
	"github.com/hookwell/hookwell/ingress/control"
)

const syntheticDescription = `Runs a webhook's export once on a request that you make up, and returns the run as runGet does. It needs no URL and no signature. Its fetches and storage writes are real. History marks the run as synthetic. Give request, or params for a webhook whose inputMode is params; with neither, the body is {}.`

type syntheticRequest struct {
	Method      string            `json:"method,omitempty" jsonschema:"The default is POST, if the webhook takes it."`
	Headers     map[string]string `json:"headers,omitempty" jsonschema:"The export gets those that it would get from a sender."`
	Query       map[string]string `json:"query,omitempty"`
	ContentType string            `json:"contentType,omitempty" jsonschema:"The default is application/json."`
	JSON        jsontext.Value    `json:"json,omitzero"`
	Body        *string           `json:"body,omitzero" jsonschema:"The body as text, in place of json."`
}

type synthetic struct {
	webhookName
	Request *syntheticRequest `json:"request,omitzero"`
	Params  jsontext.Value    `json:"params,omitzero"`
}

func (a agent) dispatch(ctx context.Context, in synthetic) (runDetail, error) {
	ref, err := a.webhookOf(ctx, in.webhookName)
	if err != nil {
		return runDetail{}, err
	}
	dispatch := control.Dispatch{WebhookRef: ref, Params: in.Params}
	if in.Request != nil {
		if dispatch.Request, err = in.Request.asSent(); err != nil {
			return runDetail{}, err
		}
	}
	detail, err := a.control.Deliveries.Dispatch(ctx, a.caller, dispatch)
	if err != nil {
		return runDetail{}, err
	}
	return a.getRun(ctx, runRef{detail.Delivery.ID})
}

func (r *syntheticRequest) asSent() (*sender.Request, error) {
	sent := &sender.Request{Method: strings.ToUpper(r.Method), Header: map[string]string{},
		Body: r.JSON}
	if r.Body != nil {
		if r.JSON != nil {
			return nil, domain.Invalid("give request.json or request.body, not both")
		}
		sent.Body = []byte(*r.Body)
	}
	for name, value := range r.Headers {
		sent.Header[strings.ToLower(name)] = value
	}
	sent.Header["content-type"] = cmp.Or(r.ContentType, sent.Header["content-type"], "application/json")
	query := url.Values{}
	for name, value := range r.Query {
		query.Set(name, value)
	}
	sent.URL = "?" + query.Encode()
	return sent, nil
}
