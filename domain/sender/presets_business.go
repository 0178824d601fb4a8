package sender

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

// businessPresets are payments, shops and tools for work.
func businessPresets() map[string]preset {
	const adyenItem = "/notificationItems/0/NotificationRequestItem"
	var docusignHeaders source
	for n := range maxSignatures {
		docusignHeaders = append(docusignHeaders, header("x-docusign-signature-"+strconv.Itoa(n+1))...)
	}

	return map[string]preset{
		"adyen": {
			// Payment events sign a few fields, and all others the body. No id: an event may come again with another
			// result.
			schemes: []scheme{{
				algorithm: hmacSHA256, signature: field(adyenItem + "/additionalData/hmacSignature"),
				encoding: base64Text,
				key:      keyFormat{encoding: hexText}, batch: field("/notificationItems"),
				onlyWith: field(adyenItem + "/eventCode"),
				payload: signs(strings.ReplaceAll("{@/pspReference}:{@/originalReference}:{@/merchantAccountCode}:"+
					"{@/merchantReference}:{@/amount/value}:{@/amount/currency}:{@/eventCode}:{@/success}", "@",
					"field?:"+adyenItem)),
			}, {
				algorithm: hmacSHA256, signature: header("hmacsignature"), encoding: base64Text,
				key: keyFormat{encoding: hexText}, payload: signs("{body}"),
			}},
		},
		"asana": {
			schemes:   []scheme{overBody(hmacSHA256, "", hexText, "x-hook-signature")},
			ackStatus: http.StatusOK, secretFrom: fromHandshake,
			challenges: []Challenge{{
				Method: http.MethodPost, When: &When{Header: Conditions{"x-hook-secret": true}},
				Challenge: &Spot{"header", "x-hook-secret"}, Respond: Response{As: asHeader, Key: "x-hook-secret"},
			}},
		},
		"calendly": {
			schemes: []scheme{stamped("calendly-webhook-signature", "t=", "v1=")}, secretFrom: fromOwner,
		},
		"docusign": {
			// There is a header for each of the account's keys. A body can hold whole documents.
			schemes: []scheme{{
				algorithm: hmacSHA256, signature: docusignHeaders, listed: true, encoding: base64Text,
				payload: signs("{body}"),
			}},
			ackStatus: http.StatusOK, sendsOnce: true, largestBody: LargestBodyBytes,
		},
		"dropbox": {
			schemes:   []scheme{overBody(hmacSHA256, "", hexText, "x-dropbox-signature")},
			ackStatus: http.StatusOK,
			challenges: []Challenge{{
				Method: http.MethodGet, When: &When{Query: Conditions{"challenge": true}},
				Challenge: &Spot{"query", "challenge"},
			}},
		},
		"hubspot": {
			schemes: []scheme{{
				algorithm: hmacSHA256, signature: header("x-hubspot-signature-v3"), encoding: base64Text,
				payload: signs("{method}{url}{body}{timestamp}"), quirk: quirk{views: hubspotViews},
				timestamp: timestamp{source: header("x-hubspot-request-timestamp"), format: unixMillis,
					tolerance: usual},
			}},
		},
		"jira": {
			schemes: []scheme{overBody(hmacSHA256, "sha256=", hexText, "x-hub-signature")},
			id:      header("x-atlassian-webhook-identifier"), ackStatus: http.StatusOK,
			headers:     []string{"x-atlassian-webhook-*"},
			largestBody: LargestBodyBytes, secretFrom: fromOwner,
		},
		"lemon-squeezy": {
			schemes:    []scheme{overBody(hmacSHA256, "", hexText, "x-signature")},
			ackStatus:  http.StatusOK,
			headers:    []string{"x-event-name"},
			typical:    map[string]string{"x-event-name": "order_created"},
			secretFrom: fromOwner,
		},
		"linear": {
			// A retry comes up to 7 hours later, and may have the first timestamp.
			schemes: []scheme{{
				algorithm: hmacSHA256, signature: header("linear-signature"), encoding: hexText,
				payload: signs("{body}"),
				timestamp: timestamp{source: numberField("/webhookTimestamp"), format: unixMillis,
					tolerance: 8 * time.Hour},
			}},
			id: header("linear-delivery"), ackStatus: http.StatusOK, largestBody: 5 << 20,
			headers: []string{"linear-*"},
			typical: map[string]string{"linear-event": "Issue"},
		},
		"notion": {
			schemes: []scheme{overBody(hmacSHA256, "sha256=", hexText, "x-notion-signature")},
			id:      field("/id"), ackStatus: http.StatusOK, secretFrom: fromHandshake,
			challenges: []Challenge{{
				Method: http.MethodPost, When: &When{JSON: Conditions{"verification_token": true}},
				Challenge: &Spot{"json", "verification_token"}, Respond: Response{As: asEmpty},
			}},
		},
		"paddle": {
			schemes: []scheme{{
				algorithm: hmacSHA256, signature: header("paddle-signature"), prefix: "h1=", joiner: ";",
				encoding: hexText,
				payload:  signs("{timestamp}:{body}"),
				timestamp: timestamp{source: header("paddle-signature"), prefix: "ts=", format: unixSeconds,
					tolerance: usual},
			}},
			id: field("/event_id"), ackStatus: http.StatusOK,
		},
		"shopify": {
			schemes: []scheme{overBody(hmacSHA256, "", base64Text, "x-shopify-hmac-sha256", "shopify-hmac-sha256")},
			id:      header("x-shopify-webhook-id", "shopify-webhook-id"), ackStatus: http.StatusOK,
			headers: []string{"x-shopify-*", "shopify-*"},
			typical: map[string]string{"x-shopify-topic": "orders/create",
				"x-shopify-shop-domain": "example.myshopify.com"},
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
		"stripe": {schemes: []scheme{stamped("stripe-signature", "t=", "v1=")}, id: field("/id")},
		"trello": {
			schemes: []scheme{{
				algorithm: hmacSHA1, signature: header("x-trello-webhook"), encoding: base64Text,
				payload: signs("{body}{url}"),
			}},
			// One action is sent once for each board, list or card that is watched.
			id: field("/action/id"), idScope: field("/model/id"), ackStatus: http.StatusOK,
			headers:    []string{"x-trello-client-identifier"},
			challenges: []Challenge{{Method: http.MethodHead}},
		},
		"typeform": {
			schemes:    []scheme{overBody(hmacSHA256, "sha256=", base64Text, "typeform-signature")},
			id:         field("/event_id"),
			secretFrom: fromOwner,
		},
		"woocommerce": {
			// No id: x-wc-webhook-delivery-id is the same for all that one webhook sends within a second.
			schemes:   []scheme{overBody(hmacSHA256, "", base64Text, "x-wc-webhook-signature")},
			headers:   []string{"x-wc-webhook-*"},
			typical:   map[string]string{"x-wc-webhook-topic": "order.created"},
			sendsOnce: true, largestBody: LargestBodyBytes, secretFrom: fromOwner,
			challenges: []Challenge{{Method: http.MethodPost, When: &When{Form: Conditions{"webhook_id": true}}}},
		},
		"zendesk": {
			schemes: []scheme{{
				algorithm: hmacSHA256, signature: header("x-zendesk-webhook-signature"), encoding: base64Text,
				payload: signs("{timestamp}{body}"),
				timestamp: timestamp{
					source: header("x-zendesk-webhook-signature-timestamp"), format: iso8601, tolerance: 2 * time.Hour,
				},
			}},
			id:        header("x-zendesk-webhook-invocation-id"),
			headers:   []string{"x-zendesk-*"},
			sendsOnce: true,
		},
	}
}
