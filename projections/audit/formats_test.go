package audit_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/bits"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/projections/audit"
	"github.com/hookwell/hookwell/projections/history"
)

// The functions named stranger… use only tlog, note and what docs/formats.md says.

func strangerOpen(t *testing.T, key, signed string) []string {
	verifier, err := note.NewVerifier(key)
	testkit.OK(t, err)
	opened, err := note.Open([]byte(signed), note.VerifierList(verifier))
	testkit.OK(t, err)
	return strings.Split(opened.Text, "\n")
}

func strangerVerify(t *testing.T, key string, export []byte) {
	var events [][]byte
	var seals []struct{ Type, Seal, Checkpoint string }
	for line := range bytes.Lines(export) {
		if line = bytes.TrimSuffix(line, []byte("\n")); bytes.HasPrefix(line, []byte(`{"position":`)) {
			events = append(events, line)
			continue
		}
		seals = append(seals, struct{ Type, Seal, Checkpoint string }{})
		testkit.OK(t, json.Unmarshal(line, &seals[len(seals)-1]))
	}
	first := strangerOpen(t, key, seals[0].Seal)
	var from, size int64
	_, err := fmt.Sscanf(first[1], "export %d %d", &from, &size)
	testkit.OK(t, err)
	before, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(first[4], "before "))
	testkit.OK(t, err)

	stored := map[int64]tlog.Hash{}
	for n := int64(0); n < from-1; before = before[32:] {
		level := bits.Len64(uint64(from-1-n)) - 1
		stored[tlog.StoredHashIndex(level, n>>level)] = tlog.Hash(before)
		n += 1 << level
	}
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, index := range indexes {
			hashes = append(hashes, stored[index])
		}
		return hashes, nil
	})
	for i, line := range events {
		n := from - 1 + int64(i)
		hashes, err := tlog.StoredHashes(n, line, reader)
		testkit.OK(t, err)
		for j, hash := range hashes {
			stored[tlog.StoredHashIndex(0, n)+int64(j)] = hash
		}
		if i%100 == 0 {
			prints := strings.TrimPrefix(strangerOpen(t, key, seals[i/1024].Seal)[3], "prints ")
			if !strings.HasPrefix(prints[i%1024*8:], base64.StdEncoding.EncodeToString(hashes[0][:6])) {
				t.Errorf("the print of event %d is not in its seal", n+1)
			}
		}
	}
	root, err := tlog.TreeHash(size, reader)
	testkit.OK(t, err)
	name, _, _ := strings.Cut(key, "+")
	got := strangerOpen(t, key, seals[len(seals)-1].Checkpoint)
	if want := []string{name, fmt.Sprint(from - 1 + int64(len(events))), root.String(), ""}; !reflect.DeepEqual(got, want) {
		t.Errorf("the checkpoint says %q, and the events %q", got, want)
	}
}

func TestAStrangerCanVerifyAnExport(t *testing.T) {
	f := filled(t, 1200)
	for _, from := range []uint64{1, 1000} {
		strangerVerify(t, f.signer.VerifierKey, f.export(from))
	}
}

func TestAReceiptProvesOneDelivery(t *testing.T) {
	f := filled(t, 700)
	events, err := f.store.Log.Events(1, 2000)
	testkit.OK(t, err)
	timelines := map[uint64][]*domain.Event{}
	var timeline []*domain.Event
	for _, e := range events {
		if transition, is := domain.TransitionOf(e); is {
			if timelines[transition.Delivery] = append(timelines[transition.Delivery], e); len(timelines[transition.Delivery]) > len(timeline) {
				timeline = timelines[transition.Delivery]
			}
		}
	}
	published, err := history.New(f.store.Store).Published(audit.PackageOf(timeline[0].Line), audit.Versions(timeline))
	testkit.OK(t, err)
	receipt, err := audit.NewReceipt(f.signer, timeline, published)
	testkit.OK(t, err)
	head := strangerOpen(t, f.signer.VerifierKey, receipt.Checkpoint)
	root, err := tlog.ParseHash(head[2])
	testkit.OK(t, err)
	for i, proved := range receipt.Events {
		testkit.OK(t, tlog.CheckRecord(proved.Proof, int64(len(events)), root, int64(timeline[i].Position-1), tlog.RecordHash([]byte(proved.Line))))
	}
	text, err := json.Marshal(receipt)
	testkit.OK(t, err)
	verify := func(old, new string) error {
		proved, err := audit.VerifyReceipt(strings.NewReader(strings.Replace(string(text), old, new, 1)), f.key)
		if err == nil && len(proved.Events) != len(timeline) {
			t.Errorf("%d of %d events are proved", len(proved.Events), len(timeline))
		}
		return err
	}
	testkit.OK(t, verify("{", "\ufeff{\r\n"))
	wantError(t, verify(`"dlv_`, `"dlv_9`), "not the next event")
	wantError(t, verify(`\"attempt\":1`, `\"attempt\":2`), "entry 2 of the receipt is not in the log")
	wantError(t, verify(`\n`+head[1], `\n1`+head[1]), "does not match its signature")
}

func sampleOf(t *testing.T, name string) *domain.Event {
	e, err := domain.ParseEvent(fmt.Appendf(nil, `{"position":1,"type":%q,"version":1,"data":{}}`, name))
	testkit.OK(t, err)
	return e
}

func TestEveryEventAndFieldIsOnTheFormatsPage(t *testing.T) {
	page, err := os.ReadFile(testkit.Path("docs", "formats.md"))
	testkit.OK(t, err)
	for _, name := range domain.EventTypes() {
		row := regexp.MustCompile("(?m)^\\| `" + name + "` \\|.*$").Find(page)
		if row == nil {
			t.Errorf("docs/formats.md needs a row for %s", name)
			continue
		}
		for _, field := range reflect.VisibleFields(reflect.TypeOf(sampleOf(t, name).Data).Elem()) {
			member, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			want := "`" + member + "`"
			if field.Anonymous && field.Type == reflect.TypeFor[domain.Target]() {
				want = "*target*"
			} else if _, targeted := domain.TargetOf(sampleOf(t, name).Data); member == "" || member == "-" ||
				targeted && strings.Contains("package webhook handle destination", member) {
				continue
			}
			if !bytes.Contains(row, []byte(want)) {
				t.Errorf("in docs/formats.md, the row of %s needs %s", name, want)
			}
		}
	}
}

func TestEveryEventHasASummaryOfItsOwn(t *testing.T) {
	for _, name := range domain.EventTypes() {
		if summary := audit.Summary(sampleOf(t, name), "", nil); strings.HasPrefix(summary, name) {
			t.Errorf("audit.Summary needs a case for %s", name)
		}
	}
}
