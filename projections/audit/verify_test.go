package audit_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore/tree"
	"github.com/hookwell/hookwell/projections/audit"
	"github.com/hookwell/hookwell/projections/logtest"
)

func splitLines(export []byte) [][]byte { return slices.Collect(bytes.Lines(export)) }

// firstDifferentLine is the line that verify must name.
func firstDifferentLine(original, changed []byte) uint64 {
	same := 0
	for same < min(len(original), len(changed)) && original[same] == changed[same] {
		same++
	}
	return uint64(bytes.Count(original[:same], []byte("\n"))) + 1
}

func TestAnyChangeIsCaughtAtItsLine(t *testing.T) {
	f, random := filled(t, 1100), rand.New(rand.NewPCG(6, 1))
	for _, from := range []uint64{1, 700, f.store.Log.Durable() - 20} {
		export := f.export(from)
		lines := splitLines(export)
		// Half of the changes go where the format has its seams.
		seams := []int{0, 1, len(lines) - 2, len(lines) - 1}
		for i := 1024; i < len(lines)-1; i += 1025 {
			seams = append(seams, i-1, i, i+1)
		}
		pick := func() int {
			if random.IntN(2) == 0 {
				return seams[random.IntN(len(seams))]
			}
			return random.IntN(len(lines))
		}
		for name, change := range map[string]func(lines [][]byte, i, at int) [][]byte{
			"edit": func(lines [][]byte, i, at int) [][]byte {
				lines[i] = bytes.Clone(lines[i])
				lines[i][at] ^= 1 << random.IntN(8)
				return lines
			},
			"insert a space": func(lines [][]byte, i, at int) [][]byte {
				lines[i] = slices.Insert(bytes.Clone(lines[i]), at, ' ')
				return lines
			},
			"delete": func(lines [][]byte, i, _ int) [][]byte { return slices.Delete(lines, i, i+1) },
			"delete many": func(lines [][]byte, i, _ int) [][]byte {
				j := pick()
				return slices.Delete(lines, min(i, j), max(i, j)+1)
			},
			"repeat": func(lines [][]byte, i, _ int) [][]byte { return slices.Insert(lines, i, lines[pick()]) },
			"swap": func(lines [][]byte, i, _ int) [][]byte {
				j := pick()
				lines[i], lines[j] = lines[j], lines[i]
				return lines
			},
			"truncate":          func(lines [][]byte, i, _ int) [][]byte { return lines[:i] },
			"truncate mid-line": func(lines [][]byte, i, at int) [][]byte { return append(lines[:i], lines[i][:at]) },
		} {
			for range 150 {
				i := pick()
				at := []int{random.IntN(len(lines[i])), random.IntN(30), len(lines[i]) - 1 - random.IntN(8)}[random.IntN(3)]
				changed := bytes.Join(change(slices.Clone(lines), i, at), nil)
				if bytes.Equal(changed, export) {
					continue
				}
				_, err := audit.Verify(bytes.NewReader(changed), f.key)
				if fault, is := errors.AsType[*audit.LineError](err); !is || fault.Line != firstDifferentLine(export, changed) {
					t.Fatalf("from %d, %s at line %d, byte %d: got %v, want line %d", from, name, i+1, at, err, firstDifferentLine(export, changed))
				}
			}
		}
	}
}

func TestNoBitOfTheLastLineCanChange(t *testing.T) {
	f := filled(t, 0)
	export := f.export(f.store.Log.Durable())
	for at := bytes.IndexByte(export, '\n'); at < len(export); at++ {
		for bit := range 8 {
			changed := bytes.Clone(export)
			changed[at] ^= 1 << bit
			if _, err := audit.Verify(bytes.NewReader(changed), f.key); err == nil {
				t.Fatalf("bit %d of byte %d can change: %s", bit, at, changed)
			}
		}
	}
}

func TestAnExportVerifiesFromAnyPosition(t *testing.T) {
	f := filled(t, 600)
	size, checkpoint := f.store.Log.Durable(), f.checkpoint()
	for _, from := range []uint64{1, 2, 256, 257, 258, size - 1024, size - 1023, size, size + 1} {
		verified, err := audit.Verify(bytes.NewReader(f.export(from)), f.key, checkpoint)
		if err != nil || verified.From != from || verified.Checkpoint != checkpoint {
			t.Errorf("from %d: %+v, %v", from, verified, err)
		}
	}
	wantError(t, audit.Export(io.Discard, f.signer, size+2), fmt.Sprintf("the log has %d", size))
}

