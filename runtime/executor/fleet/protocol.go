package fleet

import (
	"fmt"

	"github.com/hookwell/hookwell/runtime/executor/sandbox/link"
	"github.com/hookwell/hookwell/runtime/executor/wire"
)

// protocolVersion changes whenever these frames or package wire do.
const protocolVersion = 1

// The frames from a worker. It numbers its claims (Header.Run), and its questions (Header.Call), whose
// answers repeat the number.
const (
	kindReady      link.Kind = iota + 1 // the worker takes tickets from now on
	kindClaim                           // asks for the run of a ticket
	kindCall                            // asks with a Call
	kindWantModule                      // asks with a module's hash
	kindReset                           // the run is starting again
	kindOutcome                         // an Outcome, for a run or a check
	kindDraining                        // the worker takes no more tickets
	kindLeave                           // the worker has sent its last outcome
)

// The frames from the server.
const (
	kindRun      link.Kind = iota + 64 // answers a claim with a Run
	kindCheck                          // answers a claim with a Run, of which only the program counts
	kindHeld                           // answers a claim: another attempt is under way
	kindGone                           // answers a claim: the ticket stands for nothing any more
	kindReply                          // answers a call with a Reply
	kindModule                         // answers with the module
	kindNoModule                       // answers with why there is none
	kindCancel                         // the claim's outcome is no longer wanted
)

type frame struct {
	link.Header
	payload []byte
}

// readFrames hands each frame to handle, until either fails.
func readFrames(from *pipe, handle func(frame) error) error {
	in := link.NewReader(from)
	for {
		header, size, err := in.Next()
		if err != nil {
			return err
		}
		if size > wire.MaxMessageBytes {
			return fmt.Errorf("a frame of %d bytes, where %d are allowed", size, wire.MaxMessageBytes)
		}
		payload, err := in.Payload(nil)
		if err == nil {
			err = handle(frame{header, payload})
		}
		if err != nil {
			return err
		}
	}
}

func verbatim[T string | []byte](payload T) func([]byte) []byte {
	return func(out []byte) []byte { return append(out, payload...) }
}
