package sender

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// Verification is a webhook's "verification" in the manifest. It is stored in events, so its JSON never changes
// meaning. A preset is stored by name.
type Verification struct {
	Type       string `json:"type"` // one of Algorithms or Presets
	SecretName string `json:"secretName,omitzero"`

	// These spell out a scheme, and do not go with a preset.
	Header        string `json:"header,omitzero"`
	Field         string `json:"field,omitzero"`
	Encoding      string `json:"encoding,omitzero"`
	Prefix        string `json:"prefix,omitzero"`
	SignedPayload string `json:"signedPayload,omitzero"`
	KeyEncoding   string `json:"keyEncoding,omitzero"`

	// These are for a JWT.
	JWKSURL  string            `json:"jwksUrl,omitzero"`
	Issuer   string            `json:"issuer,omitzero"`
	Audience string            `json:"audience,omitzero"`
	Claims   map[string]string `json:"claims,omitzero"`

	// VerifyTokenSecretName names the secret that a GET handshake's hub.verify_token must equal.
	VerifyTokenSecretName string `json:"verifyTokenSecretName,omitzero"`
}

// Verifies reports whether a request needs more than the URL. v may be nil, here and in the next two methods.
func (v *Verification) Verifies() bool {
	if v == nil {
		return false
	}
	row, isPreset := presets()[v.Type]
	return len(row.schemes) > 0 || !isPreset && v.Type != urlSecret
}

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
	Challenge    *Challenge
	Methods      []string
	Headers      []string
	AckStatus    int
}

const (
	defaultToleranceSeconds = 300
	payloadBody             = "body"
	payloadTimestampBody    = "timestamp.body"
	payloadV0TimestampBody  = "v0.timestamp.body"
)

// Algorithms lists the verification types with which a manifest spells out a scheme.
func Algorithms() []string {
	return []string{hmacSHA256, hmacSHA1, hmacSHA512, ed25519Signature, ecdsaP256, token, basic, jsonWebToken,
		urlSecret}
}

// Presets lists the verification types that name a sender, in alphabetical order.
func Presets() []string { return slices.Sorted(maps.Keys(presets())) }

// Encodings lists the values of verification.encoding.
func Encodings() []string { return []string{hexText, base64Text} }

// KeyEncodings lists the values of verification.keyEncoding.
func KeyEncodings() []string { return []string{plainText, hexText, base64Text} }

// TimestampFormats lists the values of replay.timestampFormat.
func TimestampFormats() []string { return []string{unixSeconds, unixMillis, iso8601, stripeSignature} }

// spellsOutSignature reports whether the type is an algorithm that signs a part of the request.
func (v Verification) spellsOutSignature() bool {
	return slices.Contains(Algorithms(), v.Type) && !isCredential(v.Type) && v.Type != urlSecret
}

// FillDefaults writes the defaults into the Verification and Replay that d points to.
func (d Declaration) FillDefaults() {
	if v := d.Verification; v != nil && v.spellsOutSignature() {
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

// row returns the declaration's preset, or one made for the scheme that it spells out. The caller may change its
// schemes.
func (d Declaration) row() preset {
	v, _ := d.parts()
	row, isPreset := presets()[v.Type]
	switch {
	case isPreset:
		row.schemes = slices.Clone(row.schemes)
	case !d.Verification.Verifies():
		return preset{secretFrom: fromNobody}
	default:
		row.schemes = []scheme{d.scheme()}
		takesAnyText := !isPublicKey(v.Type) && v.Type != jsonWebToken && cmp.Or(v.KeyEncoding, plainText) == plainText
		if takesAnyText {
			row.secretFrom = fromOwner
		}
	}
	if row.isJWT() {
		if row.schemes[0].jwt = row.schemes[0].jwt.with(v); row.schemes[0].jwt.keySetURL != "" {
			row.secretFrom = fromNobody
		}
	}
	return row
}

// scheme builds the scheme that a checked declaration spells out.
func (d Declaration) scheme() scheme {
	v, replay := d.parts()
	switch v.Type {
	case token:
		return scheme{algorithm: token, signature: header(v.Header), prefix: v.Prefix}
	case basic:
		return scheme{algorithm: basic, signature: header("authorization"), prefix: "Basic "}
	case jsonWebToken:
		s := scheme{algorithm: jsonWebToken, signature: header(cmp.Or(v.Header, "authorization")), prefix: v.Prefix}
		if s.jwt = (&jwtRules{}); s.prefix == "" && s.signature[0].name == "authorization" {
			s.prefix = bearer
		}
		return s
	}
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
	case payloadV0TimestampBody:
		return "v0:{timestamp}:{body}"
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
