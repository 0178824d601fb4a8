package domain

import "time"

const (
	// troubleStreak is how many deliveries in a row must go wrong, for a webhook that has worked before.
	troubleStreak = 3
	// throttledLately is how long a webhook stands out after it has hit its rate limit.
	throttledLately = time.Hour
)

// Health is how a minted webhook's latest requests and runs have gone. Requests and runs are judged apart: a repeat
// that is accepted says nothing of the export, and a retry that succeeds says nothing of the sender's signature.
type Health struct {
	Rejections Streak `json:"rejections"`
	Failures   Streak `json:"failures"`
	// Throttled is the latest row of requests that got a 429, and ThrottledAt when it last grew.
	Throttled   uint64    `json:"throttled,omitzero"`
	ThrottledAt time.Time `json:"throttled_at,omitzero"`
}

// Streak is the deliveries that have gone wrong since one last went well.
type Streak struct {
	// Length stops at troubleStreak. Latest is the position of the delivery that went wrong last.
	Length int    `json:"length,omitzero"`
	Latest uint64 `json:"latest,omitzero"`
	// Worked says that a delivery has gone well at some time.
	Worked bool `json:"worked,omitzero"`
}

func (s *Streak) extend(delivery uint64) {
	if delivery != s.Latest {
		s.Length, s.Latest = min(s.Length+1, troubleStreak), delivery
	}
}

// Trouble returns the delivery that shows the streak to be more than a mishap, or 0.
func (s Streak) Trouble() uint64 {
	if s.Length == troubleStreak || !s.Worked {
		return s.Latest
	}
	return 0
}

// ThrottledLately returns the row that shows the webhook to be over its rate limit, or 0.
func (h Health) ThrottledLately(now time.Time) uint64 {
	if now.Sub(h.ThrottledAt) > throttledLately {
		return 0
	}
	return h.Throttled
}

// Apply moves the health past an event about one of the webhook's deliveries.
func (h *Health) Apply(e *Event, delivery uint64) {
	switch d := e.Data.(type) {
	case *DeliveryReceived:
		if d.IsFromSender() {
			h.Rejections = Streak{Worked: true}
		}
	case *DeliveryRejected:
		h.Rejections.extend(delivery)
	case *DeliveriesThrottled:
		h.Throttled, h.ThrottledAt = delivery, e.Time
	case *RunFinished:
		if d.Failure == "" {
			h.Failures = Streak{Worked: true}
			return
		}
		// A destination that is down is probed with one delivery, while the others wait.
		if h.Failures.extend(delivery); d.Destination != "" && d.Attempt >= troubleStreak {
			h.Failures.Length = troubleStreak
		}
	case *DeliveryDismissed:
		if delivery == h.Failures.Latest {
			h.Failures = Streak{Worked: h.Failures.Worked}
		}
	}
}

// IsFromSender reports whether the delivery shows that a real sender has the URL and the secret, which the owner's
// tests do not.
func (d *DeliveryReceived) IsFromSender() bool { return d.Source == FromURL && !d.Test }
