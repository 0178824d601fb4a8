// Package manifest reads and checks a package's package.json. It does no I/O.
package manifest

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/hookwell/hookwell/domain/sender"
)

// The values of a webhook's responseMode, inputMode and responseFormat.
const (
	Ack  = "ack"
	Sync = "sync"

	Request = "request"
	Params  = "params"

	FormatJSON     = "json"
	FormatEnvelope = "envelope"
	FormatHTTP     = "http"
)

// The values of a webhook's overLimit.
const (
	Queue  = "queue"
	Reject = "reject"
)

// The limits of a manifest.
const (
	MaxBytes    = 4 << 20
	MaxWebhooks = 1000
)

// DefaultBodyBytes is a webhook's body limit unless it or its preset sets one, and LargestBodyBytes the most that
// either may set.
const (
	DefaultBodyBytes = 1 << 20
	LargestBodyBytes = sender.LargestBodyBytes
)

// Manifest is a package.json that has no fault.
type Manifest struct {
	Name        string            `json:"name"`
	ID          string            `json:"id"` // the package's segment of a URL
	Description string            `json:"description,omitzero"`
	Exports     map[string]string `json:"exports,omitempty"` // from "./x" to a path inside the package, with slashes
	Hosts       []string          `json:"hosts,omitempty"`   // those that the package asks to fetch from, as written
	Webhooks    []Webhook         `json:"webhooks,omitempty"`
	Jobs        map[string]Job    `json:"jobs,omitempty"`
	// Ignored has a line for each key under "kody" that has no effect.
	Ignored []string `json:"-"`
}

// DeclaredExports returns the keys of the exports that webhooks and jobs run. One may come several times.
func (m *Manifest) DeclaredExports() (keys []string) {
	for i := range m.Webhooks {
		if export := m.Webhooks[i].Export; export != "" {
			keys = append(keys, export)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.Jobs)) {
		keys = append(keys, m.Jobs[name].Entry)
	}
	return keys
}

// Webhook is one declaration, with its defaults filled in. Its JSON is a valid manifest entry; it is stored in events
// and shown to agents, so no name ever changes its meaning. A default that follows from a preset, or that an older
// declaration must get too, is left out and supplied by a method.
type Webhook struct {
	Name               string               `json:"name"`
	Export             string               `json:"export,omitzero"` // a key of Manifest.Exports; "" if it only forwards
	Forward            []Destination        `json:"forward,omitempty"`
	Description        string               `json:"description,omitzero"`
	ResponseMode       string               `json:"responseMode"`
	InputMode          string               `json:"inputMode"`
	ResponseFormat     string               `json:"responseFormat"`
	RateLimitPerMinute int                  `json:"rateLimitPerMinute"`
	Concurrency        int                  `json:"concurrency,omitzero"` // 0 when not set
	RetainDays         int                  `json:"retainDays,omitzero"`
	KeepFailedDays     *int                 `json:"keepFailedDays,omitzero"` // read it with KeepsFailedDays
	OverLimit          string               `json:"overLimit,omitzero"`      // read it with QueuesOverLimit
	MaxBodyBytes       int                  `json:"maxBodyBytes,omitzero"`   // read it with BodyLimit
	Retry              Retry                `json:"retry,omitzero"`          // read it with MaxAttempts
	AckStatus          int                  `json:"ackStatus,omitzero"`      // 0 when not set; Sender().AckStatus() decides
	Headers            []string             `json:"headers,omitempty"`
	Verification       *sender.Verification `json:"verification,omitzero"`
	Replay             *sender.Replay       `json:"replay,omitzero"`
	Challenge          *sender.Challenge    `json:"challenge,omitzero"`
	Methods            []string             `json:"methods,omitempty"` // read it with Sender().Methods()
	CORS               *CORS                `json:"cors,omitzero"`
}

// Retry says how often an ack delivery is run before it counts as failed.
type Retry struct {
	MaxAttempts int `json:"maxAttempts,omitzero"`
	// Never marks a 1 that the manifest wrote out. Data format 1 stored a bare 1 for a manifest with no retry.
	Never bool `json:"never,omitzero"`
}

// MaxAttempts is the most runs of one delivery that the manifest asks for, or 0 when it leaves that to the server.
func (w *Webhook) MaxAttempts() int {
	if w.Retry.MaxAttempts == 1 && !w.Retry.Never {
		return 0
	}
	return w.Retry.MaxAttempts
}

// KeepsFailedDays is how long a failed delivery's body is kept. 0 keeps nothing.
func (w *Webhook) KeepsFailedDays() int {
	if w.KeepFailedDays == nil {
		return defaultKeepFailedDays
	}
	return *w.KeepFailedDays
}

// SenderRetries reports whether a request that is refused with 429 or 503 will come again. A sender that has no
// preset is taken to retry.
func (w *Webhook) SenderRetries() bool { return w.Verification.Retries() }

// QueuesOverLimit reports whether a delivery over the rate limit is stored, to run later, and not refused.
func (w *Webhook) QueuesOverLimit() bool {
	wanted := w.OverLimit == Queue || w.OverLimit == "" && !w.SenderRetries()
	return wanted && w.ResponseMode == Ack && w.Verification.Verifies()
}

// BodyLimit is the most bytes that a body may have, as sent and as inflated.
func (w *Webhook) BodyLimit() int {
	return cmp.Or(w.MaxBodyBytes, w.Verification.LargestBody(), DefaultBodyBytes)
}

// Sender compiles what the webhook says of its sender. It is never nil. Keep the result: compiling is not cheap.
func (w *Webhook) Sender() *sender.Sender { return sender.New(w.declaration()) }

func (w *Webhook) declaration() sender.Declaration {
	return sender.Declaration{
		Verification: w.Verification, Replay: w.Replay, Challenge: w.Challenge, Methods: w.Methods, Headers: w.Headers,
		AckStatus: w.AckStatus,
	}
}

var (
	secretName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$`)
	// secretValue matches what senders' secrets look like, so that one pasted for a name is not stored in the log.
	secretValue = regexp.MustCompile(`^((whsec|whpk|whsk|pdl_ntfset|lin_wh|shpss)_[A-Za-z0-9_]{20,}|[0-9a-fA-F]{32,})$`)
)

// IsSecretName reports whether a secret may have this name: up to 128 letters, digits, _, . and -, starting with
// neither of the last two, and not in the form of a well-known secret's value.
func IsSecretName(name string) bool {
	return secretName.MatchString(name) && !secretValue.MatchString(name)
}
