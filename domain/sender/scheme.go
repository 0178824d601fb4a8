package sender

import (
	"bytes"
	"strings"
	"time"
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
	if list == "" {
		return nil, nil, foundNothing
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
	var few [4][]byte
	signatures := s.signatures(few[:0], list)
	anyKey := false
	for _, secret := range secrets {
		k, ok := s.key.parse(s.algorithm, secret)
		anyKey = anyKey || ok
		for _, m := range messages {
			if ok && len(signatures) > 0 && k.matches(s.algorithm, m, signatures) {
				return secret, nil, foundFault
			}
		}
	}
	name := s.signature[0].name
	switch {
	case !anyKey:
		return nil, &Rejection{InvalidSecret, s.key.complaint(s.algorithm)}, foundBadSecret
	case s.algorithm == token:
		return nil, reject(NoMatchingSignature, "the token in %s is not the secret", name), foundFault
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

// messages appends the strings that the sender may have signed, the likeliest first.
func (s *scheme) messages(into []message, r *Request, stamp string) ([]message, *Rejection) {
	if s.quirk.views == nil {
		m, rejection := s.payload.expand(r, stamp, s.signedID)
		return append(into, m), rejection
	}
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
	if s.algorithm == token {
		if value, ok := strings.CutPrefix(list, s.prefix); ok {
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
