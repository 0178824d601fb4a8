package js

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The tuned engine asks Go first for each JSON.stringify that has no replacer. Go reads the value
// where it lies, and copies from the request's text what has never been read. It takes only plain data, so that no
// code of the script's is left out: at a getter, a toJSON, a proxy or anything else, it leaves it all to QuickJS.

const (
	// maxWrittenBytes and maxWrittenDepth bound the host's memory. A cycle ends at the second.
	maxWrittenBytes = 2 << 20
	maxWrittenDepth = 64
	maxIndent       = 10
)

// jsonWriter writes one value. Its methods report whether they could.
type jsonWriter struct {
	heap
	out   []byte
	units []uint16
	// plain has the prototypes of the last object and of the last array that were found to have no toJSON.
	plain [classArray + 1]uint32
	// exact has it refuse what JSON would leave out or change, such as undefined, NaN and an object's class.
	exact bool
}

var jsonWriters = sync.Pool{New: func() any { return new(jsonWriter) }}

// onStringify replaces the value at an address with its JSON, indented by some spaces, and returns whether it did.
func (g *guest) onStringify(stack []uint64) {
	w := jsonWriters.Get().(*jsonWriter)
	*w = jsonWriter{heap: heap{g}, out: w.out[:0], units: w.units}
	address, written := stack[0], w.value(g.load(stack[0]), 0)
	if spaces := int(min(stack[1], maxIndent)); written && spaces > 0 {
		w.out, written = indented(w.out, spaces)
	}
	g.in.Spend(len(w.out) / scannedPerFuel)
	if stack[0] = 0; written {
		g.store(address, g.newString(w.out))
		stack[0] = 1
	}
	w.guest = nil
	jsonWriters.Put(w)
}

func (w *jsonWriter) value(v value, depth int) bool {
	switch tag := int32(v >> 32); {
	case tag == tagString || tag == tagRope:
		return w.text(v)
	case v.isObject():
		return depth < maxWrittenDepth && w.object(w.objectAt(uint32(v)), depth+1)
	case tag == tagInt:
		w.out = strconv.AppendInt(w.out, int64(v.int()), 10)
	case tag == tagBool:
		w.out = strconv.AppendBool(w.out, v.int() != 0)
	case w.exact && isChangedByJSON(v):
		return false
	case v == null || v == undefined:
		w.out = append(w.out, "null"...)
	case !v.isFloat():
		return false
	case math.IsNaN(v.float()) || math.IsInf(v.float(), 0):
		w.out = append(w.out, "null"...)
	case v.float() == 0: // JavaScript leaves out its sign.
		w.out = append(w.out, '0')
	default:
		w.out = jsontext.AppendFloat(w.out, v.float(), 64)
	}
	return len(w.out) <= maxWrittenBytes
}

func isChangedByJSON(v value) bool {
	f := v.float()
	return v == undefined || v.isFloat() && (math.IsNaN(f) || math.IsInf(f, 0) || f == 0 && math.Signbit(f))
}

func (w *jsonWriter) object(o object, depth int) bool {
	if o.class != classObject && o.class != classArray || w.mayHaveToJSON(o) || w.exact && o.prototype != w.prototypeOf(o.class) {
		return false
	}
	if o.class == classArray {
		return w.array(o, depth)
	}
	w.out = append(w.out, '{')
	for p := range w.properties(o) {
		if !p.enumerable || p.kind == propertyPlain && p.value == undefined && !w.exact {
			continue
		}
		// QuickJS puts the names that are numbers first.
		name, isString := w.nameOf(p.name)
		if !isString || !w.text(name) || endsInDigits(w.out) {
			return false
		}
		w.out = append(w.out, ':')
		if p.kind == propertyPlain && !w.value(p.value, depth) || p.kind != propertyPlain && !w.unread(p) {
			return false
		}
		w.out = append(w.out, ',')
	}
	return w.close('}')
}

func (w *jsonWriter) array(o object, depth int) bool {
	elements, dense := w.elements(o)
	if !dense {
		return false
	}
	w.out = append(w.out, '[')
	for ; len(elements) > 0; elements = elements[valueBytes:] {
		if !w.value(valueAt(elements), depth) {
			return false
		}
		w.out = append(w.out, ',')
	}
	return w.close(']')
}

func (w *jsonWriter) close(bracket byte) bool {
	w.out = append(bytes.TrimSuffix(w.out, []byte(",")), bracket)
	return len(w.out) <= maxWrittenBytes
}

func (w *jsonWriter) mayHaveToJSON(o object) bool {
	return w.has(o, atomToJSON) || !w.isPlainPrototype(o.prototype, o.class)
}

func (w *jsonWriter) isPlainPrototype(prototype uint32, class int) bool {
	for next, links := prototype, 0; next != 0 && next != w.plain[class]; links++ {
		o := w.objectAt(next)
		if links == maxWrittenDepth || o.class != classObject && o.class != classArray || w.has(o, atomToJSON) {
			return false
		}
		next = o.prototype
	}
	w.plain[class] = prototype
	return true
}

