package eventstore

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// files are a stopped data directory, by path.
type files map[string][]byte

const stoppedEvents = 41

var liveModule, earlierModule = []byte("live"), []byte("earlier")

// stopped returns a directory with two versions of a package, and events in three tables and a write-ahead log.
func stopped(t *testing.T) files {
	s := openForTest(t, Options{Dir: "data", FS: vfs.NewMem()})
	submit(t, s, func(tx *Tx) { tx.putErasable(erasableKey("test"), []byte("secret")) })
	for i, module := range [][]byte{earlierModule, liveModule} {
		_, err := s.Modules.Put(module)
		testkit.OK(t, err)
		programs := map[string]domain.Program{"./hook": {Module: domain.ModuleHash(module)}}
		submit(t, s, func(tx *Tx) {
			tx.Append("acc", "", &domain.PackagePublished{Release: domain.Release{Version: i + 1, Programs: programs}})
		})
	}
	for s.Log.Durable() < stoppedEvents {
		if e := appendNamed(t, s, "a"); e.Position%11 == 0 {
			large := []byte(strings.Repeat(rand.Text(), 200)) // which goes to a file of its own
			submit(t, s, func(tx *Tx) { tx.Rows().Set(kv.BodyTable.Key().Number(e.Position), large) })
			// A start moves the write-ahead log to a table, and deletes it.
			testkit.OK(t, errors.Join(s.db.Flush(), s.Close()))
			s = openForTest(t, s.options)
		}
	}
	testkit.OK(t, s.Close())
	return filesOf(t, s.options.FS)
}

func filesOf(t *testing.T, disk vfs.FS) files {
	all := files{}
	for _, dir := range []string{"data", "data/" + pebbleDir, "data/" + keysDir, "data/" + modulesDir} {
		names, err := disk.List(dir)
		testkit.OK(t, err)
		for _, name := range names {
			if content, err := readFile(disk, path.Join(dir, name)); err == nil && name != "LOCK" {
				all[path.Join(dir, name)] = content
			}
		}
	}
	return all
}

// newest returns the last path that has a part.
func (f files) newest(part string) string {
	paths := slices.Sorted(maps.Keys(f))
	paths = slices.DeleteFunc(paths, func(path string) bool { return !strings.Contains(path, part) })
	return paths[len(paths)-1]
}

// with returns a copy of the directory in which one file has other content, or for nil is missing.
func (f files) with(t *testing.T, name string, content []byte) Options {
	o := Options{Dir: "data", FS: vfs.NewMem()}
	for each, text := range f {
		if each == name {
			if text = content; text == nil {
				continue
			}
		}
		testkit.OK(t, errors.Join(o.FS.MkdirAll(path.Dir(each), 0o700), writeFile(o.FS, each, text)))
	}
	return o
}

func flipped(content []byte, at int) []byte {
	content = bytes.Clone(content)
	content[at] ^= 1 << (at % 8)
	return content
}

// checkWholeOrRefused opens a directory, which must have every event or be refused and left as it was. It then accepts
// the loss. It returns the refusal.
func checkWholeOrRefused(t *testing.T, what string, o Options) error {
	before := filesOf(t, o.FS)
	backupErr := BackupStopped(io.Discard, o)
	s, refusal := Open(o)
	if refusal == nil {
		if events, err := s.Log.Events(1, 100); err != nil || len(events) != stoppedEvents || backupErr != nil {
			t.Errorf("%s: it opened with %d events (%v), and a backup gave %v", what, len(events), err, backupErr)
		}
		testkit.OK(t, s.Close())
		return nil
	}
	unchanged := maps.EqualFunc(before, filesOf(t, o.FS), bytes.Equal)
	if !errors.Is(refusal, ErrDamaged) || !errors.Is(backupErr, ErrDamaged) || !unchanged {
		t.Fatalf("%s: got %v, and of a backup %v; unchanged: %t", what, refusal, backupErr, unchanged)
	}
	o.AcceptLoss = true
	s, err := Open(o)
	if offered := strings.Contains(refusal.Error(), "--accept-loss"); offered != (err == nil) {
		t.Fatalf("%s: after %v, accepting the loss gave %v", what, refusal, err)
	} else if !offered {
		return refusal
	}
	events, err := s.Log.Events(1, 100)
	testkit.OK(t, errors.Join(err, s.Erase(), s.Close()))
	if _, is := events[len(events)-1].Data.(*domain.LossAccepted); !is {
		t.Errorf("%s: the last event is %s", what, events[len(events)-1].Line)
	}
	o.AcceptLoss = false
	s, err = Open(o)
	testkit.OK(t, err)
	testkit.OK(t, errors.Join(s.Backup(io.Discard), s.Close()))
	return refusal
}

