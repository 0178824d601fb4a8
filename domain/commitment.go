package domain

import "crypto/sha256"

// Hash is the SHA-256 of some content. It confirms a guess at the content, so no event holds one of a body.
type Hash = [sha256.Size]byte

// Salt hides one content in one Commitment. Only the server can work it out, and it does so for whoever shows the
// content's Hash.
type Salt [32]byte

// Commitment stands for some content in an event. Without its Salt it confirms no guess, and with it anyone can check
// the content. In JSON it is base64.
type Commitment [sha256.Size]byte

// Commit returns SHA-256(salt, SHA-256(content)). The two steps let a large content be hashed before its salt is known.
func Commit(salt Salt, content Hash) Commitment {
	var both [len(salt) + len(content)]byte
	copy(both[copy(both[:], salt[:]):], content[:])
	return sha256.Sum256(both[:])
}

// IsZero reports whether the event has no such commitment.
func (c Commitment) IsZero() bool { return c == Commitment{} }

// Tag stands in an event for something that the vault keeps, so that the server can tell if that has been replaced.
// It is keyed, and says nothing to anyone else. In JSON it is base64.
type Tag [16]byte

// IsZero reports whether the event has no such tag.
func (t Tag) IsZero() bool { return t == Tag{} }

// Part names something of a delivery that an event stands for.
type Part string

// The parts that have a Commitment.
const (
	PartBody   Part = "body"
	PartResult Part = "result"
	PartWrites Part = "writes"
)

// CommitmentOf returns an event's commitment to a part, which is zero if it has none.
func CommitmentOf(e *Event, part Part) Commitment {
	switch d := e.Data.(type) {
	case *DeliveryReceived:
		if part == PartBody {
			return d.BodyCommitment
		}
	case *RunFinished:
		switch part {
		case PartResult:
			return d.ResultCommitment
		case PartWrites:
			return d.WritesCommitment
		}
	}
	return Commitment{}
}

// ErrAltered is in the error for whatever the vault gives back that is not what the log stands for.
var ErrAltered = Errorf(CodeConflict, "is not what the log records: the data directory has been altered")

// NotChecked is said of a body that the log can neither vouch for nor refute.
const NotChecked = "its body is not checked against the log: data format 1 records only the bytes that arrived, " +
	"and these were inflated, masked or reduced to params, or have been altered"

// RequestHashes are the hashes of a request. They are made before the writer, which turns them into the commitment and
// the tag of a DeliveryReceived.
type RequestHashes struct {
	// Sent is that of the body as it arrived, and Payload that of all that is kept for the export.
	Sent, Payload Hash
}

// HashRequest hashes a body as it arrived, and the payload that was made of it, given its encoding. The two mostly
// share the body's bytes, which are then read once.
func HashRequest(sent []byte, payload Payload, encoded []byte) RequestHashes {
	hashes := RequestHashes{Sent: sha256.Sum256(sent)}
	body := hashes.Sent
	if shared := len(sent) == len(payload.Body) && (len(sent) == 0 || &sent[0] == &payload.Body[0]); !shared {
		body = sha256.Sum256(payload.Body)
	}
	rest := sha256.Sum256(encoded[:len(encoded)-len(payload.Body)]) // the encoding ends with the body
	hashes.Payload = Commit(rest, body)
	return hashes
}
