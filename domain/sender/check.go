package sender

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Problem is a fault in a Declaration.
type Problem struct {
	Path    string // from the webhook, such as "verification.header"
	Message string // a phrase that follows the path
}

type problems []Problem

// when records a problem if there is one.
func (p *problems) when(faulty bool, path, format string, args ...any) {
	if faulty {
		*p = append(*p, Problem{path, fmt.Sprintf(format, args...)})
	}
}

// Check lists the fields that do not go together. The form of each single value is the manifest's to check.
func (d Declaration) Check() []Problem {
	var p problems
	v, replay := d.parts()
	_, isPreset := presets()[v.Type]
	switch {
	case isPreset, v.Type == basic, v.Type == urlSecret:
		const message = "does not go with the type %q, which fixes how requests are verified; leave it out"
		p.when(v.Header != "", "verification.header", message, v.Type)
		p.when(v.Prefix != "", "verification.prefix", message, v.Type)
		p.refuseSignatureFields(v, message)
	case v.Type == jsonWebToken:
		p.refuseSignatureFields(v, "does not go with the type %q, whose token says how it is signed; leave it out")
	case slices.Contains(Algorithms(), v.Type):
		p.checkScheme(v, replay)
	case d.Verification != nil:
		return []Problem{{"verification.type", "is not a type that this version of Hookwell knows"}}
	}
	row := d.row()
	p.checkJWT(v, row)
	p.when(v.SecretName == "" && row.secretFrom == fromSender, "verification.secretName",
		"is required for the type %q: name the secret that will hold the sender's key", v.Type)
	p.when(v.SecretName != "" && row.secretFrom == fromNobody, "verification.secretName",
		"does not go with a verification that uses no secret; leave it out")
	p.when(v.VerifyTokenSecretName != "" && !row.takesVerifyToken(), "verification.verifyTokenSecretName",
		`is only for the types "meta" and "websub"`)
	hasTimestamp := slices.ContainsFunc(row.schemes, func(s scheme) bool { return s.timestamp.source != nil })
	p.checkReplay(replay, isPreset && hasTimestamp)
	if d.Challenge != nil {
		p.checkChallenge(d.Challenge, d.Verification.Verifies())
		isBare := d.Challenge.When.count() == 0 && d.Challenge.Method != http.MethodPost
		p.when(isBare && slices.Contains(d.Methods, d.Challenge.Method), "challenge.when",
			"is required, since deliveries come by %s too", d.Challenge.Method)
	}

	const message = "names a header that holds a credential, which never reaches an export"
	secret := row.secretHeaders()
	p.when(slices.Contains(secret, strings.ToLower(replay.DeliveryIDHeader)), "replay.deliveryIdHeader", message)
	for i, name := range d.Headers {
		p.when(slices.Contains(secret, strings.ToLower(name)), fmt.Sprintf("headers[%d]", i), message)
	}
	return p
}

func (p *problems) checkJWT(v Verification, row preset) {
	if !row.isJWT() {
		const message = `is only for a JWT, as with the type "jwt"`
		p.when(v.JWKSURL != "", "verification.jwksUrl", message)
		p.when(v.Issuer != "", "verification.issuer", message)
		p.when(v.Audience != "", "verification.audience", message)
		p.when(len(v.Claims) > 0, "verification.claims", message)
		return
	}
	rules := row.schemes[0].jwt
	p.when(v.Type == jsonWebToken && v.SecretName == "" && v.JWKSURL == "", "verification.secretName",
		`or verification.jwksUrl is required for the type "jwt", to say where its key is`)
	p.when(v.JWKSURL != "" && !isSafeForKeys(v.JWKSURL), "verification.jwksUrl",
		"must be an https URL with no user or password; http is only for a host on your own network")
	if rules.keySetURL != "" {
		const message = "is required with a JWKS, whose keys sign tokens for others too"
		p.when(rules.issuers == nil, "verification.issuer", message)
		p.when(rules.audience == "" && !rules.audienceIsURL, "verification.audience", message)
	}
	p.when(rules.needsClaim != "" && v.Claims[rules.needsClaim] == "", "verification.claims",
		"must give %q, since this issuer signs tokens for any of its customers", rules.needsClaim)
}

