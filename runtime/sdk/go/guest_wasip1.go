package hookwell

import (
	"fmt"
	"os"
	"runtime/debug"
	"unsafe"

	"github.com/hookwell/hookwell/runtime/sdk/go/internal/bridge"
)

// The parts that hostRead copies.
const (
	partHead = iota
	partBody
	partJSON
	partReplyError
	partReplyMeta
	partReplyBody
)

//go:wasmimport hookwell read
//go:noescape
func hostRead(part uint32, into *byte)

//go:wasmimport hookwell result
//go:noescape
func hostResult(text *byte, length uint32)

//go:wasmimport hookwell fail
func hostFail(message string)

//go:wasmimport hookwell random
//go:noescape
func hostRandom(into unsafe.Pointer, length uint32)

func read(part, length uint32) []byte {
	content := make([]byte, length)
	if length > 0 {
		hostRead(part, &content[0])
	}
	return content
}

// guest is set up before the snapshot.
var guest struct {
	calls     *calls
	generator *generator
}

//go:wasmexport hookwell_start
func start() (flags uint32) {
	const reseeds = 1
	if registered == nil {
		mainMain()
	}
	if registered == nil {
		hostFail("main must call hookwell.Handle")
	}
	guest.calls = newCalls()
	if guest.generator = findGenerator(); guest.generator != nil {
		warm()
		flags = reseeds
	}
	bridge.Call = guest.calls.callUnless
	return flags
}

//go:wasmexport hookwell_run
func run(headLength, bodyLength, jsonLength, _ uint32) {
	if guest.generator != nil {
		guest.generator.reseed()
	}
	defer func() {
		if cause := recover(); cause != nil {
			_, _ = os.Stderr.Write(debug.Stack())
			hostFail(fmt.Sprint("panic: ", cause))
		}
	}()
	d := &Delivery{head: read(partHead, headLength), Body: read(partBody, bodyLength), host: guest.calls.call}
	if d.payload = d.Body; jsonLength > 0 {
		d.payload = read(partJSON, jsonLength)
	}
	largeValues.watch(d.payload)
	result, err := registered.run(d)
	if err != nil {
		hostFail(err.Error())
	}
	hostResult(unsafe.SliceData(result), uint32(len(result)))
}
