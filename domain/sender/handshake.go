package sender

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// maxChallengeBytes is the longest challenge that is answered.
const maxChallengeBytes = 4096

const (
	textType = "text/plain; charset=utf-8"
	jsonType = "application/json"
)

// Answer is the reply to a handshake. Its body can be the caller's own text, so it must go out with
// "X-Content-Type-Options: nosniff".
type Answer struct {
	Status int
	Header map[string]string
	Body   []byte
	// Signed says that the request was verified.
	Signed bool
	// Secret is set when the handshake brought the secret of the deliveries to come. It must be stored as OwnSecret
	// before the answer goes out.
	Secret []byte
}

// A handshake is a compiled Challenge.
type handshake struct {
	method     string
	conditions []condition
	challenge  source
	verified   bool
	declared   bool // by the manifest, and not by a preset
	proof      Proof
	token      source  // of a verify-token
	signature  *Sender // of a request-hmac
	response   Response
}

type condition struct {
	place  place
	absent bool
	oneOf  []any // of strings; nil when any value will do
}

func (c *Challenge) compile() handshake {
	h := handshake{method: c.Method, verified: c.Verified, proof: c.proof(), response: c.response()}
	if c.Challenge != nil {
		h.challenge = c.Challenge.source()
	}
	for in, set := range c.When.byPlace() {
		for key, value := range set {
			wanted := condition{place: Spot{string(in), key}.source()[0], absent: value == false}
			if text, isText := value.(string); isText {
				value = []any{text}
			}
			wanted.oneOf, _ = value.([]any)
			h.conditions = append(h.conditions, wanted)
		}
	}
	// A key that must be absent is looked for to the body's end, so it waits until the others have matched.
	slices.SortFunc(h.conditions, func(a, b condition) int { return len(b.oneOf) - len(a.oneOf) })
	switch h.proof.Kind {
	case proveVerifyToken:
		h.token = Spot{h.proof.In, h.proof.Key}.source()
	case proveRequestHMAC:
		h.signature = New(h.proof.signature())
	}
	return h
}

func (h *handshake) matches(r *Request) bool {
	if r.Method != h.method {
		return false
	}
	for i := range h.conditions {
		wanted := &h.conditions[i]
		value, found := wanted.place.lookUp(r)
		if found == wanted.absent || wanted.oneOf != nil && !slices.Contains(wanted.oneOf, any(value)) {
			return false
		}
	}
	return true
}

// Answers reports whether the sender has a handshake with this method.
func (s *Sender) Answers(method string) bool {
	return slices.ContainsFunc(s.handshakes, func(h handshake) bool { return h.method == method })
}

// Handshake answers a request with which a sender checks a URL. It returns nil, nil for any other request. unverified
// is what Verify made of the request, which counts only against a handshake that is signed.
func (s *Sender) Handshake(r *Request, secrets Secrets, now time.Time, unverified *Rejection) (*Answer, *Rejection) {
	for i := range s.handshakes {
		h := &s.handshakes[i]
		switch {
		case !h.matches(r):
		case h.verified && unverified != nil:
			return nil, unverified
		default:
			return s.answer(h, r, secrets, now)
		}
	}
	if len(s.handshakes) > 0 && !s.Takes(r.Method) {
		if h := &s.handshakes[0]; h.declared && h.method == r.Method {
			return nil, h.invalid(`the request does not match the challenge's "when"`)
		}
	}
	return nil, nil
}

func (h *handshake) invalid(format string, args ...any) *Rejection {
	rejection := reject(InvalidChallenge, format, args...)
	if h.declared {
		rejection.Status = http.StatusBadRequest
	}
	return rejection
}

func (s *Sender) answer(h *handshake, r *Request, secrets Secrets, now time.Time) (*Answer, *Rejection) {
	if rejection := h.checkCaller(r, secrets, now); rejection != nil {
		return nil, rejection
	}
	challenge := h.challenge.read(r)
	if h.challenge != nil && (challenge == "" || len(challenge) > maxChallengeBytes) {
		return nil, h.invalid("the handshake's %s is missing or longer than %d bytes", h.challenge[0].name,
			maxChallengeBytes)
	}
	answer := &Answer{
		Status: h.response.Status, Header: map[string]string{"content-type": textType},
		Signed: h.verified || h.signature != nil,
	}
	if !h.declared {
		maps.Copy(answer.Header, s.handshakeHeaders)
	}
	var rejection *Rejection
	switch key := h.response.Key; {
	case h.challenge == nil:
		answer.Body = []byte(h.response.Body)
	case h.response.As == asText:
		answer.Body = []byte(challenge)
	case h.response.As == asJSON:
		answer.Body = fmt.Appendf(nil, "{%s}", jsonMember(key, challenge))
	case h.response.As == asJSONHMAC:
		answer.Body, rejection = s.signChallenge(h, r, secrets, challenge)
	case h.response.As == asHeader && strings.ContainsFunc(challenge, func(c rune) bool { return c < ' ' || c > '~' }):
		rejection = h.invalid("the handshake's %s cannot be put in a header", h.challenge[0].name)
	case h.response.As == asHeader:
		answer.Header[strings.ToLower(key)] = challenge
	}
	if h.response.As == asJSON || h.response.As == asJSONHMAC {
		answer.Header["content-type"] = jsonType
	}
	if !h.declared && s.LearnsSecret() && rejection == nil {
		answer.Secret, rejection = s.learn(secrets, []byte(challenge))
	}
	if rejection != nil {
		return nil, rejection
	}
	return answer, nil
}

