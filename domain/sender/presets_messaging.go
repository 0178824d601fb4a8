package sender

import (
	"net/http"
	"time"
)

// messagingPresets are chat, mail, telephony and social networks.
func messagingPresets() map[string]preset {
	mailgunToken := field("/signature/token").orForm("token")
	twitchID := header("twitch-eventsub-message-id")
	twilio := scheme{
		algorithm: hmacSHA1, signature: header("x-twilio-signature"), encoding: base64Text,
		payload: signs("{url}{body}"), quirk: quirk{views: twilioViews, prepare: twilioPrepare},
	}
	twilioSHA256 := twilio
	twilioSHA256.algorithm = hmacSHA256
	twilioSHA256.onlyWith, twilioSHA256.onlyWithText = header("x-twilio-webhooks-signature-settings"), "HMAC_SHA256"

	return map[string]preset{
		"discord": {
			schemes: []scheme{{
				algorithm: ed25519Signature, signature: header("x-signature-ed25519"), encoding: hexText,
				payload: signs("{timestamp}{body}"), timestamp: seconds("x-signature-timestamp", 15*time.Minute),
			}},
			id: field("/id"), ackStatus: http.StatusNoContent,
			// Type 0 is the ping of webhook events. Type 1 is the ping of interactions, but it is also the type of
			// every
			// real webhook event, which alone has an "event".
			challenges: []Challenge{{
				Method: http.MethodPost, Verified: true, When: &When{JSON: Conditions{"type": "0"}},
				Respond: Response{As: asJSON, Status: http.StatusNoContent},
			}, {
				Method: http.MethodPost, Verified: true, When: &When{JSON: Conditions{"type": "1", "event": false}},
				Respond: Response{As: asJSON, Body: `{"type":1}`},
			}},
		},
		"intercom": {
			schemes: []scheme{overBody(hmacSHA1, "sha1=", hexText, "x-hub-signature")},
			id:      field("/id"), ackStatus: http.StatusOK,
			challenges: []Challenge{{Method: http.MethodHead}},
		},
		"mailchimp": {
			schemes:    []scheme{stamped("x-mailchimp-signature", "t=", "v1=")},
			ackStatus:  http.StatusOK,
			challenges: []Challenge{{Method: http.MethodGet}},
		},
		"mailgun": {
			// Nothing parts the timestamp from the token, so without a window a digit could move from one to the
			// other and make a new id.
			schemes: []scheme{{
				algorithm: hmacSHA256, encoding: hexText, listed: true,
				// An event of a subaccount is signed with the parent account's key too.
				signature: append(field("/signature/signature"), field("/signature/parent-signature")...).
					orForm("signature").orForm("parent-signature"),
				payload: signs("{timestamp}{id}"), signedID: mailgunToken,
				timestamp: timestamp{
					source: field("/signature/timestamp").orForm("timestamp"), format: unixSeconds,
					tolerance: 24 * time.Hour,
				},
			}},
			id: mailgunToken, ackStatus: http.StatusOK, largestBody: LargestBodyBytes,
		},
		"meta": {
			schemes:   []scheme{overBody(hmacSHA256, "sha256=", hexText, "x-hub-signature-256")},
			ackStatus: http.StatusOK, challenges: hubChallenges(), largestBody: 3 << 20,
		},
		"sendgrid": {
			schemes: []scheme{{
				algorithm: ecdsaP256, signature: header("x-twilio-email-event-webhook-signature"), encoding: base64Text,
				payload: signs("{timestamp}{body}"), timestamp: seconds("x-twilio-email-event-webhook-timestamp", 0),
			}},
		},
		"slack": {
			schemes: []scheme{{
				algorithm: hmacSHA256, signature: header("x-slack-signature"), prefix: "v0=", encoding: hexText,
				payload: signs("v0:{timestamp}:{body}"), timestamp: seconds("x-slack-request-timestamp", usual),
			}},
			id: field("/event_id"),
			// Slack reads any body as the new state of a modal, or as a message to show.
			ackStatus: http.StatusOK, acksEmpty: true,
			headers: []string{"x-slack-retry-num", "x-slack-retry-reason"},
			challenges: []Challenge{{
				Method: http.MethodPost, Verified: true, When: &When{JSON: Conditions{"type": "url_verification"}},
				Challenge: &Spot{"json", "challenge"},
			}, {
				Method: http.MethodPost, When: &When{Form: Conditions{"ssl_check": "1"}},
			}},
		},
		"strava": {
			// Deliveries are not verified. The secret is the handshake's verify token.
			ackStatus: http.StatusOK, secretFrom: fromOwner,
			challenges: []Challenge{{
				Method: http.MethodGet, When: &When{Query: Conditions{"hub.mode": "subscribe"}},
				Challenge: &Spot{"query", "hub.challenge"},
				Prove:     &Proof{Kind: proveVerifyToken, Key: "hub.verify_token"},
				Respond:   Response{As: asJSON, Key: "hub.challenge"},
			}},
		},
		"telegram": {
			schemes:    []scheme{{algorithm: token, signature: header("x-telegram-bot-api-secret-token")}},
			id:         numberField("/update_id"),
			secretFrom: fromOwner,
		},
		"twilio": {
			schemes: []scheme{twilioSHA256, twilio},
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
			id:         twitchID,
			headers:    []string{"twitch-eventsub-*"},
			typical:    map[string]string{"twitch-eventsub-message-type": "notification"},
			secretFrom: fromOwner,
			// The message's type is not signed, so a notification that is relabelled on its way is refused for want of
			// a
			// challenge.
			challenges: []Challenge{{
				Method: http.MethodPost, Verified: true, Challenge: &Spot{"json", "challenge"},
				When: &When{Header: Conditions{"twitch-eventsub-message-type": "webhook_callback_verification"}},
			}},
		},
		"x": {
			schemes:   []scheme{overBody(hmacSHA256, "sha256=", base64Text, "x-twitter-webhooks-signature")},
			ackStatus: http.StatusOK, sendsOnce: true,
			challenges: []Challenge{{
				Method: http.MethodGet, When: &When{Query: Conditions{"crc_token": true}},
				Challenge: &Spot{"query", "crc_token"},
				Prove:     &Proof{Kind: proveHMAC, Encoding: base64Text, Prefix: "sha256="},
				Respond:   Response{As: asJSONHMAC, Key: "response_token"},
			}},
		},
		"zoom": {
			// No id: Zoom does not promise that x-zm-trackingid differs between events.
			schemes: []scheme{{
				algorithm: hmacSHA256, signature: header("x-zm-signature"), prefix: "v0=", encoding: hexText,
				payload: signs("v0:{timestamp}:{body}"), timestamp: seconds("x-zm-request-timestamp", 2*time.Hour),
			}},
			ackStatus: http.StatusOK, sendsOnce: true,
			headers: []string{"x-zm-*"},
			challenges: []Challenge{{
				Method: http.MethodPost, Verified: true,
				When:      &When{JSON: Conditions{"event": "endpoint.url_validation"}},
				Challenge: &Spot{"json", "/payload/plainToken"}, Prove: &Proof{Kind: proveHMAC},
				Respond: Response{As: asJSONHMAC, Key: "encryptedToken", EchoKey: "plainToken"},
			}},
		},
	}
}
