package hooks

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"strings"

	"github.com/gofiber/fiber/v2"
	"github.com/valyala/bytebufferpool"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/domain/scrub"
	"github.com/hookwell/hookwell/domain/sender"
	"github.com/hookwell/hookwell/runtime/delivery"
)

// request is one request on its way to an answer. Its strings are copies, and its body is lent to the
// delivery service only until the answer is ready.
type request struct {
	*Server
	c *fiber.Ctx

	address domain.Address
	route   delivery.Route
	sender  *sender.Sender
	sent    sender.Request

	buffer   *bytebufferpool.ByteBuffer
	bodyRead bool
	bodyErr  error
	// secretErr is set when a signing secret could not be read, which is no fault of the sender's.
	secretErr error
}

func (r *request) answer() answer {
	method, target := r.c.Method(), requestTarget(r.c)
	var isMintURL bool
	r.address, r.sent.URL, isMintURL = r.Origin.Resolve(target)
	for {
		found, respond := isMintURL && r.resolve(), r.deliver
		switch {
		case method == http.MethodGet && found && r.sender.AnswersGET():
			respond = r.answerChallenge
		case method != http.MethodPost:
			return methodNotAllowed
		case !found:
			return notFound
		default:
			r.readOnce()
		}
		if a, err := r.whileOpen(respond); !errors.Is(err, delivery.ErrStale) {
			return r.answerOr(a, err)
		}
	}
}

func (r *request) whileOpen(respond func() (answer, error)) (answer, error) {
	if !r.open.TryRLock() {
		return unavailable, nil
	}
	defer r.open.RUnlock()
	return respond()
}

// requestTarget returns the path and query as they were sent.
func requestTarget(c *fiber.Ctx) string {
	target := c.Request().Header.RequestURI()
	if len(target) > 0 && target[0] != '/' {
		target = c.Request().URI().RequestURI() // the absolute form, which is sent to proxies
	}
	return string(target)
}

// resolve finds the webhook that the address names, if its URL works.
func (r *request) resolve() bool {
	digest := r.Store.Vault.Digest(domain.URLDigestScope, []byte(r.address.Secret))
	r.route = delivery.Route{}
	r.Catalog.Read(func(catalog *domain.Catalog) {
		if account := catalog.Accounts.Named("", r.address.User); account != nil {
			if pkg := catalog.Packages.Named(account.ID, r.address.Package); pkg != nil {
				r.route.Release, r.route.Mint = pkg.Release, catalog.Mints.Named(pkg.ID, r.address.Webhook)
			}
		}
	})
	if r.route.Mint == nil {
		return false
	}
	if r.route.Generation = r.route.Mint.GenerationOf(digest); !r.route.Mint.Open(r.route.Generation, r.Store.Now()) {
		return false
	}
	if r.route.Webhook = r.route.Release.Webhook(r.address.Webhook); r.route.Webhook == nil {
		return false
	}
	var compiled bool
	if r.sender, compiled = r.senders.Get(r.route.Webhook); !compiled {
		r.sender = r.route.Webhook.Sender()
		r.senders.Add(r.route.Webhook, r.sender)
	}
	return true
}

// answerOr maps what the delivery service refuses to HTTP.
func (r *request) answerOr(a answer, err error) answer {
	if err == nil {
		return a
	}
	if throttled, is := errors.AsType[*delivery.ThrottledError](err); is {
		return retryAfter(throttled.RetryAfter)
	}
	if conflict, is := errors.AsType[*delivery.ConflictError](err); is {
		return conflicts[conflict.Reason]
	}
	switch {
	case errors.Is(err, delivery.ErrGone):
		return notFound
	case errors.Is(err, delivery.ErrStillQueued):
		return stillQueued
	case domain.CodeOf(err) != domain.CodeUnavailable:
		r.Logger.Error("cannot take a delivery", "handle", r.route.Mint.Handle, "error", err)
	}
	return unavailable
}

func (r *request) answerChallenge() (answer, error) {
	r.sent.Method, r.sent.Header = http.MethodGet, r.headers()
	if a, isHandshake, err := r.handshake(&r.sent, false); isHandshake {
		return a, err
	}
	return methodNotAllowed, nil
}

func (r *request) handshake(plain *sender.Request, signed bool) (a answer, isHandshake bool, err error) {
	reply, rejection := r.sender.Handshake(plain, r.secrets)
	switch {
	case rejection != nil:
		a, err = r.reject(invalidSignature, rejection.Reason, rejection.Detail)
	case reply != nil:
		a = answer{status: reply.Status, header: map[string]string{"content-type": reply.ContentType}, body: reply.Body}
		err = r.Deliveries.Record(r.route, &domain.HandshakeAnswered{Target: r.route.Mint.Target, Bytes: len(r.sent.Body), Status: reply.Status, Signed: signed})
	}
	return a, reply != nil || rejection != nil, err
}

