package sender

import "net/http"

// cloudPresets are open standards and the clouds' event services.
func cloudPresets() map[string]preset {
	eventGrid := cloudEvents()
	eventGrid.headers, eventGrid.largestBody = append(eventGrid.headers, "aeg-*"), 2<<20
	eventGrid.challenges = append(eventGrid.challenges, Challenge{
		Method: http.MethodPost, When: &When{Header: Conditions{"aeg-event-type": "SubscriptionValidation"}},
		Challenge: &Spot{"json", "/0/data/validationCode"}, Respond: Response{As: asJSON, Key: "validationResponse"},
	})

	return map[string]preset{
		"cloudevents": cloudEvents(),
		"event-grid":  eventGrid,
		"google-pubsub": {
			schemes: []scheme{{
				algorithm: jsonWebToken, signature: header("authorization"), prefix: bearer,
				jwt: &jwtRules{
					keySetURL: "https://www.googleapis.com/oauth2/v3/certs", audienceIsURL: true,
					issuers: []string{"https://accounts.google.com", "accounts.google.com"},
					claims:  map[string]string{"email_verified": "true"}, needsClaim: "email",
				},
			}},
			// A message may have 10 MB, which is sent in base64. Its id is unique only in its topic.
			id:      append(field("/message/messageId"), header("x-goog-pubsub-message-id")...),
			idScope: append(field("/subscription"), header("x-goog-pubsub-subscription-name")...),
			headers: []string{"x-goog-pubsub-*"}, largestBody: 14 << 20,
		},
		"microsoft-graph": {
			schemes:    []scheme{{algorithm: token, signature: field("/value/0/clientState"), batch: field("/value")}},
			secretFrom: fromOwner,
			challenges: []Challenge{{
				Method: http.MethodPost, When: &When{Query: Conditions{"validationToken": true}},
				Challenge: &Spot{"query", "validationToken"},
			}},
		},
		"standard-webhooks": standardWebhooks("webhook", "svix"),
		"svix":              standardWebhooks("svix", "webhook"),
		"websub": {
			schemes: []scheme{
				overBody(hmacSHA256, "sha256=", hexText, "x-hub-signature"),
				overBody(hmacSHA1, "sha1=", hexText, "x-hub-signature"),
				overBody(hmacSHA384, "sha384=", hexText, "x-hub-signature"),
				overBody(hmacSHA512, "sha512=", hexText, "x-hub-signature"),
			},
			challenges: hubChallenges(),
			headers:    []string{"link"},
			secretFrom: fromOwner,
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
		timestamp: timestamp{source: either("-timestamp"), format: unixSeconds, tolerance: usual},
	}
	// A public key must never pass for an HMAC key. It cannot: its prefix is required here, and is not base64 above.
	public := shared
	public.algorithm, public.prefix = ed25519Signature, "v1a,"
	public.key = keyFormat{encoding: base64Text, prefix: publicKeyPrefix}
	return preset{schemes: []scheme{shared, public}, id: shared.signedID}
}

// cloudEvents is the row for the CloudEvents webhook specification. An event's id is unique only for its source.
func cloudEvents() preset {
	return preset{
		schemes: []scheme{
			{algorithm: token, signature: header("authorization"), prefix: bearer},
			{algorithm: token, signature: queryField("access_token")},
		},
		id:      append(header("ce-id"), field("/id")...),
		idScope: append(header("ce-source"), field("/source")...),
		headers: []string{"ce-*"}, secretFrom: fromOwner,
		challenges: []Challenge{{
			Method: http.MethodOptions, When: &When{Header: Conditions{"webhook-request-origin": true}},
			Challenge: &Spot{"header", "webhook-request-origin"},
			Respond:   Response{As: asHeader, Key: "webhook-allowed-origin"},
		}},
		handshakeHeaders: map[string]string{"webhook-allowed-rate": "*", "allow": http.MethodPost},
	}
}

// hubChallenges are those of WebSub hubs, and of Meta, which follows them.
func hubChallenges() []Challenge {
	return []Challenge{{
		Method: http.MethodGet, When: &When{Query: Conditions{"hub.mode": []any{"subscribe", "unsubscribe"}}},
		Challenge: &Spot{"query", "hub.challenge"},
		Prove:     &Proof{Kind: proveVerifyToken, Key: "hub.verify_token", SecretName: optionalVerifyToken},
	}, {
		Method: http.MethodGet, When: &When{Query: Conditions{"hub.mode": "denied"}},
	}}
}
