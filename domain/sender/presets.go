package sender

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// A preset is all that Hookwell knows of one sender.
type preset struct {
	schemes    []scheme // any one may accept a request; Sign uses the first that applies and can read the secret
	secretFrom secretSource
	challenges []Challenge // a proof with no secretName uses the verification's
	id         source      // only one that differs between events and is the same for a retry
	idScope    source      // what the id is unique in, where several such can share a URL
	ackStatus  int         // 0 when any 2xx will do
	acksEmpty  bool
	headers    []string          // for the export, besides those named above; a final * matches anything
	typical    map[string]string // event headers for Sign to add
	// handshakeHeaders go with the answer to each of the challenges.
	handshakeHeaders map[string]string
	// sendsOnce is set for a sender that may not send a request again after a 429 or a 503.
	sendsOnce bool
	// largestBody is set for a sender whose bodies can be over 1 MiB.
	largestBody int
}

// LargestBodyBytes is the highest body limit that a webhook can have.
const LargestBodyBytes = 25 << 20

const (
	usual  = defaultToleranceSeconds * time.Second
	bearer = "Bearer "
	// optionalVerifyToken stands for verification.verifyTokenSecretName in a preset's proof. Whoever makes the
	// handshake knows the URL, which is a credential, so the token is checked only where the manifest names one.
	optionalVerifyToken = "(verifyTokenSecretName)"
)

// presets returns the table, which is shared and must not be changed. docs/senders.md gives the evidence for each row,
// and the reason for each window that is not the vendor's own.
var presets = sync.OnceValue(func() map[string]preset {
	table := developerPresets()
	for _, group := range []map[string]preset{messagingPresets(), businessPresets(), cloudPresets()} {
		maps.Copy(table, group)
	}
	return table
})

func (p *preset) isJWT() bool { return len(p.schemes) > 0 && p.schemes[0].jwt != nil }

func (p *preset) takesVerifyToken() bool {
	return slices.ContainsFunc(p.challenges,
		func(c Challenge) bool { return c.proof().SecretName == optionalVerifyToken })
}

// overBody is the commonest scheme: an HMAC of the body alone.
func overBody(algorithm, prefix, encoding string, names ...string) scheme {
	return scheme{
		algorithm: algorithm, signature: header(names...), prefix: prefix, encoding: encoding, payload: signs("{body}"),
	}
}

// stamped is Stripe's scheme, which many have copied: one header has the time and a signature of it and the body.
func stamped(name, timePrefix, prefix string) scheme {
	return scheme{
		algorithm: hmacSHA256, signature: header(name), prefix: prefix, encoding: hexText,
		payload:   signs("{timestamp}.{body}"),
		timestamp: timestamp{source: header(name), prefix: timePrefix, format: unixSeconds, tolerance: usual},
	}
}

func seconds(name string, tolerance time.Duration) timestamp {
	return timestamp{source: header(name), format: unixSeconds, tolerance: tolerance}
}
