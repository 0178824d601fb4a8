package sender

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// Sign makes r what the sender would send: it adds the delivery id, the timestamp, typical event headers and the
// signature. An id or event header that r already has is kept. It can replace r.Body and, for Twilio, add to r.URL,
// so set the content type first and send r as it is afterwards. secret is nil when there is no verification.
func (s *Sender) Sign(r *Request, secret []byte, deliveryID string, now time.Time) error {
	if s.broken != nil {
		return errors.New(s.broken.Detail)
	}
	if r.Header == nil {
		r.Header = map[string]string{}
	}
	for name, value := range s.typical {
		if r.Header[name] == "" {
			r.Header[name] = value
		}
	}
	// A preset's id is optional: a Slack form, for one, has no place for it.
	if err := s.id.writeID(r, deliveryID); err != nil && s.idRequired {
		return err
	}
	if _, err := s.window.write(r, now); err != nil || len(s.schemes) == 0 {
		return err
	}
	for i := range s.schemes {
		sc := &s.schemes[i]
		k, ok := sc.key.parse(sc.algorithm, secret)
		if isPublicKey(sc.algorithm) && (ok || len(s.schemes) == 1) {
			return fmt.Errorf("this sender signs with a private key that only it has, and the secret %s is the public "+
				"half; have the sender send a test event, or try the export with: hookwell run DIR WEBHOOK", s.secretName)
		}
		if ok {
			return sc.sign(r, k, deliveryID, now)
		}
	}
	return fmt.Errorf("the secret %s %s; mend it with: hookwell secret set %[1]s",
		s.secretName, s.schemes[0].key.complaint(s.schemes[0].algorithm))
}

func (s *scheme) sign(r *Request, k key, deliveryID string, now time.Time) error {
	if err := s.signedID.writeID(r, deliveryID); err != nil {
		return err
	}
	stamp, err := s.timestamp.write(r, now)
	if err != nil {
		return err
	}
	if s.algorithm == token {
		return s.signature.write(r, s.prefix+string(k.bytes))
	}
	if s.quirk.prepare != nil {
		s.quirk.prepare(r)
	}
	messages, rejection := s.messages(nil, r, stamp)
	if rejection != nil {
		return fmt.Errorf("cannot sign: %s", rejection.Detail)
	}
	value := s.prefix + encode(s.encoding, messages[0].mac(s.algorithm, k.bytes))
	if s.timestamp.source != nil && s.timestamp.source[0] == s.signature[0] {
		value = s.timestamp.prefix + stamp + cmp.Or(s.joiner, ",") + value
	}
	return s.signature.write(r, value)
}

func (t *timestamp) write(r *Request, now time.Time) (string, error) {
	if t.source == nil {
		return "", nil
	}
	stamp := t.text(now)
	return stamp, t.source.write(r, t.prefix+stamp)
}

func (s source) writeID(r *Request, id string) error {
	if s == nil || id == "" || s.read(r) != "" {
		return nil
	}
	if _, err := strconv.ParseUint(id, 10, 64); err != nil && s[0].number {
		id = strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(id))>>1), 10)
	}
	return s.write(r, id)
}

// write puts a value in the source's first place.
func (s source) write(r *Request, value string) error {
	p := s[0]
	if p.in == inHeader {
		r.Header[p.name] = value
		return nil
	}
	if !gjson.ValidBytes(r.Body) || !bytes.HasPrefix(bytes.TrimSpace(r.Body), []byte("{")) {
		return fmt.Errorf("this sender puts %s in the body, so the body must be a JSON object", p.name)
	}
	path := p.path
	if !gjson.GetBytes(r.Body, path).Exists() {
		// sjson would pad a new array up to any index that a manifest names. A colon makes the step an object's key.
		steps := strings.Split(path, ".")
		for i, step := range steps {
			if strings.Trim(step, "-0123456789") == "" {
				steps[i] = ":" + step
			}
		}
		path = strings.Join(steps, ".")
	}
	var typed any = value
	if n, err := strconv.ParseUint(value, 10, 64); p.number && err == nil {
		typed = n
	}
	body, err := sjson.SetBytes(r.Body, path, typed)
	if err != nil || jsonText(body, p.path) == "" {
		return fmt.Errorf("cannot add %s to the body; put it there yourself", p.name)
	}
	r.Body = body
	return nil
}
