package domain

import (
	"bytes"
	"encoding/base64"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/domain/content"
)

// Input is what an export is called with, in parts, so that the body is neither escaped nor parsed
// until a guest wants it.
type Input struct {
	// Head is the JSON object {"webhook":{…},"request":{…}}. Its request comes last, is never empty, and
	// lacks body, bodyBase64 and json. It is set in params mode too, where it is context and not the argument.
	Head []byte
	// Body is the request body or, in params mode, the params object.
	Body []byte
	// JSON is the text that request.json is parsed from, where that is not Body. The text may be invalid.
	JSON []byte
	// Params says that the export's argument is Body alone.
	Params bool
}

// JSONText returns the text that request.json is parsed from.
func (in Input) JSONText() []byte {
	if len(in.JSON) > 0 {
		return in.JSON
	}
	return in.Body
}

// Text returns the text of request.body, and whether that is the body's exact bytes. It is not when they are not
// UTF-8, or when request.charset says that they were decoded.
func (in Input) Text() (text []byte, exact bool) {
	if len(in.JSON) > 0 && gjson.GetBytes(in.Head, "request.charset").Exists() {
		return in.JSON, false
	}
	return in.Body, utf8.Valid(in.Body)
}

// Argument returns the export's whole argument as JSON, as the plain contract gives it on stdin.
func (in Input) Argument() []byte {
	if in.Params {
		return in.Body
	}
	out := make([]byte, 0, len(in.Head)+len(in.Body)*9/4+64)
	out = append(out, bytes.TrimSuffix(in.Head, []byte("}}"))...)
	out = append(out, `,"body":`...)
	text, exact := in.Text()
	// The only error is invalid UTF-8, which has by then been written as U+FFFD.
	out, _ = jsontext.AppendQuote(out, text)
	if !exact {
		out = append(out, `,"bodyBase64":"`...)
		out = append(base64.StdEncoding.AppendEncode(out, in.Body), '"')
	}
	out = append(out, `,"json":`...)
	if text := in.JSONText(); IsJSON(text) {
		out = append(out, text...)
	} else {
		out = append(out, "null"...)
	}
	return append(out, "}}"...)
}

// IsJSON reports whether text is one JSON value, as JavaScript's JSON.parse would judge it.
func IsJSON(text []byte) bool { return content.IsJSON(text) }

// AnyJSON lets through what senders and exports really produce.
var AnyJSON = content.AnyJSON