func (r *request) deliver() (answer, error) {
	switch err := r.bodyErr; {
	case errors.Is(err, errTooLarge):
		return r.reject(payloadTooLarge, payloadTooLarge.code, "the body is over 1,048,576 bytes")
	case err != nil:
		return badRequest, nil
	}
	plain, rejection, err := r.verify()
	switch {
	case errors.Is(err, errTooLarge):
		return r.reject(payloadTooLarge, payloadTooLarge.code, "the body inflates to over 1,048,576 bytes")
	case rejection != nil:
		return r.reject(invalidSignature, rejection.Reason, rejection.Detail)
	case err != nil:
		return r.reject(invalidEncoding, invalidEncoding.code, "the Content-Encoding is gzip, and the body is not")
	}
	if a, isHandshake, err := r.handshake(plain, true); isHandshake {
		return a, err
	}
	verified := &delivery.Request{
		Route: r.route, Sent: r.sent.Body, Payload: r.payload(plain), CallerKey: plain.Header["idempotency-key"], AckStatus: r.sender.AckStatus(),
	}
	if verified.SenderID, rejection = r.sender.DeliveryID(plain); rejection != nil {
		return r.reject(invalidSignature, rejection.Reason, rejection.Detail)
	}
	if r.route.Webhook.InputMode == manifest.Params {
		var bodyKey string
		if verified.Payload, bodyKey, err = verified.Payload.AsParams(); err != nil {
			return r.reject(invalidParams, invalidParams.code, `inputMode is "params", and the body is not a JSON object`)
		}
		verified.CallerKey = cmp.Or(verified.CallerKey, bodyKey)
	}
	return r.accept(verified)
}

func (r *request) accept(verified *delivery.Request) (answer, error) {
	admission, err := r.Deliveries.Accept(verified)
	if err != nil || r.route.Webhook.ResponseMode == manifest.Ack {
		return ok(verified.AckStatus), err
	}
	key := cmp.Or(verified.SenderID, verified.CallerKey)
	r.release() // the wait may be long
	finished, err := r.Deliveries.Wait(context.Background(), admission)
	if err != nil {
		return answer{}, err
	}
	return resultOf(finished, key), nil
}

// verify checks the request as it was sent and then, if it is compressed, as inflated. It returns it inflated.
func (r *request) verify() (*sender.Request, *sender.Rejection, error) {
	now := r.Store.Now()
	rejection := r.sender.Verify(&r.sent, r.secrets, now)
	if encoding := r.sent.Header["content-encoding"]; !strings.EqualFold(encoding, "gzip") && !strings.EqualFold(encoding, "x-gzip") {
		return &r.sent, rejection, nil
	}
	inflated := r.sent
	var err error
	if inflated.Body, err = inflate(r.sent.Body); err == nil && rejection != nil {
		rejection = r.sender.Verify(&inflated, r.secrets, now)
	}
	return &inflated, rejection, err
}

// payload returns what the export may see. That is never the URL's secret, which an agent could read back from
// a log or a result, and which GitHub, for one, quotes in its first delivery.
func (r *request) payload(plain *sender.Request) domain.Payload {
	secret := r.address.Secret
	headers := r.sender.ExportHeaders(plain)
	maps.DeleteFunc(headers, func(_, value string) bool { return strings.Contains(value, secret) })
	_, query, _ := strings.Cut(plain.URL, "?")
	body := plain.Body
	if bytes.Contains(body, []byte(secret)) {
		body = bytes.ReplaceAll(body, []byte(secret), []byte(scrub.Mask))
	}
	return domain.NewPayload(headers, strings.ReplaceAll(query, secret, scrub.Mask), body)
}

func (r *request) reject(a answer, reason, detail string) (answer, error) {
	if r.secretErr != nil {
		return answer{}, r.secretErr
	}
	size := max(len(r.sent.Body), r.c.Request().Header.ContentLength())
	return a, r.Deliveries.Record(r.route, &domain.DeliveryRejected{Target: r.route.Mint.Target, Bytes: size, Status: a.status, Reason: reason, Detail: detail})
}

// secrets implements sender.Secrets.
func (r *request) secrets(name string) (values [][]byte) {
	secret := r.Catalog.Secret(r.route.Mint.Account, name)
	if secret == nil {
		return nil
	}
	for _, revision := range secret.ValidRevisions(r.Store.Now()) {
		value, found, err := r.Catalog.SecretValue(revision)
		if r.secretErr = errors.Join(r.secretErr, err); found && err == nil {
			values = append(values, value)
		}
	}
	return values
}
