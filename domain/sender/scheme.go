package sender

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// How many signatures of one request are tried. Each public-key check can read the whole body again.
const (
	maxSignatures          = 32
	maxPublicKeySignatures = 8
)

// A scheme is one way to sign a request.
type scheme struct {
	algorithm string
	signature source
	prefix    string // before each signature
	joiner    string // what Sign puts between a timestamp and a signature that share a header; "," if not set
	encoding  string
	key       keyFormat
	payload   template
	timestamp timestamp
	signedID  source // what {id} stands for
	quirk     quirk
	jwt       *jwtRules

	// listed says that each place of signature may hold one, and not only the first that has any.
	listed bool
	// batch is a list in the body whose first item has the signature.
	batch source
	// onlyWith limits the scheme to requests that have a value there, with onlyWithText in it.
	onlyWith     source
	onlyWithText string
	// refusesTokens is set beside a handshake that signs tokens.
	refusesTokens bool
}

func (s *scheme) appliesTo(r *Request) bool {
	if s.onlyWith == nil {
		return true
	}
	value := s.onlyWith.read(r)
	return value != "" && strings.Contains(strings.ToUpper(value), s.onlyWithText)
}

// progress is how far a scheme got with a request. When all of a sender's schemes refuse it, the one that got
// furthest says why.
type progress int

const (
	foundNothing progress = iota
	foundBadSecret
	foundNoSignature
	foundFault
)

// verify returns the secret that signed r, or a rejection, or neither when r has no place for this scheme's signature.
func (s *scheme) verify(r *Request, secrets [][]byte, now *time.Time) ([]byte, *Rejection, progress) {
	list := s.signature.read(r)
	if s.listed {
		list = s.signature.readAll(r)
	}
	switch {
	case list == "" || !s.appliesTo(r):
		return nil, nil, foundNothing
	case s.jwt != nil:
		secret, rejection := s.verifyJWT(r, list, secrets, now)
		return secret, rejection, foundFault
	}
	stamp, rejection := s.timestamp.check(r, now)
	if rejection != nil {
		return nil, rejection, foundFault
	}
	var room [2]message
	messages, rejection := s.messages(room[:0], r, stamp)
	if rejection != nil {
		return nil, rejection, foundFault
	}
	if s.refusesTokens && slices.ContainsFunc(messages, message.isToken) {
		return nil, reject(NoMatchingSignature, "what is signed is a bare token, which the webhook's challenge would "+
			"sign for anyone"), foundFault
	}
	var few [4][]byte
	signatures := s.signatures(few[:0], list)
	anyKey := false
	for _, secret := range secrets {
		k, ok := s.key.parse(s.algorithm, secret)
		anyKey = anyKey || ok
		for _, m := range messages {
			if ok && len(signatures) > 0 && k.matches(s.algorithm, m, signatures) {
				return secret, s.checkRest(r, list), foundFault
			}
		}
	}
	name := s.signature[0].name
	switch {
	case !anyKey:
		return nil, reject(InvalidSecret, "%s", s.key.complaint(s.algorithm)), foundBadSecret
	case s.algorithm == token:
		return nil, reject(NoMatchingSignature, "the token in %s is not the secret", name), foundFault
	case s.algorithm == basic:
		return nil, reject(NoMatchingSignature, "the user and password in %s are not the secret", name), foundFault
	case len(signatures) == 0:
		return nil, reject(NoMatchingSignature, "%s holds no signature of the form %s<%s>", name, s.prefix, s.encoding),
			foundNoSignature
	case len(bytes.TrimSpace(secrets[0])) != len(secrets[0]):
		return nil, reject(NoMatchingSignature, "no signature in %s matches; the secret starts or ends with white space, "+
			"which is probably a slip", name), foundFault
	case s.payload.has(partURL):
		return nil, reject(NoMatchingSignature, "no signature in %s matches: the sender has another secret, "+
			"or the URL it calls does not start with this server's --origin", name), foundFault
	}
	return nil, reject(NoMatchingSignature, "no signature in %s matches: the sender has another secret, "+
		"or the request was changed on its way", name), foundFault
}

// checkRest checks, of a request whose signature matches, that the body has nothing to stand in for what is signed.
func (s *scheme) checkRest(r *Request, signature string) (rejection *Rejection) {
	signsFieldsAlone := s.payload.has(partField) && !s.payload.has(partBody)
	if (signsFieldsAlone || s.batch != nil) && !gjson.ValidBytes(r.Content().JSON) {
		// No two parsers need agree on what its fields are.
		return reject(NoMatchingSignature, "the body is not valid JSON")
	}
	if s.batch != nil {
		rejection = s.checkBatch(r, signature)
	}
	if rejection == nil && signsFieldsAlone {
		rejection = s.payload.checkSignedFields(r)
	}
	return rejection
}

// cutPrefix takes the prefix from a credential. In Authorization it names a scheme, whose letter case is free.
func (s *scheme) cutPrefix(value string) (string, bool) {
	if s.signature[0].name == "authorization" && len(value) >= len(s.prefix) &&
		strings.EqualFold(value[:len(s.prefix)], s.prefix) {
		return strings.TrimLeft(value[len(s.prefix):], " "), true
	}
	return strings.CutPrefix(value, s.prefix)
}

// messages appends the strings that the sender may have signed, the likeliest first.
func (s *scheme) messages(into []message, r *Request, stamp string) ([]message, *Rejection) {
	if s.quirk.views == nil {
		m, rejection := s.payload.expand(r, stamp, s.signedID)
		return append(into, m), rejection
	}
	r.Content() // so that the views, which are copies, share one reading
	views, rejection := s.quirk.views(*r)
	for i := 0; i < len(views) && rejection == nil; i++ {
		var m message
		m, rejection = s.payload.expand(&views[i], stamp, s.signedID)
		into = append(into, m)
	}
	return into, rejection
}

// signatures appends the well-formed signatures of a list, decoded.
func (s *scheme) signatures(into [][]byte, list string) [][]byte {
	if isCredential(s.algorithm) {
		switch value, ok := s.cutPrefix(list); {
		case ok && s.algorithm == basic:
			into = append(into, decode(base64Text, value))
		case ok:
			into = append(into, []byte(value))
		}
		return into
	}
	left := maxSignatures
	if isPublicKey(s.algorithm) {
		left = maxPublicKeySignatures
	}
	for item := range items(list, s.prefix) {
		if raw := decode(s.encoding, item); raw != nil {
			into = append(into, raw)
		}
		if left--; left == 0 {
			break
		}
	}
	return into
}