func TestAResavedExportVerifiesOrSaysWhyNot(t *testing.T) {
	f := filled(t, 600)
	export := string(f.export(1))
	verify := func(text string, key tree.Key) error {
		_, err := audit.Verify(strings.NewReader(text), key)
		return err
	}
	testkit.OK(t, verify("\ufeff"+strings.ReplaceAll(export, "\n", "\r\n"), f.key))
	wantError(t, verify("\xff\xfe{\x00", f.key), "UTF-16")
	wantError(t, verify("\x1f\x8b\x08", f.key), "gzip")
	wantError(t, verify(export+"\n", f.key), "empty line")
	wantError(t, verify(strings.TrimSpace(export), f.key), "no line feed")
	wantError(t, verify("", f.key), "line 1: the export ends here")
	wantError(t, verify(strings.Repeat("x", 33<<20), f.key), "line 1: the line is over 32 MiB")
	wantError(t, verify(export, filled(t, 0).key), "not by the given key")
}

func TestAnEarlierCheckpointCatchesALogThatWasRewrittenAndSignedAgain(t *testing.T) {
	var entries []logtest.Entry
	logtest.Generate(logtest.Plan{Deliveries: 800, End: epoch}, func(e logtest.Entry) bool {
		entries = append(entries, e)
		return true
	})
	honest := openAt(t, t.TempDir())
	testkit.OK(t, honest.store.Append(entries[:500]...))
	kept, older := honest.checkpoint(), honest.export(1)
	testkit.OK(t, honest.store.Append(entries[500:]...))
	verify := func(export []byte, earlier ...tree.Checkpoint) error {
		_, err := audit.Verify(bytes.NewReader(export), honest.key, earlier...)
		return err
	}
	testkit.OK(t, verify(honest.export(1), kept))
	testkit.OK(t, verify(honest.export(501), kept))
	wantError(t, verify(honest.export(502), kept), "--from 501")
	wantError(t, verify(older, honest.checkpoint()), "cut back")
	// The end of an older export is signed too, and is still no end for this one.
	wantError(t, verify(bytes.Join(append(splitLines(honest.export(1))[:500], splitLines(older)[500]), nil), honest.checkpoint()), "cut back")

	// The operator has the keys, and writes the log again with one reveal put down to someone else.
	dir := t.TempDir()
	testkit.OK(t, os.CopyFS(filepath.Join(dir, "keys"), os.DirFS(filepath.Join(honest.dir, "keys"))))
	forged := openAt(t, dir)
	entries[slices.IndexFunc(entries, func(e logtest.Entry) bool { _, is := e.Data.(*domain.URLRevealed); return is })].Actor = "web"
	testkit.OK(t, forged.store.Append(entries...))
	testkit.OK(t, verify(forged.export(1)))
	wantError(t, verify(forged.export(1), kept), "history has been rewritten")
	wantError(t, verify(forged.export(501), kept), "history has been rewritten")
}

func TestAnEditOfTheStoredLogIsNeitherExportedNorReplayed(t *testing.T) {
	f := filled(t, 700)
	for _, position := range []uint64{1, 300, f.store.Log.Durable() - 1} {
		line, _, err := f.store.Rows.Get(eventRow(position))
		testkit.OK(t, err)
		for cause, value := range map[string][]byte{"not the one that was written": bytes.Replace(line, []byte("acc_"), []byte("acc-"), 1), "missing": nil} {
			f.overwrite(eventRow(position), value)
			want := fmt.Sprintf("event %d is %s", position, cause)
			wantError(t, audit.Export(io.Discard, f.signer, 1), want)
			_, err = f.replayLive()
			wantError(t, err, want)
		}
		f.overwrite(eventRow(position), line)
	}
	f.overwrite(eventRow(f.store.Log.Durable()), nil)
	_, err := f.replayLive()
	wantError(t, err, "and once had")
}

func TestReplayOfAnExportNamesAChangedLineAndRefusesAPart(t *testing.T) {
	f := filled(t, 3000)
	lines := splitLines(f.export(1))
	lines[40] = []byte("{\"position\":41,not JSON}}\n")
	_, err := f.replayExport(bytes.Join(lines, nil), time.Time{})
	wantError(t, err, "line 41: event 41 has been changed")
	for _, from := range []uint64{2, f.store.Log.Durable()} {
		_, err = f.replayExport(f.export(from), time.Time{})
		wantError(t, err, "without --from")
	}
}

func FuzzVerify(f *testing.F) {
	log := filled(f, 0)
	size := log.store.Log.Durable()
	export := log.export(size - 2)
	f.Add(export)
	f.Fuzz(func(t *testing.T, text []byte) {
		// With no key, made-up seals get past their signatures.
		_, _ = audit.Verify(bytes.NewReader(text), tree.Key{})
		_, _ = audit.VerifyReceipt(bytes.NewReader(text), tree.Key{})
		clean := bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
		if _, err := audit.Verify(bytes.NewReader(text), log.key); err == nil && !bytes.Equal(clean, export) {
			t.Errorf("%q verifies", text)
		}
	})
}
