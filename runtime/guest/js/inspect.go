package js

import "bytes"

// inspectPlain shows an object as the prelude's inspect does, if it is plain data, and otherwise gives undefined. Many
// exports log the whole event, which in JavaScript would take longer than the rest of their run. It goes by way of JSON, so
// a -0 of the request that has never been read is shown as 0.
func inspectPlain(c *nativeCall) (any, error) {
	if !c.tuned {
		return undefined, nil
	}
	w := jsonWriter{heap: heap{c.guest}, exact: true}
	written := w.value(c.value(0), 0)
	if c.in.Spend(len(w.out) / scannedPerFuel); !written {
		return undefined, nil
	}
	i := inspection{compact: w.out, maxDepth: c.int(1), maxItems: c.int(2)}
	i.value(0, 0)
	return utf8Text(i.out), nil
}

// inspection lays out JSON that has no spaces. Its methods take where a value begins, and return where it ends.
type inspection struct {
	compact, out       []byte
	maxDepth, maxItems int
}

func (i *inspection) value(at, depth int) int {
	if open := i.compact[at]; (open == '{' || open == '[') && depth <= i.maxDepth {
		return i.list(at, depth)
	}
	end := skipValue(i.compact, at)
	switch i.compact[at] {
	case '{':
		i.out = append(i.out, "[Object]"...)
	case '[':
		i.out = append(i.out, "[Array]"...)
	default:
		i.out = append(i.out, i.compact[at:end]...)
	}
	return end
}

func (i *inspection) list(start, depth int) int {
	open := i.compact[start]
	closing := open + 2
	if i.compact[start+1] == closing {
		i.out = append(i.out, open, closing)
		return start + 2
	}
	at := start // at the bracket, or at a comma
	for items := 0; i.compact[at] != closing; items++ {
		i.out = append(i.out, i.compact[at], ' ')
		if at++; items == i.maxItems {
			i.out, at = append(i.out, "…"...), skipNested(i.compact, start)-1
			break
		}
		if open == '{' {
			at = i.name(at)
		}
		at = i.value(at, depth+1)
	}
	i.out = append(i.out, ' ', closing)
	return at + 1
}

// name takes a member's name and its colon. An identifier needs no quotes.
func (i *inspection) name(at int) int {
	end := skipString(i.compact, at)
	name := i.compact[at:end]
	if bare := name[1 : len(name)-1]; len(bare) > 0 && bare[0]-'0' > 9 && !bytes.ContainsFunc(bare, isNotOfIdentifier) {
		name = bare
	}
	i.out = append(append(i.out, name...), ": "...)
	return end + 1
}

func isNotOfIdentifier(c rune) bool {
	return (c|0x20 < 'a' || c|0x20 > 'z') && (c < '0' || c > '9') && c != '_' && c != '$'
}
