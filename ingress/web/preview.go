package web

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"mime"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookwell/hookwell/domain"
)

// A browser's time to lay out a line of text in mixed directions grows with the square of its length, so a preview
// bounds each line as well as the whole.
const (
	maxPreviewBytes = 48 << 10
	maxPreviewLine  = 4 << 10
	// maxErrorLine keeps a stack trace in sight below its message.
	maxErrorLine = 600
	maxDumpBytes = 1 << 10
	// maxIndentDepth bounds indentation, which would otherwise multiply the size of deeply nested JSON.
	maxIndentDepth = 24
)

// preview is as much of a stranger's or a guest's text as a page shows.
type preview struct {
	Text string
	// Bytes is the size of the whole, and Cut says that Text is not all of it.
	Bytes int
	Cut   bool
}

// previewText keeps the start of each long line and, of many lines, the first and the last.
func previewText(text string, maxLine int) preview {
	p := preview{Bytes: len(text)}
	var out strings.Builder
	for line := range strings.Lines(text) {
		if len(line) > maxLine {
			line, p.Cut = strings.ToValidUTF8(line[:maxLine], "")+leftOut(len(line)-maxLine), true
		}
		out.WriteString(line)
	}
	// A template would turn a zero byte into the replacement character.
	if p.Text = strings.ReplaceAll(out.String(), "\x00", "␀"); len(p.Text) > maxPreviewBytes {
		head, tail := p.Text[:maxPreviewBytes*3/4], p.Text[len(p.Text)-maxPreviewBytes/4:]
		p.Text, p.Cut = strings.ToValidUTF8(head+leftOut(len(p.Text)-maxPreviewBytes)+tail, ""), true
	}
	return p
}

func leftOut(bytes int) string { return fmt.Sprintf(" [… %s left out]\n", size(bytes)) }

// previewBytes shows content as it is or, if it is not text, as a dump of its start.
func previewBytes(content []byte) preview {
	if utf8.Valid(content) {
		return previewText(string(content), maxPreviewLine)
	}
	return preview{hex.Dump(content[:min(len(content), maxDumpBytes)]), len(content), len(content) > maxDumpBytes}
}

// previewJSON indents the start of some JSON, and shows anything else as it is.
func previewJSON(content []byte) preview {
	if !utf8.Valid(content) || !domain.IsJSON(content) {
		return previewBytes(content)
	}
	text, whole := indent(content, maxPreviewBytes-maxPreviewLine)
	p := previewText(text, maxPreviewLine)
	p.Bytes, p.Cut = len(content), p.Cut || !whole
	return p
}

// indent lays out valid JSON until it has about limit bytes. It copies each token as it is written, so large integers
// stay exact, and members keep their order and their repeats.
func indent(content []byte, limit int) (text string, whole bool) {
	var out bytes.Buffer
	tokens := jsontext.NewDecoder(bytes.NewBuffer(content), domain.AnyJSON)
	newLine := func(depth int) { out.WriteString("\n" + strings.Repeat("  ", min(depth, maxIndentDepth))) }
	for out.Len() < limit {
		depth, offset := tokens.StackDepth(), tokens.InputOffset()
		container, before := tokens.StackIndex(depth)
		token, err := tokens.ReadToken()
		if err != nil {
			return out.String(), errors.Is(err, io.EOF)
		}
		switch closes := token.Kind() == '}' || token.Kind() == ']'; {
		case closes && before > 0:
			newLine(depth - 1)
		case closes, depth == 0:
		case container == '{' && before%2 == 1:
			out.WriteString(": ")
		case before > 0:
			out.WriteByte(',')
			fallthrough
		default:
			newLine(depth)
		}
		written := bytes.TrimLeft(content[offset:tokens.InputOffset()], " \t\r\n,:")
		limit += max(len(written)-maxPreviewLine, 0) // a long line is cut, which leaves room for what follows
		out.Write(written)
	}
	return out.String() + "\n[… the rest is left out]", false
}

// download answers with bytes as a file. Its type is none that a browser would show or run.
func (r *request) download(name string, content []byte) error {
	r.w.Header().Set("Content-Type", "application/octet-stream")
	r.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	_, _ = r.w.Write(content) // fails only when the client has gone
	return nil
}

// extensionOf returns the end of a name for a file with this content.
func extensionOf(content []byte) string {
	switch {
	case domain.IsJSON(content):
		return ".json"
	case utf8.Valid(content):
		return ".txt"
	}
	return ".bin"
}
