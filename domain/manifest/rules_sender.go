package manifest

import (
	"net/http"
	"slices"

	"github.com/hookwell/hookwell/domain/sender"
)

func verificationRule() rule {
	return rule{key: "verification", about: "How the sender signs its requests.", kind: kindObject, fields: []rule{
		required(choice("type", "A sender's preset, or an algorithm.", nil,
			slices.Concat(sender.Algorithms(), sender.Presets())...)),
		nameOfSecret("secretName", "The name of a stored secret. Where you choose the secret, minting can make it."),
		headerName("header", "The header that holds the signature or token."),
		pointer("field", "Where in a JSON body the signature is, for a sender that uses no header."),
		choice("encoding", "How the signature is written.", "hex", sender.Encodings()...),
		prefix("prefix", `The text before each signature, such as "sha256=".`),
		signedPayloadRule(),
		choice("keyEncoding", "How the secret's text becomes the key.", nil, sender.KeyEncodings()...),
		text("jwksUrl", "For a JWT: the JWKS that has its keys, on a host that the package is allowed.", 1024,
			`https?://[!-z~]+`, "an http or https URL"),
		line("issuer", "For a JWT: its iss."),
		line("audience", "For a JWT: its aud."),
		{key: "claims", about: "For a JWT: other claims, and their values.", kind: kindObject, max: 16,
			values: new(line("", ""))},
		nameOfSecret("verifyTokenSecretName", "For meta and websub: the secret that hub.verify_token must equal."),
	}}
}

func replayRule() rule {
	return rule{key: "replay", about: "How old and repeated requests are recognised.", kind: kindObject, fields: []rule{
		headerName("timestampHeader", "The header that holds the time of sending."),
		pointer("timestampField", "Where in a JSON body the time of sending is."),
		choice("timestampFormat", "How the time is written.", nil, sender.TimestampFormats()...),
		prefix("timestampPrefix", `The text before a time that is one item of a list, such as "ts=".`),
		integer("toleranceSeconds", "How far the time may be from the server's, either way.", 300, 1, 86400),
		headerName("deliveryIdHeader", "The header that holds the sender's id for the delivery."),
		pointer("deliveryIdField", "Where in a JSON body the sender's id for the delivery is."),
		{key: "ignoreDeliveryId", about: "Do not use the preset's delivery id.", kind: kindBoolean, fallback: false},
	}}
}

func challengeRule() rule {
	spot := func(about string, fallback any) rule { return choice("in", about, fallback, sender.Spots()...) }
	conditions := func(key, about string) rule {
		return rule{key: key, about: about, kind: kindObject, max: 16, values: &rule{kind: kindCondition}}
	}
	return rule{key: "challenge", about: "The request with which the sender checks the URL.", kind: kindObject,
		fields: []rule{
			required(choice("type", "There is one type.", nil, sender.SubscriptionChallenge)),
			required(choice("method", "The request's method.", nil, sender.ChallengeMethods()...)),
			{key: "challenge", about: "Where the value to answer is. A bare probe has none.", kind: kindObject,
				fields: []rule{
					required(spot("The part of the request.", nil)),
					required(line("key", `Its name there. In json, one that starts with "/" is a JSON Pointer.`)),
				}},
			{key: "when", about: "What tells the challenge from a delivery.", kind: kindObject, fields: []rule{
				conditions("query", "Fields of the query."), conditions("json", "Members of a JSON body."),
				conditions("form", "Fields of a form."), conditions("header", "Headers."),
			}},
			{key: "verified", about: "The request must pass the webhook's verification.", kind: kindBoolean,
				fallback: false},
			{key: "prove", about: "How a secret takes part.", kind: kindObject, fields: []rule{
				required(choice("kind", "A token to compare, an HMAC to answer with, or one to check.", nil,
					sender.ProofKinds()...)),
				nameOfSecret("secretName", "The name of a stored secret; never its value."),
				spot("For verify-token: the part of the request that has the token.", "query"),
				line("key", "For verify-token: the token's name there."),
				choice("algorithm", "The HMAC.", "hmac-sha256", sender.HMACs()...),
				choice("encoding", "How the HMAC is written.", "hex", sender.Encodings()...),
				prefix("prefix", "The text before the HMAC."),
				headerName("signatureHeader", "For request-hmac: the header that holds the signature."),
				headerName("timestampHeader", "For request-hmac: the header that holds the time, in Unix seconds."),
				signedPayloadRule(),
			}},
			{key: "respond", about: "The answer.", kind: kindObject, fields: []rule{
				choice("as", "Its form. The default is text, or empty for a bare probe.", nil, sender.ResponseForms()...),
				line("key", "The member or header that holds the value."),
				line("echoKey", "For json-hmac: a second member, which repeats the challenge."),
				{key: "body", about: "A fixed body, where there is no value to answer.", kind: kindString, max: 1024},
				successStatus("status", "Its status. The default is 200."),
			}},
		}}
}

func signedPayloadRule() rule {
	return rule{
		key: "signedPayload", kind: kindString, max: 1024, fallback: "body",
		about: `What is signed: "body", "timestamp.body", or a template such as "v0:{timestamp}:{body}".`,
	}
}

func methodsRule() rule {
	method := choice("", "", nil, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodGet)
	return rule{
		key: "methods", about: "The methods of deliveries. The default is POST alone.",
		kind: kindArray, min: 1, max: len(method.choices), item: &method,
	}
}

func corsRule() rule {
	origin := text("", "", maxText, `(\*|[a-z][a-z0-9+.-]*://[A-Za-z0-9.:\[\]_-]+/?)`,
		`an origin with no path, such as "https://example.com", or "*"`)
	return rule{key: "cors", about: "Lets web pages call the webhook.", kind: kindObject, fields: []rule{
		required(rule{key: "origins", about: "The pages' origins.", kind: kindArray, min: 1, max: 64, item: &origin}),
	}}
}
