package meter

const (
	vectorBytes = 16
	vectorLoad  = 0
	vectorStore = 11
	// maxShortClear is the length up to which a loop is quicker than wazero's fill.
	maxShortClear = 1024
)

// width is a way to move so many bytes at once.
type width struct {
	bytes             int64
	load, store, zero []byte
}

var widths = []width{
	{vectorBytes, []byte{opVector, vectorLoad}, []byte{opVector, vectorStore}, append([]byte{opVector, vectorConst}, make([]byte, vectorBytes)...)},
	{8, []byte{opI64Load}, []byte{opI64Store}, []byte{opI64Const, 0}},
	{4, []byte{opI32Load}, []byte{opFirstStore}, []byte{opI32Const, 0}},
	{1, []byte{opI32Load8U}, []byte{opI32Store8}, []byte{opI32Const, 0}},
}

func (w *goWriter) accessWith(code []byte, offset int64) {
	w.out = appendU32(append(append(w.out, code...), 0), uint32(offset))
}

// writeKnownBulk writes a copy or a fill as loads and stores. All loads come first, since a copy may overlap itself.
func (w *goWriter) writeKnownBulk(s *step) {
	if s.kind == copyKnown {
		w.emit(opLocalSet, w.added(localFrom))
	}
	w.emit(opLocalSet, w.added(localTo))
	by := widths[0]
	for i := 1; by.bytes > s.n; i++ {
		by = widths[i]
	}
	pieces := (s.n + by.bytes - 1) / by.bytes
	place := func(piece int64) int64 { return min(piece*by.bytes, s.n-by.bytes) }
	if s.kind == copyKnown {
		w.probe(w.added(localFrom), int64(s.offsets[1])+s.n)
	}
	for piece := range pieces {
		if w.emit(opLocalGet, w.added(localTo)); s.kind == clearKnown {
			w.op(by.zero...)
		} else {
			w.emit(opLocalGet, w.added(localFrom))
			w.accessWith(by.load, int64(s.offsets[1])+place(piece))
		}
	}
	for piece := pieces - 1; piece >= 0; piece-- {
		w.accessWith(by.store, int64(s.offsets[0])+place(piece))
	}
}

// writeShortClear writes a fill with zeros whose length is known only when it runs.
func (w *goWriter) writeShortClear(s *step) {
	to, left, by := w.added(localTo), w.added(localFrom), widths[0]
	clearAtTo := func() {
		w.op(by.zero...)
		w.accessWith(by.store, 0)
	}
	w.emit(opLocalSet, left)
	w.op(opDrop)
	w.emit(opLocalSet, to)
	w.emit(opLocalGet, left)
	w.op(opI32Const, vectorBytes, opI32Sub)
	w.constant(opI32Const, maxShortClear)
	w.op(opI32LtU)
	w.open(opIf)
	// From the end down, for as long as a whole vector is left. The last store covers what remains.
	w.open(opLoop)
	w.emit(opLocalGet, left)
	w.op(opI32Const, vectorBytes, opI32Sub)
	w.emit(opLocalTee, left)
	w.emit(opLocalGet, to)
	w.op(opI32Add)
	clearAtTo()
	w.emit(opLocalGet, left)
	w.op(opI32Const, vectorBytes, opI32GtU, opBrIf, 0)
	w.close()
	w.emit(opLocalGet, to)
	clearAtTo()
	w.op(opElse)
	w.emit(opLocalGet, to)
	w.op(opI32Const, 0)
	w.emit(opLocalGet, left)
	w.op(s.text...)
	w.close()
}
