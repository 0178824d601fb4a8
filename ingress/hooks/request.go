package hooks

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/gofiber/fiber/v2"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/domain/sender"
	"github.com/hookwell/hookwell/ingress/github"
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

	body
	// secretErr is set when a signing secret could not be read, which is no fault of the sender's.
	secretErr error
	// revisions are those of the values that secrets last returned, and signedWith the one that verified the request.
	revisions  [2]uint64
	signedWith uint64
	secretName string
}

func (r *request) answer() answer {
	var isMintURL bool
	r.sent.Method = r.c.Method()
	r.address, r.sent.URL, isMintURL = r.Origin.Resolve(requestTarget(r.c))
	for {
		found, respond := isMintURL && r.resolve(), r.deliver
		switch {
		case !found && r.sent.Method == http.MethodPost:
			return notFound
		case !found:
			return methodNotAllowed
		case r.isPreflight():
			respond = r.answerPreflight
		case r.sender.Takes(r.sent.Method), r.sender.Answers(r.sent.Method):
			r.readOnce()
		default:
			respond = r.refuseMethod
		}
		if a, err := r.whileOpen(respond); !errors.Is(err, delivery.ErrStale) {
			return r.withCORS(r.answerOr(a, err))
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
	r.sender = r.senderOf(r.route.Mint.Package, r.route.Release, r.route.Webhook)
	return true
}

// declaration names a webhook as one version declared it. A pointer would keep all of a past version in memory.
type declaration struct {
	pkg, webhook string
	version      int
}

func (s *Server) senderOf(packageID string, release *domain.Release, webhook *manifest.Webhook) *sender.Sender {
	key := declaration{packageID, webhook.Name, release.Version}
	compiled, kept := s.senders.Get(key)
	if !kept {
		compiled = webhook.Sender()
		s.senders.Add(key, compiled)
	}
	return compiled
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
	case errors.Is(err, delivery.ErrOverQuota):
		return overQuota
	case errors.Is(err, delivery.ErrResultGone):
		return resultGone
	case domain.CodeOf(err) != domain.CodeUnavailable:
		r.Logger.Error("cannot take a delivery", "handle", r.route.Mint.Handle, "error", err)
	}
	return unavailable
}

// deliver answers a request that is a delivery or a handshake.
func (r *request) deliver() (answer, error) {
	if tooLarge, is := errors.AsType[*tooLargeError](r.bodyErr); is {
		return r.reject(tooLarge.answer(), payloadTooLarge, "the body is "+tooLarge.Error())
	} else if r.bodyErr != nil {
		return unreadable(r.c, r.bodyErr), nil
	}
	plain, unverified, err := r.verify()
	if tooLarge, is := errors.AsType[*tooLargeError](err); is {
		return r.reject(tooLarge.answer(), payloadTooLarge, "the body inflates to "+tooLarge.Error())
	} else if err != nil && unverified == nil {
		return r.reject(invalidEncoding, invalidEncoding.code, "the Content-Encoding is gzip, and the body is not")
	}
	if r.signedWith = 0; plain.SecretNumber > 0 {
		r.signedWith = r.revisions[plain.SecretNumber-1]
	}
	switch reply, rejection := r.sender.Handshake(plain, r.secrets, r.Store.Now(), unverified); {
	case rejection != nil:
		return r.refuse(rejection)
	case reply != nil:
		return r.answerHandshake(reply)
	case !r.sender.Takes(plain.Method):
		return r.refuseMethod()
	case unverified != nil:
		return r.refuse(unverified)
	}
	return r.deliverVerified(plain)
}

func (r *request) deliverVerified(plain *sender.Request) (_ answer, err error) {
	if unreadable := plain.Content().Err; unreadable != nil {
		return r.reject(unreadableBody(unreadable), unreadable.Reason, unreadable.Detail)
	}
	id, rejection := r.sender.DeliveryID(plain)
	if rejection != nil {
		return r.refuse(rejection)
	}
	verified := &delivery.Request{
		Route: r.route, Sent: r.sent.Body, Payload: r.payload(plain), AckStatus: r.sender.AckStatus(),
		SenderID: id, CallerKey: plain.Header["idempotency-key"], GitHubGUID: plain.Header[github.GUIDHeader],
		SecretName: r.secretName, SecretRevision: r.signedWith,
		Plain: plain, HoldsToken: r.sender.TokenInBody(plain) != "",
	}
	_, verified.Test = r.c.Context().Conn().(testConn)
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
	switch {
	case err != nil:
		return answer{}, err
	case !admission.Awaited() && r.sender.AcksEmpty():
		return answer{status: admission.Status}, nil
	case !admission.Awaited():
		return ok(admission.Status), nil
	}
	key := cmp.Or(verified.SenderID, verified.CallerKey)
	r.release() // the wait may be long
	finished, err := r.wait(admission)
	if err != nil {
		return answer{}, err
	}
	return resultOf(finished, key), nil
}

func (r *request) reject(a answer, reason, detail string) (answer, error) {
	if r.secretErr != nil {
		return answer{}, r.secretErr
	}
	size := max(len(r.sent.Body), r.c.Request().Header.ContentLength())
	return a, r.Deliveries.Record(r.route, &domain.DeliveryRejected{
		Target: r.route.Mint.Target, Bytes: size, Status: a.status, Reason: reason, Detail: detail,
	})
}
