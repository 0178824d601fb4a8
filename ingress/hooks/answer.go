package hooks

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofiber/fiber/v2"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/content"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/runtime/delivery"
)

// answer is an HTTP response. code names a refusal.
type answer struct {
	status   int
	code     string
	header   map[string]string
	body     []byte
	replayed bool
}

var jsonHeader = map[string]string{"content-type": "application/json"}

// Every refusal that ingress gives. None says more about the request than its sender must know.
var (
	notFound         = refusal(http.StatusNotFound, "not_found", "Not found.")
	methodNotAllowed = methodsOnly(http.MethodPost)
	badRequest       = refusal(http.StatusBadRequest, "bad_request", "The request could not be read.")
	tooLate          = refusal(http.StatusRequestTimeout, "request_timeout", "The request did not arrive within 30 seconds. Send it again.")
	headersTooLarge  = refusal(http.StatusRequestHeaderFieldsTooLarge, "headers_too_large", "The URL and headers are over 16 KiB.")
	originNotAllowed = refusal(http.StatusForbidden, "origin_not_allowed", "This origin may not call the webhook.")
	invalidChallenge = refusal(http.StatusBadRequest, "invalid_challenge", "The challenge is not as this webhook expects.")
	invalidSignature = refusal(http.StatusUnauthorized, "invalid_signature", "The request could not be verified.")
	invalidEncoding  = refusal(http.StatusBadRequest, "invalid_encoding", "The body is not valid gzip.")
	invalidParams    = refusal(http.StatusBadRequest, "invalid_params", "The body must be a JSON object.")
	rateLimited      = refusal(http.StatusTooManyRequests, "rate_limited", "This webhook is over its rate limit.")
	unavailable      = refusal(http.StatusServiceUnavailable, "webhook_dispatch_unavailable", "The delivery was not stored. Send it again later.").with("retry-after", "5")
	invocationFailed = refusal(http.StatusBadGateway, "invocation_failed", "The export failed.")
	stillQueued      = refusal(http.StatusGatewayTimeout, "invocation_pending", "The delivery is stored and will run. Repeat it with the same key to get its result.")
	overQuota        = refusal(http.StatusServiceUnavailable, domain.ReasonOverQuota, "The delivery was not stored: the account is at its disk quota.").with("retry-after", "300")
	resultGone       = refusal(http.StatusGone, "result_gone", "The delivery has run, and will not run again. Its result is no longer kept.")
	conflicts        = map[string]answer{
		domain.ReasonMismatch:   refusal(http.StatusConflict, domain.ReasonMismatch, "This key was used with another payload."),
		domain.ReasonInProgress: refusal(http.StatusConflict, domain.ReasonInProgress, "A delivery with this key is still running."),
	}
)

// payloadTooLarge is the code of a refusal that names the webhook's own limit.
const payloadTooLarge = "payload_too_large"

func methodsOnly(allowed string) answer {
	return refusal(http.StatusMethodNotAllowed, "method_not_allowed", "Webhooks take "+allowed+".").with("allow", allowed)
}

func unreadableBody(err *content.Error) answer {
	status := map[string]int{
		content.FormTooLarge:       http.StatusRequestEntityTooLarge,
		content.InvalidMultipart:   http.StatusBadRequest,
		content.UnsupportedCharset: http.StatusUnsupportedMediaType,
	}[err.Reason]
	return refusal(status, err.Reason, "The body cannot be read: "+err.Detail+".")
}

var okBody = []byte(`{"ok":true}`)

func refusal(status int, code, message string) answer {
	body := fmt.Appendf(nil, `{"ok":false,"error":{"code":%q,"message":%q}}`, code, message)
	return answer{status: status, code: code, header: jsonHeader, body: body}
}

func ok(status int) answer { return answer{status: status, header: jsonHeader, body: okBody} }

// with returns a JSON answer with one more header.
func (a answer) with(name, value string) answer {
	a.header = map[string]string{"content-type": "application/json", name: value}
	return a
}

func retryAfter(wait time.Duration) answer {
	return rateLimited.with("retry-after", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
}

// resultOf returns the answer to a sync delivery. key is the sender's or caller's, if there is one.
func resultOf(finished delivery.Finished, key string) answer {
	a := answer{status: finished.Answer(), header: jsonHeader, body: finished.Result}
	switch {
	case finished.Failure != "":
		a = invocationFailed
	case finished.Format == manifest.FormatEnvelope:
		quoted := []byte("null")
		if key != "" {
			quoted, _ = json.Marshal(key, domain.StoredJSON) // a string cannot fail
		}
		a.body = fmt.Appendf(nil, `{"ok":true,"result":%s,"idempotency":{"key":%s,"replayed":%t}}`, finished.Result, quoted, finished.Replayed)
	case finished.Format == manifest.FormatHTTP:
		reply, _ := domain.ParseHTTPReply(finished.Result) // a result that does not parse is a failure
		a.header, a.body = reply.Header, reply.Body
	}
	a.replayed = finished.Replayed
	return a
}

func (a answer) send(c *fiber.Ctx) {
	response := c.Response()
	response.SetStatusCode(a.status)
	for name, value := range a.header {
		response.Header.Set(name, value)
	}
	if a.replayed {
		response.Header.Set("Idempotent-Replayed", "true")
	}
	// Every package answers from one origin, so nothing that one writes may run or be framed in a browser.
	response.Header.Set("Cache-Control", "no-store")
	response.Header.Set("X-Content-Type-Options", "nosniff")
	response.Header.Set("Content-Security-Policy", "sandbox; default-src 'none'; style-src 'unsafe-inline'")
	response.SetBodyRaw(a.body)
}
