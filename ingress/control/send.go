package control

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/sender"
	"github.com/hookwell/hookwell/runtime/hostcall/fetch"
)

// Sample is a request to sign and send to a webhook.
type Sample struct {
	WebhookRef
	Body    []byte            `json:"body"`
	Headers map[string]string `json:"headers,omitempty"`
	// DeliveryID is the sender's id, for a sender that has one. The default is a new one.
	DeliveryID string `json:"delivery_id,omitempty"`
}

// Answer is what ingress answered.
type Answer struct {
	Status      int    `json:"status"`
	ContentType string `json:"content_type"`
	Body        string `json:"body"`
}

// Send signs a request as the webhook's sender would, and sends it through ingress. The server does this
// itself, so that neither the URL nor the signing secret leaves it.
func (c *WebhookService) Send(ctx context.Context, caller Caller, in Sample) (Answer, error) {
	if err := caller.mustOwn("sign a delivery"); err != nil {
		return Answer{}, err
	}
	signed, err := c.sign(caller, in)
	if err != nil {
		return Answer{}, err
	}
	request, err := HTTPRequest(ctx, signed)
	if err != nil {
		return Answer{}, err
	}
	response, err := c.config.Ingress.RoundTrip(request)
	if err != nil {
		return Answer{}, domain.Invalid("cannot send the request: %s", fetch.PlainError(err))
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return Answer{response.StatusCode, response.Header.Get("Content-Type"), strings.ToValidUTF8(string(body), "\ufffd")}, err
}

func (c *WebhookService) sign(caller Caller, in Sample) (*sender.Request, error) {
	d, err := read(c.core, func(catalog *domain.Catalog) (declared, error) { return findMinted(catalog, caller, in.WebhookRef) })
	if err != nil {
		return nil, err
	}
	if limit := d.webhook.BodyLimit(); len(in.Body) > limit {
		return nil, domain.Invalid("the body has %d bytes, and a delivery to %s may have %d", len(in.Body),
			d.webhook.Name, limit)
	}
	if !d.mint.Enabled {
		return nil, domain.Errorf(domain.CodeConflict, "%s is disabled: run `hookwell webhook enable %s %[1]s`", d.webhook.Name, d.pkg.Release.KodyID)
	}
	address, err := c.addressOf(caller, d)
	if err != nil {
		return nil, err
	}
	signer := d.webhook.Sender()
	secret, err := c.senderSecret(caller, d)
	if err != nil {
		return nil, err
	}
	request := &sender.Request{
		Method: signer.UsualMethod(), URL: c.config.Origin.URL(address), Body: in.Body,
		Header: map[string]string{"content-type": "application/json", "user-agent": "hookwell-send"},
	}
	if request.Method == http.MethodGet {
		request.Body = nil
	}
	for name, value := range in.Headers {
		request.Header[strings.ToLower(name)] = value
	}
	if in.DeliveryID == "" {
		in.DeliveryID = strings.ToLower(rand.Text())
	}
	if err := signer.Sign(request, secret, in.DeliveryID, c.config.Store.Now()); err != nil {
		return nil, domain.Invalid("%v", err)
	}
	return request, nil
}

// HTTPRequest returns a signed request as net/http sends it.
func HTTPRequest(ctx context.Context, signed *sender.Request) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, signed.Method, signed.URL, bytes.NewReader(signed.Body))
	if err != nil {
		return nil, withoutURL(err)
	}
	for name, value := range signed.Header {
		request.Header.Set(name, value)
	}
	return request, nil
}

// withoutURL strips the URL that net/http quotes in its errors.
func withoutURL(err error) error {
	if quoted, is := errors.AsType[*url.Error](err); is {
		return quoted.Err
	}
	return err
}
