package js

import "bytes"

const (
	// preparingFuel is about half a second. No further preparation begins once that much has gone on them.
	preparingFuel = 2_500_000_000
	// maxTextBytes keeps one preparation short.
	maxTextBytes = 32 << 10
)

// prepare does the work that libraries have asked to have done before the snapshot: see prelude/6-prepare.ts.
// A program that gets no snapshot is spared it, since each of its runs would do all of it.
func (g *guest) prepare() {
	limit := g.in.FuelUsed() + preparingFuel
	for g.enter(entryPrepareNext, boolean(!g.drewSecrets && g.in.FuelUsed() < limit)) == boolean(true) {
		continue
	}
}

// textsWith gives the strings of the program that hold a mark, newest first. On another build it finds none.
func textsWith(c *nativeCall) (any, error) {
	mark, w := c.bytes(0), jsonWriter{heap: heap{c.guest}, out: []byte("[")}
	if !c.tuned {
		return jsonText("[]"), nil
	}
	for text := range w.strings() {
		data, wide := w.characters(text)
		if len(data) > maxTextBytes || !wide && !bytes.Contains(data, mark) {
			continue
		}
		if from := len(w.out); w.text(text) && bytes.Contains(w.out[from:], mark) {
			w.out = append(w.out, ',')
		} else {
			w.out = w.out[:from]
		}
	}
	w.close(']')
	return jsonText(w.out), nil
}
