package domain

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// How long what a run leaves is kept.
const (
	ResultRetention = LedgerRetention
	LogRetention    = 30 * 24 * time.Hour
)

// ParseDeliveryID returns the position that an id names. Event.Names says whether the event there is that delivery's.
func ParseDeliveryID(id string) (uint64, error) {
	digits, ok := strings.CutPrefix(strings.ToLower(id), "dlv_")
	digits, _, _ = strings.Cut(digits, "_")
	position, err := strconv.ParseUint(digits, 10, 64)
	if !ok || err != nil {
		return 0, Invalid("%.40q is not a delivery id, such as dlv_42", id)
	}
	return position, nil
}

// Source says where a delivery came from.
type Source string

// The sources.
const (
	FromURL     Source = ""          // a sender's request
	FromOwner   Source = "owner"     // the event's actor, who tried the webhook without its URL
	FromForward Source = "forward"   // the request that caused it, on its way to one of the webhook's destinations
	FromRun     Source = "follow_up" // a run of the delivery that caused it, by workflows.create
	FromJob     Source = "job"       // a job's schedule or, if the event has an actor, its owner
)

// DeliveryReceived accepts a delivery. Unless it repeats a key, it is queued until a RunFinished ends it.
type DeliveryReceived struct {
	fact
	Target
	Source Source `json:"source,omitempty"`
	// CausedBy is the delivery that it follows from, if the server made it.
	CausedBy uint64 `json:"caused_by,omitzero"`
	// Origin names the webhook or job whose delivery began a follow-up run's chain of causes.
	Origin string `json:"origin,omitempty"`
	// RunAt is the time that a job's run is for, or the one that a follow-up run waits for if it is not queued at once.
	RunAt time.Time `json:"run_at,omitzero"`
	// Test says that the server itself signed it and sent it to the URL, for the owner.
	Test bool `json:"test,omitzero"`
	// Generation is the URL that it came to, if any, and Version the package version that it is queued for.
	Generation int `json:"generation"`
	Version    int `json:"version"`
	Bytes      int `json:"bytes"`
	// BodyCommitment is to the body as it arrived, and PayloadTag stands for all that is kept of the request. The writer
	// makes both from Hashes. Format 1 has only Digest, a keyed digest of the body.
	BodyCommitment Commitment     `json:"body_commitment,omitzero"`
	PayloadTag     Tag            `json:"request_tag,omitzero"`
	Hashes         *RequestHashes `json:"-"`
	Digest         string         `json:"digest,omitempty"`
	// SecretRevision is that of the signing secret that verified the request, if one did.
	SecretRevision uint64 `json:"secret_revision,omitzero"`
	Idempotency
	// GitHubGUID is the keyed digest of the X-GitHub-Delivery header, unless Key is made from that.
	GitHubGUID string `json:"github_guid,omitempty"`
	// Status is the answer, where that does not wait for the run.
	Status int `json:"status,omitzero"`
	// OverLimit says that it came over the rate limit, and waits to run at the limit's pace.
	OverLimit bool `json:"over_limit,omitzero"`
	// DuplicateOf is the delivery that holds the key. Mismatch says that its payload was another.
	DuplicateOf uint64 `json:"duplicate_of,omitzero"`
	Mismatch    bool   `json:"mismatch,omitzero"`
	// Forwards counts the destinations that want it. Their deliveries are the next events. With NoExport, those are all
	// that is queued.
	Forwards int  `json:"forwards,omitzero"`
	NoExport bool `json:"no_export,omitzero"`
}

// DeliveryRejected records a request to a working URL that was refused.
type DeliveryRejected struct {
	fact
	Target
	Bytes  int    `json:"bytes"`
	Status int    `json:"status"`
	Reason string `json:"reason"`
	// Detail is plain words for the owner. It quotes nothing of the request.
	Detail string `json:"detail,omitempty"`
}

// DeliveriesThrottled counts requests that got a 429. Those of one webhook and minute are one row of history.
type DeliveriesThrottled struct {
	fact
	Target
	// Added is how many there were since the last such event, and Count the row's total so far.
	Added int `json:"added"`
	Count int `json:"count"`
	// Row is the position of the minute's first such event, unless this is it.
	Row uint64 `json:"row,omitzero"`
}

// HandshakeAnswered records a sender's challenge, which the server answered without a run.
type HandshakeAnswered struct {
	fact
	Target
	Bytes  int  `json:"bytes"`
	Status int  `json:"status"`
	Signed bool `json:"signed"`
}

// RunFinished ends one attempt at a delivery and, unless RetryAt is set, the delivery.
type RunFinished struct {
	fact
	Target
	Delivery uint64 `json:"delivery"`
	Attempt  int    `json:"attempt"`
	Version  int    `json:"version"`
	// Engine is the hash of the JavaScript engine that ran a script.
	Engine string `json:"engine,omitempty"`
	Idempotency
	Failure Failure `json:"failure,omitempty"`
	// ResultCommitment takes the place of format 1's ResultDigest. WritesCommitment is to the run's storage writes.
	ResultCommitment Commitment `json:"result_commitment,omitzero"`
	ResultDigest     string     `json:"result_digest,omitempty"`
	WritesCommitment Commitment `json:"writes_commitment,omitzero"`
	// The tags stand for what else is kept of the run.
	LogsTag      Tag `json:"logs_tag,omitzero"`
	DetailTag    Tag `json:"detail_tag,omitzero"`
	FetchesTag   Tag `json:"fetches_tag,omitzero"`
	RecordingTag Tag `json:"recording_tag,omitzero"`
	Effects
	// Status is the answer that a sync caller gets. It is absent for an ack webhook, whose sender had its answer.
	// For a forward it is the destination's answer, if that gave one.
	Status  int       `json:"status,omitzero"`
	Fuel    uint64    `json:"fuel"`
	Micros  int64     `json:"micros"`
	RetryAt time.Time `json:"retry_at,omitzero"`
	// Cause is a keyed digest that a webhook's failures with the same CauseOf share.
	Cause   string  `json:"cause,omitempty"`
	NoRetry NoRetry `json:"no_retry,omitempty"`
	// FollowUps counts the follow-up runs that it has created. Their deliveries are the next events.
	FollowUps int `json:"follow_ups,omitzero"`
	// BodyUntil is when the body of a delivery that has failed expires, if it waits for its owner.
	BodyUntil time.Time `json:"body_until,omitzero"`
	// KeptUntil is when the body and the run's recording expire, for a webhook with retainDays.
	KeptUntil time.Time `json:"kept_until,omitzero"`
}

// Answer returns the status for whoever repeats the delivery and waits, which may be once its webhook has become sync.
func (d *RunFinished) Answer() int {
	if d.Failure != "" {
		return http.StatusBadGateway
	}
	return cmp.Or(d.Status, http.StatusOK)
}

// DeliveryRequeued queues another attempt: when its backoff is over or, if Manual, because the owner asked. It also
// queues the first attempt of a follow-up run that has waited.
type DeliveryRequeued struct {
	fact
	Target
	Delivery uint64 `json:"delivery"`
	Attempt  int    `json:"attempt"`
	// Version is the one that it is queued for.
	Version int `json:"version"`
	Idempotency
	Manual bool `json:"manual,omitzero"`
	// From is the outcome that the owner found, or Waiting. In format 1 it is absent, and was always Failed.
	From Outcome `json:"from,omitempty"`
}

// DeliveryDismissed records that the owner cancelled a delivery that was queued, or gave up one that had failed.
type DeliveryDismissed struct {
	fact
	Target
	Delivery uint64 `json:"delivery"`
	Idempotency
	From Outcome `json:"from"`
}