// isSafeForKeys reports whether nobody on the way could swap the keys that a URL serves.
func isSafeForKeys(rawURL string) bool {
	u, err := url.Parse(rawURL)
	if err != nil || u.User != nil || u.Hostname() == "" {
		return false
	}
	isNear := !strings.Contains(u.Hostname(), ".")
	if address, err := netip.ParseAddr(u.Hostname()); err == nil {
		isNear = address.IsLoopback() || address.IsPrivate()
	}
	return u.Scheme == "https" || u.Scheme == "http" && isNear
}

func (p *problems) refuseSignatureFields(v Verification, message string) {
	p.when(v.Field != "", "verification.field", message, v.Type)
	p.when(v.Encoding != "", "verification.encoding", message, v.Type)
	p.when(v.SignedPayload != "", "verification.signedPayload", message, v.Type)
	p.when(v.KeyEncoding != "", "verification.keyEncoding", message, v.Type)
}

func (p *problems) checkScheme(v Verification, replay Replay) {
	p.when(v.Header == "" && v.Field == "", "verification.header",
		"is required for the type %q: name the header that holds the signature or token", v.Type)
	if v.Type == token {
		p.refuseSignatureFields(v, "does not go with the type %q, which compares a header with the secret; leave it out")
		return
	}
	p.when(v.Header != "" && v.Field != "", "verification.field", "does not go with verification.header; keep one")
	p.when(isPublicKey(v.Type) && v.KeyEncoding == plainText, "verification.keyEncoding",
		`must be "hex" or "base64" for a public key`)

	const path = "verification.signedPayload"
	payload, err := parseTemplate(v.template())
	if err != nil {
		p.when(true, path, "%v", err)
		return
	}
	p.when(!payload.has(partBody) && !payload.has(partField), path,
		`must be "body", "timestamp.body" or a template with {body} or {field:/pointer} in it`)
	p.when(payload.has(partBody) && v.Field != "" && v.Header == "", path,
		"must be a template without {body}, since the signature is itself in the body")
	p.when(payload.has(partTimestamp) && !replay.hasTimestamp(), path,
		"signs a timestamp, so it needs replay.timestampHeader (or replay.timestampField)")
	p.when(payload.has(partID) && replay.id() == nil, path,
		"signs {id}, so it needs replay.deliveryIdHeader (or replay.deliveryIdField)")
}

func (p *problems) checkReplay(r Replay, presetHasTimestamp bool) {
	p.when(r.TimestampHeader != "" && r.TimestampField != "", "replay.timestampField",
		"does not go with replay.timestampHeader; keep one")
	p.when(r.hasTimestamp() && r.TimestampFormat == "", "replay.timestampFormat",
		"is required with a timestamp: one of %s", strings.Join(TimestampFormats(), ", "))
	describesTimestamp := r.TimestampFormat != "" || r.TimestampPrefix != ""
	p.when(!r.hasTimestamp() && describesTimestamp, "replay.timestampHeader",
		"is required with replay.timestampFormat or replay.timestampPrefix")
	p.when(r.TimestampFormat == stripeSignature && r.TimestampPrefix != "", "replay.timestampPrefix",
		"does not go with the format %q, which reads t=", stripeSignature)
	p.when(r.ToleranceSeconds != 0 && !r.hasTimestamp() && !describesTimestamp && !presetHasTimestamp,
		"replay.toleranceSeconds", "has no timestamp to check; add replay.timestampHeader and replay.timestampFormat")
	p.when(r.DeliveryIDHeader != "" && r.DeliveryIDField != "", "replay.deliveryIdField",
		"does not go with replay.deliveryIdHeader; keep one")
	p.when(r.IgnoreDeliveryID && r.id() != nil, "replay.ignoreDeliveryId",
		"does not go with a declared delivery id; keep one")
}
