package bundle

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	inlineMapMark = "\n//# sourceMappingURL=data:application/json;base64,"
	// maxFullMapBytes is the size above which a source map is cut down. With a large SDK, a full one is half of the
	// script, and more than the driver will read.
	maxFullMapBytes = 2 << 20
	base64Digits    = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
)

func withoutInlineMap(script []byte) []byte {
	return script[:bytes.LastIndex(script, []byte(inlineMapMark))]
}

// withLeanMap leaves a large source map with one mapping for each line. Traces then have right lines, and columns
// that point to the start of the statement.
func withLeanMap(script []byte) []byte {
	code := withoutInlineMap(script)
	encoded := bytes.TrimSpace(script[len(code)+len(inlineMapMark):])
	if len(encoded) <= maxFullMapBytes {
		return script
	}
	text, _ := base64.StdEncoding.AppendDecode(nil, encoded) // esbuild has just written it.
	mappings := gjson.GetBytes(text, "mappings")
	before, after := text[:mappings.Index], text[mappings.Index+len(mappings.Raw):]
	lean := slices.Concat(before, quote(firstOfEachLine(mappings.Str)), after)
	return base64.StdEncoding.AppendEncode(slices.Concat(code, []byte(inlineMapMark)), lean)
}

// firstOfEachLine drops the other mappings. A mapping is a column, and then how far its file, line and column are
// from those of the mapping before, so what the dropped ones moved is added to the next that is kept.
func firstOfEachLine(mappings string) string {
	var out []byte
	var moved [3]int
	for line := range strings.SplitSeq(mappings, ";") {
		for i, mapping := range strings.Split(line, ",") {
			numbers := readVLQs(mapping)
			if len(numbers) <= len(moved) {
				continue
			}
			for field := range moved {
				moved[field] += numbers[1+field]
			}
			if i == 0 {
				out, moved = appendVLQs(out, 0, moved[0], moved[1], moved[2]), [3]int{}
			}
		}
		out = append(out, ';')
	}
	return string(out)
}

// A VLQ has a number's sign in its lowest bit, and is written five bits to a digit. The sixth says that more follow.
const (
	vlqBits = 5
	vlqMore = 1 << vlqBits
)

func readVLQs(text string) (numbers []int) {
	bits, shift := 0, 0
	for _, digit := range []byte(text) {
		value := strings.IndexByte(base64Digits, digit)
		bits, shift = bits|(value%vlqMore)<<shift, shift+vlqBits
		if value < vlqMore {
			numbers, bits, shift = append(numbers, (bits>>1)*(1-2*(bits&1))), 0, 0
		}
	}
	return numbers
}

func appendVLQs(out []byte, numbers ...int) []byte {
	for _, n := range numbers {
		bits := max(n<<1, -n<<1|1)
		if n == 0 {
			bits = 0
		}
		for ; bits >= vlqMore; bits >>= vlqBits {
			out = append(out, base64Digits[bits%vlqMore|vlqMore])
		}
		out = append(out, base64Digits[bits])
	}
	return out
}
