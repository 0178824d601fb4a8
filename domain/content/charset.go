package content

import (
	"bytes"
	"cmp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
)

// A charset is an encoding that a request declares. Its zero value is one that is not known.
type charset struct{ encoding encoding.Encoding }

// charsetOf looks a label up as browsers do. No label means UTF-8.
func charsetOf(label string) charset {
	if label == "" || strings.EqualFold(label, "utf-8") {
		return charset{unicode.UTF8}
	}
	found, err := htmlindex.Get(label)
	if err != nil || found == encoding.Replacement {
		return charset{}
	}
	return charset{found}
}

// decode returns text in UTF-8. Under a charset that is not known, only plain ASCII can be read.
func (c charset) decode(text string) (string, *Error) {
	switch {
	case c.encoding == unicode.UTF8 && utf8.ValidString(text):
		return text, nil
	case c.encoding != nil:
		decoded, _ := c.encoding.NewDecoder().String(text) // what is malformed becomes U+FFFD
		return decoded, nil
	case strings.ContainsFunc(text, func(r rune) bool { return r == 0 || r == '\x1b' || r >= utf8.RuneSelf }):
		return "", errCharset
	}
	return text, nil
}

// readText decodes a body that is not a form. As in a browser, a byte order mark outranks the label.
func (b *Body) readText(label string) *Error {
	declared := charsetOf(label)
	isUTF16 := bytes.HasPrefix(b.Raw, []byte("\xff\xfe")) || bytes.HasPrefix(b.Raw, []byte("\xfe\xff"))
	switch {
	case isUTF16:
		declared, label = charset{unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)}, "utf-16"
	case declared.encoding == unicode.UTF8 || bytes.HasPrefix(b.Raw, byteOrderMark):
		return nil
	case declared.encoding == nil:
		_, err := declared.decode(string(b.Raw))
		return err
	}
	if text, _ := declared.encoding.NewDecoder().Bytes(b.Raw); !bytes.Equal(text, b.Raw) {
		b.JSON, b.Charset = text, strings.ToLower(label)
	}
	return nil
}

// charset returns the encoding of a form whose fields have not been decoded yet. Where the header has none, the form
// may declare it in a field: browsers fill in _charset_, and PayPal sends charset. That name could mean something else,
// so it counts only for a form that is not UTF-8.
func (f Fields) charset(label string) charset {
	browsers, _ := f.Last("_charset_")
	if label = cmp.Or(label, browsers); label != "" {
		return charsetOf(label)
	}
	if other, sent := f.Last("charset"); sent && !f.isUTF8() {
		return charsetOf(other)
	}
	return charsetOf("")
}

func (f Fields) isUTF8() bool {
	for _, field := range f {
		if !utf8.ValidString(field.Name) || !utf8.ValidString(field.Value) {
			return false
		}
	}
	return true
}

// decode turns a field into UTF-8.
func (f *Field) decode(name, value charset) (err *Error) {
	if f.Name, err = name.decode(f.Name); err == nil {
		f.Value, err = value.decode(f.Value)
	}
	return err
}
