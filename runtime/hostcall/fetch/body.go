package fetch

import (
	"bufio"
	"bytes"
	"mime"
	"net/textproto"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookwell/hookwell/domain"
)

var jsonSyntax = syntax{placeholder, func(value, _ string) string {
	quoted, _ := jsontext.AppendQuote(nil, value)
	return string(quoted[1 : len(quoted)-1])
}}

// body fills a body field by field, as its Content-Type divides it. Every byte but a placeholder's stays as it is.
func (f *filler) body(body []byte, contentType string) []byte {
	if !bytes.Contains(body, []byte("secret")) {
		return body
	}
	mediaType, parameters, _ := mime.ParseMediaType(contentType)
	switch text := string(body); {
	case mediaType == "application/x-www-form-urlencoded":
		return []byte(f.form(text, domain.Field, domain.InBody))
	case mediaType == "multipart/form-data" && parameters["boundary"] != "":
		return []byte(f.multipart(text, parameters["boundary"]))
	case !strings.HasSuffix(mediaType, "json"):
		return []byte(f.fill(text, domain.InBody, plainSyntax))
	case jsontext.Value(body).IsValid(domain.AnyJSON):
		return f.json(text)
	default:
		return []byte(f.fill(text, domain.InBody, jsonSyntax))
	}
}

// form fills a query or a form. What is not a field's value is in the whole.
func (f *filler) form(text string, field func(name string) domain.Place, whole domain.Place) string {
	if !mayHoldPlaceholder(text) {
		return text
	}
	var out strings.Builder
	for pair := range strings.SplitAfterSeq(text, "&") {
		escapedName, value, hasValue := strings.Cut(pair, "=")
		out.WriteString(f.fill(escapedName, whole, formSyntax))
		if !hasValue {
			continue
		}
		place := whole
		if name, err := url.QueryUnescape(escapedName); err == nil && len(name) <= domain.MaxPlaceNameBytes {
			place = field(name)
		}
		out.WriteByte('=')
		out.WriteString(f.fill(value, place, formSyntax))
	}
	return out.String()
}

// multipart splits the body itself, because package mime/multipart does not say where a part lies.
func (f *filler) multipart(text, boundary string) string {
	var out strings.Builder
	for part := range strings.SplitAfterSeq(text, "--"+boundary) {
		headers, content, found := strings.Cut(part, "\r\n\r\n")
		if !found || !mayHoldPlaceholder(content) {
			out.WriteString(f.fill(part, domain.InBody, plainSyntax))
			continue
		}
		out.WriteString(f.fill(headers, domain.InBody, plainSyntax) + "\r\n\r\n")
		out.WriteString(f.fill(content, placeOfPart(headers), plainSyntax))
	}
	return out.String()
}

// placeOfPart returns the field that a part with these headers is. A file is no field.
func placeOfPart(headers string) domain.Place {
	lines := strings.NewReader(strings.TrimPrefix(headers, "\r\n") + "\r\n\r\n")
	header, _ := textproto.NewReader(bufio.NewReader(lines)).ReadMIMEHeader()
	_, parameters, _ := mime.ParseMediaType(header.Get("Content-Disposition"))
	name, named := parameters["name"]
	if _, isFile := parameters["filename"]; isFile || !named || len(name) > domain.MaxPlaceNameBytes {
		return domain.InBody
	}
	return domain.Field(name)
}

// json fills the strings of a valid JSON text. A string's field is its whole path, so that an object of a
// stranger's, nested in the body, cannot have a member that passes for the export's own.
func (f *filler) json(text string) (out []byte) {
	decoder := jsontext.NewDecoder(strings.NewReader(text), domain.AnyJSON)
	var path []string // the member or index that is open at each depth
	for copied := 0; ; {
		start, depth := int(decoder.InputOffset()), decoder.StackDepth()
		container, count := decoder.StackIndex(depth)
		token, err := decoder.ReadToken()
		if err != nil {
			return append(out, text[copied:]...)
		}
		isName := container == '{' && count%2 == 0
		if path = path[:min(len(path), depth)]; isName {
			path = append(path[:depth-1], token.String())
		} else if container == '[' {
			path = append(path[:depth-1], strconv.FormatInt(count, 10))
		}
		end := int(decoder.InputOffset())
		if !mayHoldPlaceholder(text[start:end]) {
			continue
		}
		place := domain.InBody
		if !isName {
			place = placeOfMember(path)
		}
		out = append(append(out, text[copied:start]...), f.fill(text[start:end], place, jsonSyntax)...)
		copied = end
	}
}

// placeOfMember returns the field with that path, unless no approval could name it.
func placeOfMember(path []string) domain.Place {
	size := -len(".")
	for _, name := range path {
		if size += len(".") + len(name); size > domain.MaxPlaceNameBytes {
			return domain.InBody
		}
	}
	if len(path) == 0 {
		return domain.InBody
	}
	return domain.Field(strings.Join(path, "."))
}
