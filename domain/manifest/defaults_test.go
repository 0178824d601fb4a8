package manifest_test

import (
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/domain/testkit"
)

// inForce is what the methods of a Webhook resolve.
type inForce struct {
	attempts, keepDays, bodyLimit int
	queues, senderRetries         bool
}

func inForceOf(w *manifest.Webhook) inForce {
	return inForce{w.MaxAttempts(), w.KeepsFailedDays(), w.BodyLimit(), w.QueuesOverLimit(), w.SenderRetries()}
}

const mebibyte = 1 << 20

func TestDefaultsFollowThePreset(t *testing.T) {
	const github = `"verification":{"type":"github","secretName":"s"}`
	const spelledOut = `"verification":{"type":"hmac-sha256","header":"x-hub-signature-256","secretName":"s"}`
	for fields, want := range map[string]inForce{
		`"retry":{}`:                {0, 30, mebibyte, false, true},
		`"retry":{"maxAttempts":1}`: {1, 30, mebibyte, false, true},
		`"retry":{"never":true}`:    {1, 30, mebibyte, false, true},
		`"retry":{"maxAttempts":7}`: {7, 30, mebibyte, false, true},
		`"keepFailedDays":0`:        {0, 0, mebibyte, false, true},

		`"verification":{"type":"stripe","secretName":"s"}`: {0, 30, mebibyte, false, true},

		spelledOut:                          {0, 30, mebibyte, false, true},
		spelledOut + `,"overLimit":"queue"`: {0, 30, mebibyte, true, true},
		github:                              {0, 30, 25 * mebibyte, true, false},
		github + `,"overLimit":"reject"`:    {0, 30, 25 * mebibyte, false, false},
		github + `,"responseMode":"sync"`:   {0, 30, 25 * mebibyte, false, false},
		github + `,"maxBodyBytes":100`:      {0, 30, 100, true, false},
	} {
		if got := inForceOf(&parse(t, withFields(fields)).Webhooks[0]); got != want {
			t.Errorf("%s: got %+v, want %+v", fields, got, want)
		}
	}
}

func TestFormat1DeclarationGetsTodaysDefaults(t *testing.T) {
	const stored = `{"name":"w","export":"./run","responseMode":"ack","inputMode":"request","responseFormat":"json",` +
		`"rateLimitPerMinute":60,"retry":{"maxAttempts":1},"verification":{"type":"github","secretName":"s"}}`
	var w manifest.Webhook
	testkit.OK(t, json.Unmarshal([]byte(stored), &w))
	if got, want := inForceOf(&w), (inForce{0, 30, 25 * mebibyte, true, false}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
