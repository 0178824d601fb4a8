package sender

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/hookwell/hookwell/domain/content"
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
	if err := s.declaredID.writeID(r, deliveryID); err != nil {
		return err
	}
	// A preset's id is optional: a Slack form, for one, has no place for it.
	_ = s.id.writeID(r, deliveryID)
	if _, err := s.window.write(r, now); err != nil || len(s.schemes) == 0 {
		return err
	}
	for i := range s.schemes {
		sc := &s.schemes[i]
		if !sc.appliesTo(r) {
			continue
		}
		if sc.jwt != nil {
			if token, ok := sc.jwt.sign(r, secret, now); ok {
				return sc.signature.write(r, sc.prefix+token)
			}
			return errPrivateKey
		}
		k, ok := sc.key.parse(sc.algorithm, secret)
		if isPublicKey(sc.algorithm) && (ok || len(s.schemes) == 1) {
			return errPrivateKey
		}
		if ok {
			return sc.sign(r, k, deliveryID, now)
		}
	}
	return fmt.Errorf("%s %s; mend it with: hookwell secret set %s",
		theSecret(s.secretName), s.schemes[0].key.complaint(s.schemes[0].algorithm), cmp.Or(s.secretName, "NAME"))
}

var errPrivateKey = errors.New("this sender signs with a private key that only it has, and Hookwell has the public " +
	"half; have the sender send a test event, or try the export with: hookwell run DIR WEBHOOK")

func (s *scheme) sign(r *Request, k key, deliveryID string, now time.Time) error {
	if err := s.signedID.writeID(r, deliveryID); err != nil {
		return err
	}
	stamp, err := s.timestamp.write(r, now)
	if err != nil {
		return err
	}
	switch s.algorithm {
	case token:
		return s.writeToken(r, s.prefix+string(k.bytes))
	case basic:
		return s.signature.write(r, s.prefix+encode(base64Text, k.bytes))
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

// writeToken writes the token, and writes it again in each further item of a batch.
func (s *scheme) writeToken(r *Request, value string) error {
	err := s.signature.write(r, value)
	if s.batch == nil {
		return err
	}
	count := int(jsonValue(r.Content().JSON, s.batch[0].path+".#").Int())
	for i := 1; i < min(count, maxSignedBatch) && err == nil; i++ {
		err = field(strings.Replace(s.signature[0].name, "/0/", fmt.Sprintf("/%d/", i), 1)).write(r, value)
	}
	return err
}

// maxSignedBatch bounds writeToken, which copies the body for each item.
const maxSignedBatch = 100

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

// write puts a value in the source's first place or, for a form, in its field.
func (s source) write(r *Request, value string) error {
	p := s[0]
	if p.in == inHeader {
		r.Header[p.name] = value
		return nil
	}
	if last := s[len(s)-1]; last.in == inForm && r.Content().FormType != "" {
		name := s[slices.IndexFunc(s, func(p place) bool { return p.in == inForm })].name
		return appendField(r, name, value)
	}
	text := r.Content().JSON
	if r.Content().FormType != "" || !gjson.ValidBytes(text) || !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return fmt.Errorf("this sender puts %s in the body, so the body must be a JSON object", p.name)
	}
	if r.Content().Charset != "" {
		r.Header["content-type"] = jsonType // the text is UTF-8 from here on
	}
	// sjson would pad a new array up to any index that a manifest names. A colon makes the step an object's key.
	steps := strings.Split(p.path, ".")
	for i := len(steps) - 1; i >= 0 && !gjson.GetBytes(text, strings.Join(steps[:i+1], ".")).Exists(); i-- {
		if strings.Trim(steps[i], "-0123456789") == "" && steps[i] != "0" {
			steps[i] = ":" + steps[i]
		}
	}
	path := strings.Join(steps, ".")
	var typed any = value
	if n, err := strconv.ParseUint(value, 10, 64); p.number && err == nil {
		typed = n
	}
	body, err := sjson.SetBytes(text, path, typed)
	if err != nil || jsonText(body, p.path) == "" {
		return fmt.Errorf("cannot add %s to the body; put it there yourself", p.name)
	}
	r.Body = body
	return nil
}

// appendField adds a field at the end of a form, where it outranks any other of its name.
func appendField(r *Request, name, value string) error {
	if r.Content().FormType == content.URLEncoded {
		r.Body = fmt.Appendf(slices.Clip(r.Body), "&%s=%s", url.QueryEscape(name), url.QueryEscape(value))
		return nil
	}
	body := bytes.TrimSpace(r.Body)
	lastLine := bytes.LastIndexByte(body, '\n') + 1
	boundary := bytes.TrimSuffix(body[lastLine:], []byte("--"))
	r.Body = fmt.Appendf(slices.Clip(body[:lastLine]),
		"%s\r\nContent-Disposition: form-data; name=%q\r\n\r\n%s\r\n%[1]s--\r\n", boundary, name, value)
	if got, _ := r.Content().Form.Last(name); got != value {
		return fmt.Errorf("cannot add %s to the form; its lines must end in CRLF", name)
	}
	return nil
}