// checkCaller checks the proofs that the caller gives.
func (h *handshake) checkCaller(r *Request, secrets Secrets, now time.Time) *Rejection {
	if h.signature != nil {
		return h.signature.Verify(r, secrets, now)
	}
	if h.token == nil {
		return nil
	}
	tokens, given := secrets(h.proof.SecretName), []byte(h.token.read(r))
	switch {
	case len(tokens) == 0:
		return secretNotSet(h.proof.SecretName)
	case len(given) == 0 || !slices.ContainsFunc(tokens, func(t []byte) bool { return sameSecret(t, given) }):
		return reject(WrongVerifyToken, "%s is not %s", h.proof.Key, theSecret(h.proof.SecretName))
	}
	return nil
}

// signChallenge answers with a MAC of the caller's text, often under the very secret that signs deliveries. So that
// this can never be a delivery's signature, only a token is signed here, and a delivery whose signed string is a token
// is refused. See also CouldForge.
func (s *Sender) signChallenge(h *handshake, r *Request, secrets Secrets, challenge string) ([]byte, *Rejection) {
	text := message{body: []byte(challenge)}
	if !text.isToken() {
		return nil, h.invalid("the handshake's %s is not a token in base64 or hex", h.challenge[0].name)
	}
	values := secrets(h.proof.SecretName)
	if len(values) == 0 {
		return nil, secretNotSet(h.proof.SecretName)
	}
	// During a rotation the sender may still have the previous secret, and checks the answer against that.
	secret := values[0]
	if h.verified && h.proof.SecretName == s.secretName {
		var rejection *Rejection
		if secret, rejection = s.signedWith(r, secrets, nil); rejection != nil {
			return nil, rejection
		}
	}
	members := jsonMember(h.response.Key, h.proof.Prefix+encode(h.proof.Encoding, text.mac(h.proof.Algorithm, secret)))
	if h.response.EchoKey != "" {
		members = jsonMember(h.response.EchoKey, challenge) + "," + members
	}
	return []byte("{" + members + "}"), nil
}

// isToken reports whether a handshake would sign m.
func (m message) isToken() bool {
	size := len(m.before) + len(m.body) + len(m.after)
	if size == 0 || size > maxChallengeBytes {
		return false
	}
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=-_"
	isOutside := func(c byte) bool { return strings.IndexByte(alphabet, c) < 0 }
	return !slices.ContainsFunc(slices.Concat(m.before, m.body, m.after), isOutside)
}

// ChallengeSecretNames lists the secrets under which handshakes sign challenges.
func (s *Sender) ChallengeSecretNames() (names []string) {
	for i := range s.handshakes {
		if h := &s.handshakes[i]; h.proof.Kind == proveHMAC {
			names = append(names, h.proof.SecretName)
		}
	}
	return names
}

// CouldForge reports whether the answer to one of s's handshakes could pass for a signature at another webhook, which
// is verified with that secret and does not refuse tokens. A handshake that is itself signed with that secret
// gives nothing away.
func (s *Sender) CouldForge(other *Sender, secretName string) bool {
	signsForAnyone := slices.ContainsFunc(s.handshakes, func(h handshake) bool {
		provesSameSecret := h.verified && s.secretName == secretName
		return h.proof.Kind == proveHMAC && h.proof.SecretName == secretName && !provesSameSecret
	})
	return signsForAnyone && slices.ContainsFunc(other.schemes, func(sc scheme) bool {
		return strings.HasPrefix(sc.algorithm, "hmac-") && !sc.refusesTokens && sc.payload.canBeToken()
	})
}

// learn returns the secret that a handshake brings, if it is to be stored. Only the first is, since anyone who has the
// URL can make a handshake.
func (s *Sender) learn(secrets Secrets, offered []byte) ([]byte, *Rejection) {
	held := secrets(OwnSecret)
	switch {
	case len(held) == 0:
		return offered, nil
	case sameSecret(held[0], offered), s.secretName != OwnSecret && len(secrets(s.secretName)) > 0:
		return nil, nil // in the second case the owner keeps the secret, and will set the new one
	}
	return nil, reject(SecretAlreadySet, "an earlier handshake brought this webhook's secret; to take a new one, "+
		"find it with `hookwell secret list` and run `hookwell secret delete`")
}

func jsonMember(name, value string) string {
	// The only error is invalid UTF-8, which has by then been written as U+FFFD.
	member, _ := jsontext.AppendQuote(nil, name)
	member, _ = jsontext.AppendQuote(append(member, ':'), value)
	return string(member)
}
