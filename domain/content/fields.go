package content

import (
	"encoding/hex"
	"slices"
	"strings"
)

// Field is one name and value of a form or a query.
type Field struct{ Name, Value string }

// Fields are in the order in which they were sent. A name may repeat.
type Fields []Field

// Last returns the value that counts where one is wanted.
func (f Fields) Last(name string) (value string, found bool) {
	for _, field := range slices.Backward(f) {
		if field.Name == name {
			return field.Value, true
		}
	}
	return "", false
}

func (f Fields) has(name string) bool {
	_, found := f.Last(name)
	return found
}

// ByName returns each name's last value, and all its values. Both are nil when there are no fields.
func (f Fields) ByName() (last map[string]string, all map[string][]string) {
	if len(f) == 0 {
		return nil, nil
	}
	last, all = map[string]string{}, map[string][]string{}
	for _, field := range f {
		last[field.Name], all[field.Name] = field.Value, append(all[field.Name], field.Value)
	}
	return last, all
}

// Query reads what follows a URL's "?" as the WHATWG URL Standard does, so nothing in it is an error. The limit on
// a request's headers keeps it below MaxFields.
func Query(raw string) Fields {
	fields, _ := split(raw)
	for i := range fields {
		_ = fields[i].decode(charsetOf(""), charsetOf("")) // UTF-8 always decodes
	}
	return fields
}

func (b *Body) readURLEncoded(label string) (err *Error) {
	b.FormType = URLEncoded
	if b.Form, err = split(string(b.JSON)); err != nil {
		return err
	}
	declared := b.Form.charset(label)
	for i := 0; i < len(b.Form) && err == nil; i++ {
		err = b.Form[i].decode(declared, declared)
	}
	return err
}

// split returns the fields with their escapes undone, still in the sender's charset.
func split(encoded string) (Fields, *Error) {
	var fields Fields
	for pair := range strings.SplitSeq(encoded, "&") {
		if pair == "" {
			continue
		}
		if len(fields) == MaxFields {
			return nil, errTooManyFields
		}
		name, value, _ := strings.Cut(pair, "=")
		fields = append(fields, Field{unescape(name), unescape(value)})
	}
	return fields, nil
}

// unescape undoes + and %XX. Unlike net/url, it keeps a % that begins no escape.
func unescape(text string) string {
	if !strings.ContainsAny(text, "%+") {
		return text
	}
	var plain strings.Builder
	plain.Grow(len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '+' {
			c = ' '
		} else if c == '%' && i+2 < len(text) {
			var escaped [1]byte
			if _, err := hex.Decode(escaped[:], []byte(text[i+1:i+3])); err == nil {
				c, i = escaped[0], i+2
			}
		}
		plain.WriteByte(c)
	}
	return plain.String()
}
