package sender

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/hookwell/hookwell/domain/content"
)

// Challenge describes a request with which a sender checks a URL, and its answer. It is a webhook's "challenge" in the
// manifest, and is stored in events like Verification. The presets' handshakes are written the same way.
type Challenge struct {
	Type      string   `json:"type"`
	Method    string   `json:"method"`
	Challenge *Spot    `json:"challenge,omitzero"` // nil for a bare probe or a ping
	When      *When    `json:"when,omitzero"`
	Verified  bool     `json:"verified,omitzero"` // the request must pass the webhook's own verification
	Prove     *Proof   `json:"prove,omitzero"`
	Respond   Response `json:"respond,omitzero"`
}

// Spot is where a value is in a request. A JSON key is a member of the body's object, or else a JSON Pointer.
type Spot struct {
	In  string `json:"in"`
	Key string `json:"key"`
}

// When tells a challenge from a delivery. Every condition must hold.
type When struct {
	Query  Conditions `json:"query,omitzero"`
	JSON   Conditions `json:"json,omitzero"`
	Form   Conditions `json:"form,omitzero"`
	Header Conditions `json:"header,omitzero"`
}

// Conditions maps a key to a string that its value must be, a []any of such strings, or a bool that says whether it
// must be there.
type Conditions map[string]any

// Proof is what a challenge must show, or be shown, of a secret.
type Proof struct {
	Kind       string `json:"kind"`
	SecretName string `json:"secretName,omitzero"`

	// For verify-token.
	In  string `json:"in,omitzero"`
	Key string `json:"key,omitzero"`

	// For hmac and request-hmac.
	Algorithm string `json:"algorithm,omitzero"`
	Encoding  string `json:"encoding,omitzero"`
	Prefix    string `json:"prefix,omitzero"`

	// For request-hmac.
	SignatureHeader string `json:"signatureHeader,omitzero"`
	TimestampHeader string `json:"timestampHeader,omitzero"`
	SignedPayload   string `json:"signedPayload,omitzero"`
}

// Response is the form of a challenge's answer.
type Response struct {
	As      string `json:"as,omitzero"`
	Key     string `json:"key,omitzero"`
	EchoKey string `json:"echoKey,omitzero"` // for json-hmac: a second member, which repeats the challenge
	Body    string `json:"body,omitzero"`    // where there is no challenge to repeat
	Status  int    `json:"status,omitzero"`
}

// SubscriptionChallenge is the one value of challenge.type.
const SubscriptionChallenge = "subscription-challenge"

const (
	proveNothing     = "none"
	proveVerifyToken = "verify-token"
	proveHMAC        = "hmac"
	proveRequestHMAC = "request-hmac"

	asText     = "text"
	asJSON     = "json"
	asJSONHMAC = "json-hmac"
	asHeader   = "header"
	asEmpty    = "empty"
)

// ChallengeMethods lists the values of challenge.method.
func ChallengeMethods() []string {
	return []string{http.MethodGet, http.MethodPost, http.MethodHead, http.MethodOptions}
}

// Spots lists the values of a Spot's In.
func Spots() []string {
	return []string{string(inQuery), string(inJSON), string(inForm), string(inHeader)}
}

// ProofKinds lists the values of challenge.prove.kind.
func ProofKinds() []string {
	return []string{proveNothing, proveVerifyToken, proveHMAC, proveRequestHMAC}
}

// HMACs lists the values of challenge.prove.algorithm.
func HMACs() []string { return []string{hmacSHA256, hmacSHA1, hmacSHA512} }

// ResponseForms lists the values of challenge.respond.as.
func ResponseForms() []string { return []string{asText, asJSON, asJSONHMAC, asHeader, asEmpty} }