// unread writes a member of the request's JSON that has not been built, as parsing and stringifying it would.
func (w *jsonWriter) unread(p property) bool {
	entry, isLazy := w.lazyEntryOf(p)
	if !isLazy || len(w.out)+entry.end-entry.start > maxWrittenBytes {
		return false
	}
	text, from := w.json[entry.start:entry.end], len(w.out)
	w.in.Spend(len(text) / scannedPerFuel)
	if text[0] == '{' || text[0] == '[' {
		for _, class := range []int{classObject, classArray} {
			if !w.isPlainPrototype(w.prototypeOf(class), class) {
				return false
			}
		}
	} else if text[0] == '"' && bytes.IndexByte(text, '\\') < 0 && utf8.Valid(text) {
		w.out = append(w.out, text...)
		return true
	}
	// This fails at a repeated name and at half a surrogate pair. It gives the largest number for what overflows.
	var err error
	w.out, err = jsontext.AppendFormat(w.out, text, asJavaScriptWrites)
	return err == nil && !hasNumberAsName(w.out[from:]) && !bytes.Contains(w.out[from:], []byte("e+308"))
}

var asJavaScriptWrites = json.JoinOptions(jsontext.CanonicalizeRawInts(true), jsontext.CanonicalizeRawFloats(true))

// hasNumberAsName may err towards true.
func hasNumberAsName(compact []byte) bool {
	for at := 0; ; at++ {
		colon := bytes.IndexByte(compact[at:], ':')
		if colon < 0 {
			return false
		}
		if at += colon; endsInDigits(compact[:at]) {
			return true
		}
	}
}

// endsInDigits reports whether a text ends with digits, and nothing else, between quotes.
func endsInDigits(text []byte) bool {
	last := len(text) - 1
	at := last - 1
	for at >= 0 && text[at]-'0' <= 9 {
		at--
	}
	return at >= 0 && at < last-1 && text[at] == '"' && text[last] == '"'
}

func (w *jsonWriter) text(v value) bool {
	if narrow, isFlat := w.narrowCharacters(v); isFlat && len(w.out)+len(narrow) <= maxWrittenBytes {
		w.out = append(w.out, '"')
		for len(narrow) > 0 {
			plain := 0
			for plain < len(narrow) && standsForItself[narrow[plain]] {
				plain++
			}
			if w.out, narrow = append(w.out, narrow[:plain]...), narrow[plain:]; len(narrow) > 0 {
				w.out, narrow = appendCharacter(w.out, rune(narrow[0])), narrow[1:]
			}
		}
	} else if !w.wideText(v) {
		return false
	}
	w.out = append(w.out, '"')
	return len(w.out) <= maxWrittenBytes
}

func (w *jsonWriter) wideText(v value) (ok bool) {
	if w.units, ok = w.appendUnits(w.units[:0], v, maxWrittenBytes, maxWrittenDepth); !ok {
		return false
	}
	w.out = append(w.out, '"')
	for i := 0; i < len(w.units); i++ {
		character := rune(w.units[i])
		if utf16.IsSurrogate(character) && i+1 < len(w.units) {
			if pair := utf16.DecodeRune(character, rune(w.units[i+1])); pair != utf8.RuneError {
				character, i = pair, i+1
			}
		}
		w.out = appendCharacter(w.out, character)
	}
	return true
}

var standsForItself = func() (table [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

func appendCharacter(out []byte, c rune) []byte {
	const special, letters, hex = "\"\\\b\f\n\r\t", `"\bfnrt`, "0123456789abcdef"
	if c >= ' ' && c != '"' && c != '\\' && !utf16.IsSurrogate(c) {
		return utf8.AppendRune(out, c)
	}
	if i := strings.IndexRune(special, c); i >= 0 {
		return append(out, '\\', letters[i])
	}
	return append(out, '\\', 'u', hex[c>>12], hex[c>>8&15], hex[c>>4&15], hex[c&15])
}

// indented lays out compact JSON as JavaScript does. The libraries' ways have no limit on what deep nesting adds.
func indented(compact []byte, spaces int) (out []byte, ok bool) {
	out, depth := make([]byte, 0, 2*len(compact)), 0
	newLine := func() {
		out = append(out, '\n')
		for range depth * spaces {
			out = append(out, ' ')
		}
	}
	for at := 0; at < len(compact) && len(out) <= maxWrittenBytes; at++ {
		switch c := compact[at]; {
		case c == '"':
			end := skipString(compact, at)
			out, at = append(out, compact[at:end]...), end-1
		case (c == '{' || c == '[') && compact[at+1] == c+2: // The closing bracket follows.
			out, at = append(out, c, c+2), at+1
		case c == '{' || c == '[':
			out, depth = append(out, c), depth+1
			newLine()
		case c == '}' || c == ']':
			depth--
			newLine()
			out = append(out, c)
		case c == ',':
			out = append(out, c)
			newLine()
		case c == ':':
			out = append(out, ": "...)
		default:
			out = append(out, c)
		}
	}
	return out, len(out) <= maxWrittenBytes
}
