package sender

import (
	"net/http"
	"sync"
	"time"
)

// A preset is all that Hookwell knows of one sender.
type preset struct {
	schemes    []scheme          // any one may accept a request; Sign uses the first that can read the secret
	id         source            // only one that differs between events and is the same for a retry
	ackStatus  int               // 0 when any 2xx will do
	headers    []string          // for the export, besides those named above; a final * matches anything
	typical    map[string]string // event headers for Sign to add
	handshake  handshake
	answersGET bool
	// sendsOnce is set for a sender that does not send a request again after a 429 or a 503.
	sendsOnce bool
	// largestBody is set for a sender whose bodies can be over 1 MiB.
	largestBody int
}

// LargestBodyBytes is the highest body limit that a webhook can have.
const LargestBodyBytes = 25 << 20

// presets returns the table, which is shared and must not be changed.
var presets = sync.OnceValue(presetTable)

// presetTable builds the table. docs/senders.md gives the evidence for each row, and the reason for each window that
// is not the vendor's own.
func presetTable() map[string]preset {
	const usual = defaultToleranceSeconds * time.Second
	body := signs("{body}")
	// overBody is the commonest scheme: an HMAC of the body alone.
	overBody := func(algorithm, prefix, encoding string, names ...string) scheme {
		return scheme{algorithm: algorithm, signature: header(names...), prefix: prefix, encoding: encoding, payload: body}
	}
	seconds := func(name string, tolerance time.Duration) timestamp {
		return timestamp{source: header(name), format: unixSeconds, tolerance: tolerance}
	}
	mailgunToken := field("/signature/token").orForm("token")
	twitchID := header("twitch-eventsub-message-id")
	gitlabSigned := standardWebhooks("webhook", "webhook").schemes[0]
	gitlabSigned.key.prefixOptional = false // so that a secret token is never taken for a signing token

	return map[string]preset{
		"standard-webhooks": standardWebhooks("webhook", "svix"),
		"svix":              standardWebhooks("svix", "webhook"),
		"bitbucket": {
			schemes: []scheme{overBody(hmacSHA256, "sha256=", hexText, "x-hub-signature")},
			id:      header("x-request-uuid"),
			headers: []string{"x-event-key", "x-hook-uuid", "x-attempt-number"},
			typical: map[string]string{"x-event-key": "repo:push"}, sendsOnce: true,
		},
		"discord": {
			schemes: []scheme{{
				algorithm: ed25519Signature, signature: header("x-signature-ed25519"), encoding: hexText,
				payload: signs("{timestamp}{body}"), timestamp: seconds("x-signature-timestamp", 15*time.Minute),
			}},
			id: field("/id"), ackStatus: http.StatusNoContent, handshake: discordHandshake,
		},
		"gitea": {
			schemes: []scheme{{
				algorithm: hmacSHA256, encoding: hexText, payload: body, quirk: quirk{views: giteaViews},
				signature: header("x-gitea-signature", "x-forgejo-signature", "x-gogs-signature"),
			}},
			id:        header("x-gitea-delivery", "x-forgejo-delivery", "x-gogs-delivery"),
			headers:   []string{"x-gitea-*", "x-forgejo-*", "x-gogs-*"},
			typical:   map[string]string{"x-gitea-event": "push"},
			sendsOnce: true, largestBody: LargestBodyBytes,
		},
		"github": {
			schemes:   []scheme{overBody(hmacSHA256, "sha256=", hexText, "x-hub-signature-256")},
			id:        header("x-github-delivery"),
			headers:   []string{"x-github-*"},
			typical:   map[string]string{"x-github-event": "push"},
			sendsOnce: true, largestBody: LargestBodyBytes,
		},
		"gitlab": {
			schemes:   []scheme{gitlabSigned, {algorithm: token, signature: header("x-gitlab-token")}},
			id:        header("webhook-id", "idempotency-key"),
			headers:   []string{"x-gitlab-event", "x-gitlab-event-uuid", "x-gitlab-instance", "x-gitlab-webhook-uuid"},
			typical:   map[string]string{"x-gitlab-event": "Push Hook"},
			sendsOnce: true, largestBody: LargestBodyBytes,
		},
		"hubspot": {
			schemes: []scheme{{
				algorithm: hmacSHA256, signature: header("x-hubspot-signature-v3"), encoding: base64Text,
				payload: signs("{method}{url}{body}{timestamp}"), quirk: quirk{views: hubspotViews},
				timestamp: timestamp{source: header("x-hubspot-request-timestamp"), format: unixMillis, tolerance: usual},
			}},
		},
		"lemon-squeezy": {
			schemes:   []scheme{overBody(hmacSHA256, "", hexText, "x-signature")},
			ackStatus: http.StatusOK,
			headers:   []string{"x-event-name"},
			typical:   map[string]string{"x-event-name": "order_created"},
		},
		"linear": {
			schemes: []scheme{{
				algorithm: hmacSHA256, signature: header("linear-signature"), encoding: hexText, payload: body,
				timestamp: timestamp{source: numberField("/webhookTimestamp"), format: unixMillis, tolerance: time.Minute},
			}},
			id: header("linear-delivery"), ackStatus: http.StatusOK,
			headers: []string{"linear-*"},
			typical: map[string]string{"linear-event": "Issue"},
		},
		"mailgun": {
			// Nothing parts the timestamp from the token, so without a window a digit could move from one to the
			// other and make a new id.
			schemes: []scheme{{
				algorithm: hmacSHA256, signature: field("/signature/signature").orForm("signature"), encoding: hexText,
				payload: signs("{timestamp}{id}"), signedID: mailgunToken,
				timestamp: timestamp{
					source: field("/signature/timestamp").orForm("timestamp"), format: unixSeconds, tolerance: 24 * time.Hour,
				},
			}},
			id: mailgunToken, ackStatus: http.StatusOK, largestBody: LargestBodyBytes,
		},
		"meta": {
			schemes:   []scheme{overBody(hmacSHA256, "sha256=", hexText, "x-hub-signature-256")},
			ackStatus: http.StatusOK, handshake: hubHandshake, answersGET: true, largestBody: 3 << 20,
		},
		"paddle": {
			schemes: []scheme{{
				algorithm: hmacSHA256, signature: header("paddle-signature"), prefix: "h1=", joiner: ";", encoding: hexText,
				payload:   signs("{timestamp}:{body}"),
				timestamp: timestamp{source: header("paddle-signature"), prefix: "ts=", format: unixSeconds, tolerance: usual},
			}},
			id: field("/event_id"), ackStatus: http.StatusOK,
		},
		"pagerduty": {
			schemes: []scheme{overBody(hmacSHA256, "v1=", hexText, "x-pagerduty-signature")},
			id:      header("x-webhook-id"),
			headers: []string{"x-webhook-subscription"},
		},
		"sendgrid": {
			schemes: []scheme{{
				algorithm: ecdsaP256, signature: header("x-twilio-email-event-webhook-signature"), encoding: base64Text,
				payload: signs("{timestamp}{body}"), timestamp: seconds("x-twilio-email-event-webhook-timestamp", 0),
			}},
		},
		"sentry": {
			schemes:   []scheme{overBody(hmacSHA256, "", hexText, "sentry-hook-signature")},
			id:        header("request-id"),
			typical:   map[string]string{"sentry-hook-resource": "issue"},
			sendsOnce: true, largestBody: LargestBodyBytes,
		},
		"shopify": {
			schemes: []scheme{overBody(hmacSHA256, "", base64Text, "x-shopify-hmac-sha256", "shopify-hmac-sha256")},
			id:      header("x-shopify-webhook-id", "shopify-webhook-id"), ackStatus: http.StatusOK,
			headers: []string{"x-shopify-*", "shopify-*"},
			typical: map[string]string{"x-shopify-topic": "orders/create", "x-shopify-shop-domain": "example.myshopify.com"},
		},
		"slack": {
			schemes: []scheme{{
				algorithm: hmacSHA256, signature: header("x-slack-signature"), prefix: "v0=", encoding: hexText,
				payload: signs("v0:{timestamp}:{body}"), timestamp: seconds("x-slack-request-timestamp", usual),
			}},
			id: field("/event_id"), ackStatus: http.StatusOK, handshake: slackHandshake,
			headers: []string{"x-slack-retry-num", "x-slack-retry-reason"},
		},
		"square": {
			schemes: []scheme{{
				algorithm: hmacSHA256, signature: header("x-square-hmacsha256-signature"), encoding: base64Text,
				payload: signs("{url}{body}"),
			}},
			id:      field("/event_id"),
			headers: []string{"square-*"},
			typical: map[string]string{"square-environment": "Sandbox"},
		},
		"stripe": {
			schemes: []scheme{{
				algorithm: hmacSHA256, signature: header("stripe-signature"), prefix: "v1=", encoding: hexText,
				payload:   signs("{timestamp}.{body}"),
				timestamp: timestamp{source: header("stripe-signature"), prefix: "t=", format: unixSeconds, tolerance: usual},
			}},
			id: field("/id"),
		},
		"telegram": {
			schemes: []scheme{{algorithm: token, signature: header("x-telegram-bot-api-secret-token")}},
			id:      numberField("/update_id"),
		},
		"twilio": {
			schemes: []scheme{{
				algorithm: hmacSHA1, signature: header("x-twilio-signature"), encoding: base64Text,
				payload: signs("{url}{body}"), quirk: quirk{views: twilioViews, prepare: twilioPrepare},
			}},
			// Twilio reads any body as TwiML, and logs an error for JSON.
			id: header("i-twilio-idempotency-token"), ackStatus: http.StatusNoContent, sendsOnce: true,
		},
		"twitch": {
			schemes: []scheme{{
				algorithm: hmacSHA256, signature: header("twitch-eventsub-message-signature"), prefix: "sha256=",
				encoding: hexText, payload: signs("{id}{timestamp}{body}"), signedID: twitchID,
				timestamp: timestamp{
					source: header("twitch-eventsub-message-timestamp"), format: iso8601, tolerance: 10 * time.Minute,
				},
			}},
			id: twitchID, handshake: twitchHandshake,
			headers: []string{"twitch-eventsub-*"},
			typical: map[string]string{"twitch-eventsub-message-type": "notification"},
		},
		"typeform": {
			schemes: []scheme{overBody(hmacSHA256, "sha256=", base64Text, "typeform-signature")},
			id:      field("/event_id"),
		},
		"vercel": {
			schemes: []scheme{overBody(hmacSHA1, "", hexText, "x-vercel-signature")},
			id:      field("/id"),
		},
		"websub": {
			schemes: []scheme{
				overBody(hmacSHA256, "sha256=", hexText, "x-hub-signature"),
				overBody(hmacSHA1, "sha1=", hexText, "x-hub-signature"),
				overBody(hmacSHA384, "sha384=", hexText, "x-hub-signature"),
				overBody(hmacSHA512, "sha512=", hexText, "x-hub-signature"),
			},
			handshake: hubHandshake, answersGET: true,
			headers: []string{"link"},
		},
		"zoom": {
			// No id: Zoom does not promise that x-zm-trackingid differs between events.
			schemes: []scheme{{
				algorithm: hmacSHA256, signature: header("x-zm-signature"), prefix: "v0=", encoding: hexText,
				payload: signs("v0:{timestamp}:{body}"), timestamp: seconds("x-zm-request-timestamp", 2*time.Hour),
			}},
			ackStatus: http.StatusOK, handshake: zoomHandshake, sendsOnce: true,
			headers: []string{"x-zm-*"},
		},
	}
}

// standardWebhooks is the row for that specification, whose headers go by two names.
func standardWebhooks(name, otherName string) preset {
	either := func(suffix string) source { return header(name+suffix, otherName+suffix) }
	shared := scheme{
		algorithm: hmacSHA256, signature: either("-signature"), prefix: "v1,", encoding: base64Text,
		key:     keyFormat{encoding: base64Text, prefix: secretKeyPrefix, prefixOptional: true},
		payload: signs("{id}.{timestamp}.{body}"), signedID: either("-id"),
		timestamp: timestamp{source: either("-timestamp"), format: unixSeconds, tolerance: defaultToleranceSeconds * time.Second},
	}
	// A public key must never pass for an HMAC key. It cannot: its prefix is required here, and is not base64 above.
	public := shared
	public.algorithm, public.prefix = ed25519Signature, "v1a,"
	public.key = keyFormat{encoding: base64Text, prefix: publicKeyPrefix}
	return preset{schemes: []scheme{shared, public}, id: shared.signedID}
}
