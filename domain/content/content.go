// Package content reads a request's body and query. It is the one reading that everything shares: the export's input,
// a signature's fields, the delivery id and handshakes. So a request cannot show one value to a check and another to
// the export.
package content

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxFields is the most fields and files that a form may have.
const MaxFields = 100_000

// maxDecodedBytes bounds what an export is given besides the raw body. With the largest body it fits in one message
// to the sandbox.
const maxDecodedBytes = 45 << 20

// The media types of forms.
const (
	URLEncoded = "application/x-www-form-urlencoded"
	Multipart  = "multipart/form-data"
)

// The reasons for an Error.
const (
	FormTooLarge       = "form_too_large"
	InvalidMultipart   = "invalid_multipart"
	UnsupportedCharset = "unsupported_charset"
)

// Error says why a body cannot be read. It quotes nothing of the request, so it may be logged.
type Error struct {
	Reason string
	Detail string
}

func (e *Error) Error() string { return e.Detail }

var (
	errTooManyFields = &Error{FormTooLarge, "the form has more than 100,000 fields"}
	errTooLarge      = &Error{FormTooLarge,
		fmt.Sprintf("the body takes over %d MiB once it is decoded", maxDecodedBytes>>20)}
	errCharset = &Error{UnsupportedCharset, "the declared charset is not one of the WHATWG Encoding Standard"}
)

// Body is a request's body and what it means.
type Body struct {
	// Raw is the bytes as they arrived, which is what signatures cover.
	Raw []byte
	// JSON is the text that JSON is read from: Raw without a byte order mark and in UTF-8, or a form's field "payload".
	// It is not validated.
	JSON []byte
	// Charset is set when JSON is the whole body, decoded from an encoding other than UTF-8.
	Charset string
	// FormType is URLEncoded or Multipart for a form, and otherwise "".
	FormType string
	Form     Fields
	Files    []File
	// Err is set when the body cannot be read. Only Raw is set with it.
	Err *Error
}

// File is an upload in a multipart form.
type File struct {
	Field string `json:"field"`
	Name  string `json:"name"`
	Type  string `json:"type"`
	Size  int    `json:"size"`
	Bytes []byte `json:"bytesBase64"`
}

var byteOrderMark = []byte("\ufeff")

// Read reads a body by its Content-Type. A JSON body in UTF-8 is neither copied nor scanned.
func Read(contentType string, raw []byte) Body {
	b := Body{Raw: raw, JSON: bytes.TrimPrefix(raw, byteOrderMark)}
	mediaType, parameters, _ := strings.Cut(contentType, ";")
	mediaType = strings.ToLower(strings.TrimSpace(mediaType))
	var err *Error
	switch label := parameter(parameters, "charset"); mediaType {
	case Multipart:
		err = b.readMultipart(parameter(parameters, "boundary"), label)
	case URLEncoded:
		// curl labels JSON as a form unless it is told otherwise.
		if asText := b; asText.readText(label) == nil && IsJSON(asText.JSON) {
			b = asText
		} else {
			err = b.readURLEncoded(label)
		}
	default:
		// Tools write such labels as "binary" beside a type that is not text.
		if err = b.readText(label); !isText(mediaType) {
			err = nil
		}
	}
	if payload, sent := b.Form.Last("payload"); sent {
		b.JSON = []byte(payload)
	}
	if err == nil && b.decodedSize() > maxDecodedBytes {
		err = errTooLarge
	}
	if err != nil {
		return Body{Raw: raw, Err: err}
	}
	return b
}

func isText(mediaType string) bool {
	return strings.HasPrefix(mediaType, "text/") || strings.HasSuffix(mediaType, "json") ||
		strings.HasSuffix(mediaType, "xml")
}

// decodedSize is about how much an export's input holds besides the raw body. It has each field twice.
func (b *Body) decodedSize() int {
	size := 0
	if b.HasOwnJSON() {
		size = len(b.JSON)
	}
	for _, field := range b.Form {
		size += 2 * (quotedSize(field.Name) + quotedSize(field.Value))
	}
	for _, file := range b.Files {
		size += quotedSize(file.Field) + quotedSize(file.Name) + quotedSize(file.Type)
		size += base64.StdEncoding.EncodedLen(file.Size)
	}
	return size
}

// quotedSize is the length of a text as a JSON string.
func quotedSize(text string) int {
	size := len(text) + len(`"":`)
	for _, c := range []byte(text) {
		if c == '"' || c == '\\' || c == '\n' || c == '\r' || c == '\t' {
			size++
		} else if c < ' ' {
			size += len(`u0000`)
		}
	}
	return size
}

// HasOwnJSON reports whether JSON is another text than Raw.
func (b *Body) HasOwnJSON() bool {
	return len(b.JSON) != len(b.Raw) || b.Charset != "" || b.Form.has("payload")
}

// IsJSON reports whether text is one JSON value, as JavaScript's JSON.parse would judge it.
func IsJSON(text []byte) bool {
	return jsontext.Value(text).IsValid(AnyJSON) && utf8.Valid(text)
}

// AnyJSON lets through what senders and exports really produce: repeated names and escaped lone surrogates.
var AnyJSON = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// parameter returns a value from the part of a header that follows its first semicolon. mime.ParseMediaType refuses
// the whole header over what senders commonly leave unquoted, such as boundary=----=_Part_1 and name=tags[].
func parameter(parameters, wanted string) string {
	for parameters != "" {
		end := strings.IndexAny(parameters, "=;")
		if end < 0 {
			break
		}
		name, hasValue, value := strings.TrimSpace(parameters[:end]), parameters[end] == '=', ""
		if parameters = parameters[end+1:]; hasValue {
			value, parameters = cutValue(strings.TrimLeft(parameters, " \t"))
		}
		if strings.EqualFold(name, wanted) {
			return value
		}
	}
	return ""
}

// cutValue takes a parameter's value from the start of text, and returns what follows its semicolon.
func cutValue(text string) (value, rest string) {
	if !strings.HasPrefix(text, `"`) {
		value, rest, _ = strings.Cut(text, ";")
		return strings.TrimSpace(value), rest
	}
	var unquoted strings.Builder
	i := 1
	for ; i < len(text) && text[i] != '"'; i++ {
		// Any other backslash is part of a Windows path.
		if text[i] == '\\' && i+1 < len(text) && (text[i+1] == '"' || text[i+1] == '\\') {
			i++
		}
		unquoted.WriteByte(text[i])
	}
	_, rest, _ = strings.Cut(text[i:], ";")
	return unquoted.String(), rest
}
