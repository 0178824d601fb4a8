package content

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"io"
	"mime"
	"mime/multipart"
	"strings"
)

var errMultipart = &Error{
	InvalidMultipart, "the multipart body is cut short, or does not match the boundary in its Content-Type",
}

// browserEscapes undoes what browsers do to the names of fields and files.
var browserEscapes = strings.NewReplacer("%22", `"`, "%0D", "\r", "%0A", "\n")

func (b *Body) readMultipart(boundary, label string) *Error {
	b.FormType = Multipart
	if len(b.JSON) == 0 {
		return nil
	}
	// mime/multipart takes a body that stops among a part's headers for a whole one.
	if !bytes.Contains(b.JSON, []byte("--"+boundary+"--")) {
		return errMultipart
	}
	parts := multipart.NewReader(bytes.NewReader(b.JSON), boundary)
	var labels []string // of each field's own Content-Type
	for count := 0; ; count++ {
		part, err := parts.NextPart()
		switch {
		case err == io.EOF: //nolint:errorlint // A wrapped EOF is a body that was cut short.
			return b.decodeParts(label, labels)
		case err != nil:
			return errMultipart
		case count == MaxFields:
			return errTooManyFields
		}
		value, err := io.ReadAll(transferDecoded(part))
		if err != nil {
			return errMultipart
		}
		name, fileName := namesOf(part.Header.Get("Content-Disposition"))
		contentType := part.Header.Get("Content-Type")
		if name == "" || fileName != "" {
			// A part with no name is no field, and is kept as a file so that it is not lost.
			b.Files = append(b.Files, File{name, fileName, cmp.Or(contentType, "text/plain"), len(value), value})
			continue
		}
		_, parameters, _ := strings.Cut(contentType, ";")
		b.Form, labels = append(b.Form, Field{name, string(value)}), append(labels, parameter(parameters, "charset"))
	}
}

// transferDecoded undoes base64. mime/multipart has already undone quoted-printable.
func transferDecoded(part *multipart.Part) io.Reader {
	if strings.EqualFold(part.Header.Get("Content-Transfer-Encoding"), "base64") {
		return base64.NewDecoder(base64.StdEncoding, part)
	}
	return part
}

func namesOf(disposition string) (field, file string) {
	_, parameters, _ := strings.Cut(disposition, ";")
	file = browserEscapes.Replace(parameter(parameters, "filename"))
	if extended := parameter(parameters, "filename*"); extended != "" {
		_, decoded, _ := mime.ParseMediaType("a; filename*=" + extended)
		file = cmp.Or(decoded["filename"], file, extended)
	}
	return browserEscapes.Replace(parameter(parameters, "name")), file
}

func (b *Body) decodeParts(label string, labels []string) (err *Error) {
	declared := b.Form.charset(label)
	for i := 0; i < len(b.Form) && err == nil; i++ {
		own := declared
		if labels[i] != "" {
			own = charsetOf(labels[i])
		}
		err = b.Form[i].decode(declared, own)
	}
	for i := 0; i < len(b.Files) && err == nil; i++ {
		names := Field{b.Files[i].Field, b.Files[i].Name}
		err = names.decode(declared, declared)
		b.Files[i].Field, b.Files[i].Name = names.Name, names.Value
	}
	return err
}
