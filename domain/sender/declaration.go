package sender

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Verification is a webhook's "verification" in the manifest. It is stored in events, so its JSON never changes
// meaning. A preset is stored by name.
type Verification struct {
	Type       string `json:"type"` // one of Algorithms or Presets
	SecretName string `json:"secretName"`

	// These spell out a scheme, and do not go with a preset.
	Header        string `json:"header,omitzero"`
	Field         string `json:"field,omitzero"`
	Encoding      string `json:"encoding,omitzero"`
	Prefix        string `json:"prefix,omitzero"`
	SignedPayload string `json:"signedPayload,omitzero"`
	KeyEncoding   string `json:"keyEncoding,omitzero"`

	// VerifyTokenSecretName names the secret that a GET handshake's hub.verify_token must equal.
	VerifyTokenSecretName string `json:"verifyTokenSecretName,omitzero"`
}

// Verifies reports whether a request needs more than the URL. v may be nil, here and in the next two methods.
func (v *Verification) Verifies() bool { return v != nil }

// Retries reports whether the sender sends a request again after a 429 or a 503, as any without a preset is taken to.
func (v *Verification) Retries() bool { return v == nil || !presets()[v.Type].sendsOnce }

// LargestBody is the body limit that the sender needs, or 0 if the usual one will do.
func (v *Verification) LargestBody() int {
	if v == nil {
		return 0
	}
	return presets()[v.Type].largestBody
}

// Replay is a webhook's "replay" in the manifest. It is stored in events like Verification.
type Replay struct {
	TimestampHeader  string `json:"timestampHeader,omitzero"`
	TimestampField   string `json:"timestampField,omitzero"`
	TimestampFormat  string `json:"timestampFormat,omitzero"`
	TimestampPrefix  string `json:"timestampPrefix,omitzero"`
	ToleranceSeconds int    `json:"toleranceSeconds,omitzero"`
	DeliveryIDHeader string `json:"deliveryIdHeader,omitzero"`
	DeliveryIDField  string `json:"deliveryIdField,omitzero"`
	IgnoreDeliveryID bool   `json:"ignoreDeliveryId,omitzero"`
}

// Declaration is all that a webhook's manifest entry says about its sender. Every part is optional.
type Declaration struct {
	Verification *Verification
	Replay       *Replay
	Headers      []string
	AckStatus    int
}

const (
	defaultToleranceSeconds = 300
	payloadBody             = "body"
	payloadTimestampBody    = "timestamp.body"
)

// Algorithms lists the verification types with which a manifest spells out a scheme.
func Algorithms() []string {
	return []string{hmacSHA256, hmacSHA1, hmacSHA512, ed25519Signature, ecdsaP256, token}
}

// Presets lists the verification types that name a sender, in alphabetical order.
func Presets() []string { return slices.Sorted(maps.Keys(presets())) }

// Encodings lists the values of verification.encoding.
func Encodings() []string { return []string{hexText, base64Text} }

// KeyEncodings lists the values of verification.keyEncoding.
func KeyEncodings() []string { return []string{plainText, hexText, base64Text} }

// TimestampFormats lists the values of replay.timestampFormat.
func TimestampFormats() []string { return []string{unixSeconds, unixMillis, iso8601, stripeSignature} }

// FillDefaults writes the defaults into the Verification and Replay that d points to.
func (d Declaration) FillDefaults() {
	if v := d.Verification; v != nil && v.Type != token && slices.Contains(Algorithms(), v.Type) {
		v.Encoding = cmp.Or(v.Encoding, hexText)
		v.SignedPayload = cmp.Or(v.SignedPayload, payloadBody)
	}
	if r := d.Replay; r != nil && r.hasTimestamp() {
		r.ToleranceSeconds = cmp.Or(r.ToleranceSeconds, defaultToleranceSeconds)
	}
}

func (d Declaration) parts() (v Verification, r Replay) {
	if d.Verification != nil {
		v = *d.Verification
	}
	if d.Replay != nil {
		r = *d.Replay
	}
	return v, r
}

// scheme builds the scheme that a checked declaration spells out.
func (d Declaration) scheme() scheme {
	v, replay := d.parts()
	s := scheme{
		algorithm: v.Type,
		signature: headerOrField(v.Header, v.Field),
		prefix:    v.Prefix,
		encoding:  cmp.Or(v.Encoding, hexText),
		key:       keyFormat{encoding: v.KeyEncoding},
		timestamp: replay.timestamp(),
		signedID:  replay.id(),
	}
	s.payload, _ = parseTemplate(v.template())
	if s.prefix == "" && replay.TimestampFormat == stripeSignature && strings.EqualFold(v.Header, replay.TimestampHeader) {
		s.prefix = "v1="
	}
	return s
}

func (v Verification) template() string {
	switch v.SignedPayload {
	case "", payloadBody:
		return "{body}"
	case payloadTimestampBody:
		return "{timestamp}.{body}"
	}
	return v.SignedPayload
}

func (r Replay) hasTimestamp() bool { return r.TimestampHeader != "" || r.TimestampField != "" }

func (r Replay) id() source { return headerOrField(r.DeliveryIDHeader, r.DeliveryIDField) }

func (r Replay) timestamp() timestamp {
	t := timestamp{
		source:    headerOrField(r.TimestampHeader, r.TimestampField),
		format:    r.TimestampFormat,
		prefix:    r.TimestampPrefix,
		tolerance: time.Duration(cmp.Or(r.ToleranceSeconds, defaultToleranceSeconds)) * time.Second,
	}
	if t.format == stripeSignature {
		t.format, t.prefix = unixSeconds, "t="
	}
	return t
}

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
	row, isPreset := presets()[v.Type]
	switch {
	case isPreset:
		const message = "does not go with the type %q, which fixes how requests are signed; leave it out"
		p.when(v.Header != "", "verification.header", message, v.Type)
		p.when(v.Prefix != "", "verification.prefix", message, v.Type)
		p.refuseSignatureFields(v, message)
	case slices.Contains(Algorithms(), v.Type):
		p.checkScheme(v, replay)
	case d.Verification != nil:
		return []Problem{{"verification.type", "is not a type that this version of Hookwell knows"}}
	}
	p.when(v.VerifyTokenSecretName != "" && !row.answersGET, "verification.verifyTokenSecretName",
		`is only for the types "meta" and "websub"`)
	p.checkReplay(replay, slices.ContainsFunc(row.schemes, func(s scheme) bool { return s.timestamp.source != nil }))

	if v.Type == token {
		row.schemes = []scheme{d.scheme()}
	}
	const message = "names a header that holds a credential, which never reaches an export"
	secret := row.secretHeaders()
	p.when(slices.Contains(secret, strings.ToLower(replay.DeliveryIDHeader)), "replay.deliveryIdHeader", message)
	for i, name := range d.Headers {
		p.when(slices.Contains(secret, strings.ToLower(name)), fmt.Sprintf("headers[%d]", i), message)
	}
	return p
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
