package audit

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/google/renameio/v2"

	"github.com/hookwell/hookwell/eventstore/tree"
)

// The files of a Copy.
const (
	// CopyLogFile is the exports that were taken, one after the other, which together verify and replay as one.
	CopyLogFile = "log.jsonl"
	// headFile has the key, the last checkpoint, and how much of the log's file that covers.
	headFile = "checkpoint.json"
	// forkFile has the signed checkpoint that did not extend the copy.
	forkFile = "fork.checkpoint"
)

// Copy is an auditor's own copy of a log, in a directory. It only ever grows, by events that have been verified.
// One process at a time may have it open.
type Copy struct {
	dir  string
	log  *os.File
	head copyHead
	key  tree.Key
	last tree.Checkpoint
}

type copyHead struct {
	Key        string `json:"key"`
	Checkpoint string `json:"checkpoint,omitempty"`
	Bytes      int64  `json:"bytes"`
}

// ErrFork marks the errors that prove that the server has signed two histories.
var ErrFork = errors.New("the log has forked")

// OpenCopy opens the copy in a directory, which it makes if need be.
func OpenCopy(dir string) (*Copy, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(filepath.Join(dir, CopyLogFile), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	c := &Copy{dir: dir, log: log}
	if err := c.load(); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return c, nil
}

func (c *Copy) load() error {
	if err := syscall.Flock(int(c.log.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return fmt.Errorf("another `hookwell audit follow` is using %s (%w)", c.dir, err)
	}
	info, err := c.log.Stat()
	if err != nil {
		return err
	}
	path := filepath.Join(c.dir, headFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if info.Size() > 0 {
			return fmt.Errorf("%s has a %s but no %s, so it is not a copy of a log: name another directory", c.dir, CopyLogFile, headFile)
		}
		return nil
	}
	if err == nil {
		err = json.Unmarshal(text, &c.head)
	}
	if err == nil {
		c.key, err = tree.ParseKey(c.head.Key)
	}
	if err == nil && c.head.Checkpoint != "" {
		c.last, err = c.key.OpenCheckpoint(c.head.Checkpoint)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if info.Size() < c.head.Bytes {
		return fmt.Errorf("%s has been cut short: it has %d bytes, and had %d", c.log.Name(), info.Size(), c.head.Bytes)
	}
	// What lies beyond is from an Extend that did not finish, and will be taken again.
	return c.log.Truncate(c.head.Bytes)
}

// Close lets another process open the copy.
func (c *Copy) Close() error { return c.log.Close() }

// Key returns the verifier key that the copy holds the log to, or "" until Pin has been called.
func (c *Copy) Key() string { return c.head.Key }

// Pin sets the verifier key for good, or refuses one that differs from it.
func (c *Copy) Pin(key tree.Key) error {
	if c.head.Key == "" {
		c.key = key
		return c.saveHead(copyHead{Key: key.String()})
	}
	if c.head.Key != key.String() {
		return fmt.Errorf("%s is a copy of the log with the key %s, and not of that with the key %s", c.dir, c.head.Key, key)
	}
	return nil
}

func (c *Copy) saveHead(head copyHead) error {
	text, err := json.Marshal(head)
	if err == nil {
		err = renameio.WriteFile(filepath.Join(c.dir, headFile), append(text, '\n'), 0o600, renameio.WithTempDir(c.dir))
	}
	if err == nil {
		c.head = head
	}
	return err
}

// Size returns how many events the copy has.
func (c *Copy) Size() uint64 { return uint64(c.last.N) }

// Compare checks the server's latest checkpoint against the copy's, as far as that can be done without the events
// between them. It returns the checkpoint, which is ahead of the copy if it has more than Size events.
func (c *Copy) Compare(signed string) (tree.Checkpoint, error) {
	latest, err := c.key.OpenCheckpoint(signed)
	switch {
	case err != nil:
		return latest, err
	case latest.N < c.last.N:
		return latest, c.forked(latest, fmt.Sprintf("it now has %d events, and had %d", latest.N, c.last.N))
	case latest.N == c.last.N && c.last.N > 0 && latest.Hash != c.last.Hash:
		return latest, c.forked(latest, fmt.Sprintf("its %d events are not those that it had", latest.N))
	}
	return latest, nil
}

// forked keeps the checkpoint, which with the copy's own is the proof.
func (c *Copy) forked(other tree.Checkpoint, how string) error {
	path := filepath.Join(c.dir, forkFile)
	fork := fmt.Errorf("%w: %s. It has been rewritten, or restored from a backup. The copy is as it was, "+
		"and %s has the checkpoint that contradicts it", ErrFork, how, path)
	return errors.Join(fork, renameio.WriteFile(path, []byte(other.Note), 0o600, renameio.WithTempDir(c.dir)))
}

// Spool returns a file with no name, for an export to be put in before Extend.
func (c *Copy) Spool() (*os.File, error) {
	file, err := os.CreateTemp(c.dir, "incoming-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// Extend verifies an export that begins after the copy's last event and reaches the latest checkpoint. It then writes
// the line of each new event to out, and only then counts them as its own, so a crash can repeat lines but not skip any.
func (c *Copy) Extend(export io.ReadSeeker, latest tree.Checkpoint, out func(line []byte) error, flush func() error) error {
	verified, err := c.verify(export, latest)
	if err != nil {
		return err
	}
	if _, err := export.Seek(0, io.SeekStart); err != nil {
		return err
	}
	lines := bufio.NewScanner(io.TeeReader(export, c.log))
	lines.Buffer(make([]byte, bufferSize), maxLineBytes)
	for err == nil && lines.Scan() {
		if !bytes.HasPrefix(lines.Bytes(), sealStart) {
			err = out(lines.Bytes())
		}
	}
	size, sizeErr := c.log.Seek(0, io.SeekEnd)
	if err = errors.Join(err, lines.Err(), sizeErr, flush(), c.log.Sync()); err == nil {
		err = c.saveHead(copyHead{c.head.Key, verified.Checkpoint.Note, size})
	}
	if err != nil {
		return errors.Join(err, c.log.Truncate(c.head.Bytes))
	}
	c.last = verified.Checkpoint
	return nil
}

func (c *Copy) verify(export io.ReadSeeker, latest tree.Checkpoint) (Verified, error) {
	if _, err := export.Seek(0, io.SeekStart); err != nil {
		return Verified{}, err
	}
	// It must be plain, or it would not verify once it follows another in the file.
	start := make([]byte, 1)
	if _, err := io.ReadFull(export, start); err != nil || start[0] != '{' {
		return Verified{}, errors.New("what the server sent is not an export")
	}
	earlier := []tree.Checkpoint{latest}
	if c.last.N > 0 {
		earlier = append(earlier, c.last)
	}
	verified, err := Verify(io.MultiReader(bytes.NewReader(start), export), c.key, earlier...)
	switch {
	case err != nil && verified.Checkpoint.Note == "":
		return verified, fmt.Errorf("the server's export does not verify: %w", err)
	case verified.From != c.Size()+1:
		return verified, fmt.Errorf("the server's export starts at event %d, and %d was asked for", verified.From, c.Size()+1)
	case err != nil:
		return verified, c.forked(verified.Checkpoint, fmt.Sprintf("its %d events do not begin with those that it had", verified.Checkpoint.N))
	}
	return verified, nil
}
