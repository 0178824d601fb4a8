package eventstore

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"hash"

	"github.com/hookwell/hookwell/domain"
)

// No salt is stored. Each is a keyed hash of the place that it is for and of the content's hash, so it takes no room,
// outlasts the content, and can be had only with the content. One salt says nothing of another.

// salter is an HMAC with room for its message, so that a salt allocates nothing on the writer.
type salter struct {
	mac    hash.Hash
	buffer [64]byte
}

func newSalter(key []byte) *salter { return &salter{mac: hmac.New(sha256.New, key)} }

// place is a part of one attempt at a delivery or, with attempt 0, of its request.
type place struct {
	part     byte
	delivery uint64
	attempt  int
}

// These tell the committed parts from each other, and from each KeptKind.
const (
	sentPart   = 'B'
	resultPart = 'R'
	writesPart = 'W'
)

func (v *Vault) salt(at place, content domain.Hash) domain.Salt {
	s := v.salters.Get().(*salter)
	defer v.salters.Put(s)
	message := binary.BigEndian.AppendUint64(append(s.buffer[:0], at.part), at.delivery)
	message = binary.BigEndian.AppendUint32(message, uint32(at.attempt))
	s.mac.Reset()
	s.mac.Write(append(message, content[:]...))
	return domain.Salt(s.mac.Sum(s.buffer[:0]))
}

func (v *Vault) commit(at place, content domain.Hash) domain.Commitment {
	return domain.Commit(v.salt(at, content), content)
}

func (v *Vault) tag(at place, content domain.Hash) domain.Tag {
	salt := v.salt(at, content)
	return domain.Tag(salt[:len(domain.Tag{})])
}

// A duplicate takes the place of the delivery that it repeats, so their commitments are equal just if their bodies are.
func sentPlace(position uint64, d *domain.DeliveryReceived) place {
	return place{part: sentPart, delivery: cmp.Or(d.DuplicateOf, position)}
}

func payloadPlace(delivery uint64) place { return place{part: byte(KeptPayload), delivery: delivery} }

func runPlace(part byte, d *domain.RunFinished) place { return place{part, d.Delivery, d.Attempt} }

// commitRequest gives a DeliveryReceived its commitment and its tag, once its position is known.
func (v *Vault) commitRequest(position uint64, d *domain.DeliveryReceived) {
	d.BodyCommitment = v.commit(sentPlace(position, d), d.Hashes.Sent)
	if d.DuplicateOf == 0 { // of a duplicate nothing is kept
		d.PayloadTag = v.tag(payloadPlace(position), d.Hashes.Payload)
	}
}

// CommitWrites gives a RunFinished its commitment to the run's storage writes.
func (v *Vault) CommitWrites(d *domain.RunFinished, writes domain.Hash) {
	d.WritesCommitment = v.commit(runPlace(writesPart, d), writes)
}

// CommitKept makes a RunFinished stand for something that Keep will be given. A payload needs none of this, since its
// DeliveryReceived stands for it.
func (v *Vault) CommitKept(d *domain.RunFinished, kind KeptKind, plain []byte) {
	failed := d.Failure != ""
	switch {
	case kind == KeptResult && !failed:
		d.ResultCommitment = v.commit(runPlace(resultPart, d), sha256.Sum256(plain))
	case tagOf(d, kind) == nil:
	case len(plain) > 0, kind == KeptFailure && failed: // so that every run has a commitment or a tag
		*tagOf(d, kind) = v.tag(runPlace(byte(kind), d), sha256.Sum256(plain))
	}
}

// tagOf returns the member that stands for a kind of kept row, or nil.
func tagOf(d *domain.RunFinished, kind KeptKind) *domain.Tag {
	switch kind {
	case KeptLogs:
		return &d.LogsTag
	case KeptFailure:
		return &d.DetailTag
	case KeptFetches:
		return &d.FetchesTag
	case KeptRecording:
		return &d.RecordingTag
	}
	return nil
}

// Open returns the salt of an event's commitment to a part, if the content with that hash is what it commits to.
func (v *Vault) Open(e *domain.Event, part domain.Part, content domain.Hash) (salt domain.Salt, opens bool) {
	switch d := e.Data.(type) {
	case *domain.DeliveryReceived:
		salt = v.salt(sentPlace(e.Position, d), content)
	case *domain.RunFinished:
		if part == domain.PartWrites {
			salt = v.salt(runPlace(writesPart, d), content)
		} else {
			salt = v.salt(runPlace(resultPart, d), content)
		}
	}
	if domain.Commit(salt, content) != domain.CommitmentOf(e, part) {
		return domain.Salt{}, false
	}
	return salt, true
}