func TestALogThatHasLostEventsIsRefusedUntilTheLossIsAccepted(t *testing.T) {
	dir := stopped(t)
	manifest, log := dir.newest("log/MANIFEST"), dir.newest(".log")
	var said strings.Builder
	check := func(what string, o Options) { fmt.Fprintln(&said, checkWholeOrRefused(t, what, o)) }
	for at := 0; at < len(dir[manifest]); at += 7 {
		check(fmt.Sprint("the manifest changed at ", at), dir.with(t, manifest, flipped(dir[manifest], at)))
	}
	for at := 0; at < len(dir[log]); at += 97 {
		check(fmt.Sprint("the log cut at ", at), dir.with(t, log, dir[log][:at]))
		check(fmt.Sprint("the log changed at ", at), dir.with(t, log, flipped(dir[log], at)))
	}
	for _, name := range []string{log, manifest, dir.newest(".sst"), dir.newest("marker.manifest")} {
		check("without "+name, dir.with(t, name, nil))
	}
	check("the note changed", dir.with(t, "data/"+positionFile, flipped(dir["data/"+positionFile], 0)))
	for _, cause := range []string{"and it had 41", "Too little is left", "POSITION"} {
		if !strings.Contains(said.String(), cause) {
			t.Errorf("no refusal said %q", cause)
		}
	}
}

func TestTablesThatTheManifestHasLostAreMissedThoughTheLogEndsWhereItDid(t *testing.T) {
	s := openForTest(t, stopped(t).with(t, "", nil))
	before := filesOf(t, s.options.FS)
	appendNamed(t, s, "in the lost table")
	testkit.OK(t, s.db.Flush())
	log := filesOf(t, s.options.FS).newest(".log")
	appendNamed(t, s, "in the write-ahead log")
	testkit.OK(t, s.Close())
	dir, manifest := filesOf(t, s.options.FS), before.newest("log/MANIFEST")
	// Format 1 has no note, and needs none for this.
	maps.DeleteFunc(dir, func(name string, _ []byte) bool {
		return path.Ext(name) == ".log" && name != log || path.Base(name) == positionFile
	})
	err := checkWholeOrRefused(t, "a lost table", dir.with(t, manifest, before[manifest]))
	if !strings.Contains(fmt.Sprint(err), "events 42 to 42 are missing") {
		t.Error(err)
	}
}

func TestTheLossOfWritesAfterTheLastEventIsNoticed(t *testing.T) {
	s := openForTest(t, stopped(t).with(t, "", nil))
	testkit.OK(t, errors.Join(s.Erase(), s.Close()))
	dir := filesOf(t, s.options.FS)
	err := checkWholeOrRefused(t, "lost seals", dir.with(t, dir.newest(".log"), []byte{}))
	if !strings.Contains(fmt.Sprint(err), "lost its last writes") {
		t.Error(err)
	}
}

func TestDamageReachesNoBackupAndPassesNoRestore(t *testing.T) {
	dir := stopped(t)
	key, err := ParseMasterKey(string(dir["data/keys/master"]))
	testkit.OK(t, err)
	check := func(what string, o Options) {
		var backup bytes.Buffer
		if err := BackupStopped(&backup, o); !errors.Is(err, ErrDamaged) || backup.Len() > 0 {
			t.Errorf("%s: a backup wrote %d bytes, and gave %v", what, backup.Len(), err)
		}
		// An earlier Hookwell backed up whatever there was.
		o.fillDefaults()
		ring, err := readFile(o.FS, o.keyPath(keyRingFile))
		testkit.OK(t, errors.Join(err, writeBackup(&backup, o, ring, "data/"+pebbleDir)))
		if _, err := Restore(&backup, Options{Dir: "new", FS: o.FS, MasterKey: key}, false); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: a restore gave %v", what, err)
		}
	}
	live := "data/modules/" + domain.ModuleHash(liveModule)
	earlier := "data/modules/" + domain.ModuleHash(earlierModule)
	for _, name := range []string{dir.newest(".sst"), dir.newest(".blob"), "data/keys/ring", live, earlier} {
		for at := 0; at < len(dir[name]); at += 1 + len(dir[name])/40 {
			check(fmt.Sprint(name, " changed at ", at), dir.with(t, name, flipped(dir[name], at)))
		}
	}
	check("without the live module", dir.with(t, live, nil))
	testkit.OK(t, BackupStopped(io.Discard, dir.with(t, earlier, nil)))

	table := dir.newest(".sst")
	s := openForTest(t, dir.with(t, "", nil))
	testkit.OK(t, writeFile(s.options.FS, table, flipped(dir[table], 10)))
	if err := s.Backup(io.Discard); !strings.Contains(fmt.Sprint(err), path.Base(table)) {
		t.Errorf("a backup while serving gave %v", err)
	}
}

func TestADamagedKeyRingIsNotTakenForAWrongKey(t *testing.T) {
	dir := stopped(t)
	ring := dir["data/keys/ring"]
	last := len(ring) - 1
	for _, content := range [][]byte{{}, ring[:last], flipped(ring, 0), flipped(ring, 99), flipped(ring, last)} {
		_, err := Open(dir.with(t, "data/keys/ring", content))
		if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "key ring") {
			t.Error(err)
		}
	}
}