func (s Spot) source() source {
	switch in := where(s.In); {
	case in == inHeader:
		return header(s.Key)
	case in == inJSON && strings.HasPrefix(s.Key, "/"):
		return field(s.Key)
	case in == inJSON:
		return field("/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(s.Key))
	}
	return source{{in: where(s.In), name: s.Key}}
}

func (w *When) byPlace() map[where]Conditions {
	if w == nil {
		return nil
	}
	return map[where]Conditions{inQuery: w.Query, inJSON: w.JSON, inForm: w.Form, inHeader: w.Header}
}

func (w *When) count() int {
	if w == nil {
		return 0
	}
	return len(w.Query) + len(w.JSON) + len(w.Form) + len(w.Header)
}

// proof returns the proof with its defaults.
func (c *Challenge) proof() Proof {
	p := Proof{Kind: proveNothing}
	if c.Prove != nil {
		p = *c.Prove
	}
	p.In, p.Algorithm, p.Encoding = cmp.Or(p.In, string(inQuery)), cmp.Or(p.Algorithm, hmacSHA256),
		cmp.Or(p.Encoding, hexText)
	return p
}

// response returns the response with its defaults.
func (c *Challenge) response() Response {
	r := c.Respond
	if r.As == "" && c.Challenge == nil && r.Body == "" {
		r.As = asEmpty
	}
	r.As, r.Status = cmp.Or(r.As, asText), cmp.Or(r.Status, http.StatusOK)
	return r
}

// signature is the declaration of the scheme that a request-hmac spells out.
func (p Proof) signature() Declaration {
	d := Declaration{Verification: &Verification{
		Type: p.Algorithm, SecretName: p.SecretName, Header: p.SignatureHeader, Encoding: p.Encoding, Prefix: p.Prefix,
		SignedPayload: p.SignedPayload,
	}}
	if p.TimestampHeader != "" {
		d.Replay = &Replay{TimestampHeader: p.TimestampHeader, TimestampFormat: unixSeconds}
	}
	return d
}

func (p *problems) checkChallenge(c *Challenge, verifies bool) {
	proof, readsBody := c.proof(), false
	isInBody := func(in where) bool { return in == inJSON || in == inForm }
	for in, set := range c.When.byPlace() {
		readsBody = readsBody || isInBody(in) && len(set) > 0
	}
	readsBody = readsBody || isInBody(where(proof.In)) || c.Challenge != nil && isInBody(where(c.Challenge.In))
	isBodiless := c.Method != http.MethodPost && slices.Contains(ChallengeMethods(), c.Method)
	p.when(readsBody && isBodiless, "challenge.method", "must be POST, since the challenge reads the body")
	p.when(c.Method == http.MethodPost && c.When.count() == 0, "challenge.when",
		"is required with POST, to tell the challenge from a delivery")
	p.when(c.Verified && !verifies, "challenge.verified", `needs a "verification" that checks requests`)
	if c.Prove != nil {
		p.checkProof(c.Prove, proof)
	}
	p.checkResponse(c, proof.Kind == proveHMAC)
}

// checkProof takes a proof as it was written, and with its defaults.
func (p *problems) checkProof(written *Proof, proof Proof) {
	kind := proof.Kind
	if !slices.Contains(ProofKinds(), kind) {
		p.when(true, "challenge.prove.kind", "is not a kind that this version of Hookwell knows")
		return
	}
	isToken, isRequest := kind == proveVerifyToken, kind == proveRequestHMAC
	for _, f := range []struct {
		key, value       string
		allowed, require bool
	}{
		{"secretName", written.SecretName, kind != proveNothing, true},
		{"in", written.In, isToken, false},
		{"key", written.Key, isToken, true},
		{"algorithm", written.Algorithm, kind == proveHMAC || isRequest, false},
		{"encoding", written.Encoding, kind == proveHMAC || isRequest, false},
		{"prefix", written.Prefix, kind == proveHMAC || isRequest, false},
		{"signatureHeader", written.SignatureHeader, isRequest, true},
		{"timestampHeader", written.TimestampHeader, isRequest, false},
		{"signedPayload", written.SignedPayload, isRequest, false},
	} {
		p.when(f.value != "" && !f.allowed, "challenge.prove."+f.key, "does not go with the kind %q; leave it out",
			kind)
		p.when(f.value == "" && f.allowed && f.require, "challenge.prove."+f.key, "is required for the kind %q", kind)
	}
	if isRequest {
		const path = "challenge.prove.signedPayload"
		payload, err := parseTemplate(proof.signature().Verification.template())
		p.when(err != nil, path, "%v", err)
		p.when(!payload.has(partBody) || payload.has(partID), path,
			`must be "body", "timestamp.body", "v0.timestamp.body" or a template with {body} and no {id}`)
		p.when(payload.has(partTimestamp) && proof.TimestampHeader == "", path,
			"signs a timestamp, so it needs timestampHeader")
	}
}

func (p *problems) checkResponse(c *Challenge, provesHMAC bool) {
	r, hasChallenge := c.response(), c.Challenge != nil
	canBeFixed := r.As == asText || r.As == asJSON
	isFixed := canBeFixed && (r.Body != "" || r.Status == http.StatusNoContent)
	needsKey := r.As == asHeader || r.As == asJSONHMAC || r.As == asJSON && !isFixed
	p.when(provesHMAC != (r.As == asJSONHMAC), "challenge.respond.as",
		`must be "json-hmac" when prove.kind is "hmac", and only then`)
	p.when(!hasChallenge && r.As != asEmpty && !isFixed, "challenge.challenge",
		`is required, to say where the value to repeat is; for a bare probe, respond as "empty"`)
	p.when(needsKey && r.Key == "", "challenge.respond.key", "is required to respond as %q", r.As)
	p.when(!needsKey && r.Key != "", "challenge.respond.key", "does not go with this response; leave it out")
	p.when(r.As == asHeader && r.Key != "" && (!isHeaderName(r.Key) || ReservedHeader(strings.ToLower(r.Key))),
		"challenge.respond.key", "is not a header that an answer may set")
	p.when(r.EchoKey != "" && (r.As != asJSONHMAC || r.EchoKey == r.Key), "challenge.respond.echoKey",
		`is only for "json-hmac", and must differ from key`)
	p.when(r.Body != "" && (hasChallenge || !canBeFixed), "challenge.respond.body",
		`is only for "text" and "json", where there is no challenge to repeat`)
	p.when(r.Body != "" && r.As == asJSON && !content.IsJSON([]byte(r.Body)), "challenge.respond.body", "is not JSON")
	hasBody := r.Body != "" || hasChallenge && r.As != asHeader && r.As != asEmpty
	p.when(hasBody && r.Status == http.StatusNoContent, "challenge.respond.status", "cannot be 204, which has no body")
}
