package audit

import (
	"bufio"
	"io"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/tree"
)

const bufferSize = 256 << 10

// Export writes the log from a position on, with its seals and a new checkpoint. If a stored event is not the
// one that was written it fails, and what it has written does not verify.
func Export(w io.Writer, signer *tree.Signer, from uint64) error {
	checkpoint, err := signer.Checkpoint()
	if err != nil {
		return err
	}
	from, size := max(from, 1), uint64(checkpoint.N)
	if err := CheckStart(from, size); err != nil {
		return err
	}
	frontier, err := signer.FrontierAt(from - 1)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, bufferSize)
	for s := (seal{from: from, size: size, first: from, before: frontier.Bytes()}); ; s.first, s.prints, s.before = s.last+1, s.prints[:0], nil {
		s.last = min(size, s.first-1+blockSize)
		err := signer.Lines(s.first, s.last, func(line []byte, leaf tlog.Hash) error {
			frontier.Append(leaf, nil)
			s.prints = append(s.prints, leaf[:tree.PrintSize]...)
			return writeLine(out, line)
		})
		if err != nil {
			return err
		}
		if s.last == size {
			if frontier.Root() != checkpoint.Tree {
				return tree.Tampered("the events do not add up to the tree's root: `hookwell audit replay` may say where")
			}
			if err := writeSeal(out, signer, s, sealLine{Type: typeCheckpoint, Checkpoint: checkpoint.Note}); err != nil {
				return err
			}
			return out.Flush()
		}
		if err := writeSeal(out, signer, s, sealLine{Type: typeSeal}); err != nil {
			return err
		}
	}
}

// CheckStart refuses an export that would start beyond the end of a log of that size.
func CheckStart(from, size uint64) error {
	if from > size+1 {
		return domain.Invalid("the export cannot start at event %d: the log has %d", from, size)
	}
	return nil
}

func writeSeal(out *bufio.Writer, signer *tree.Signer, s seal, line sealLine) (err error) {
	if line.Seal, err = signer.Sign(s.text()); err != nil {
		return err
	}
	text, err := json.Marshal(line)
	if err != nil {
		return err
	}
	return writeLine(out, text)
}

func writeLine(out *bufio.Writer, line []byte) error {
	_, _ = out.Write(line) // the next write repeats its error
	return out.WriteByte('\n')
}
