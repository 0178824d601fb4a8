package main

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/google/renameio/v2"

	"github.com/hookwell/hookwell/ingress/server"
)

// devIdentity is what `hookwell dev` keeps of a directory from one start to the next, so that a sender need be set up
// only once. It is a credential, so it is in the user's own files, where no commit of the package takes it along.
type devIdentity struct {
	// Seed is the server's, and Port the one that it first listened on.
	Seed []byte `json:"seed"`
	Port string `json:"port,omitempty"`
	// Dir is for whoever looks at the file.
	Dir string `json:"dir"`

	path string
}

// loadDevIdentity returns the directory's identity or, if it has none or fresh is set, a new one.
func loadDevIdentity(dir string, fresh bool) *devIdentity {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	identity := &devIdentity{Dir: dir}
	if home, err := os.UserConfigDir(); err == nil {
		name := sha256.Sum256([]byte(dir))
		identity.path = filepath.Join(home, "hookwell", "dev", hex.EncodeToString(name[:8])+".json")
	}
	text, err := os.ReadFile(identity.path)
	if err == nil {
		err = json.Unmarshal(text, identity)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		note("The URLs are new, since %s cannot be read: %v", identity.path, err)
	}
	if fresh || len(identity.Seed) != sha256.Size {
		identity.Seed = make([]byte, sha256.Size)
		rand.Read(identity.Seed)
	}
	return identity
}

// address returns where to listen. If the flag leaves the port open, that is the last one, unless it is taken.
func (d *devIdentity) address(flag string) string {
	host, port, _ := net.SplitHostPort(flag)
	if flag == "" {
		host, _, _ = net.SplitHostPort(server.DefaultListen)
	} else if port != "0" {
		return flag
	}
	if d.Port == "" {
		return flag
	}
	last := net.JoinHostPort(host, d.Port)
	if freeOrAny(last) == last {
		return last
	}
	note("Port %s is taken, so this time the URLs have another.", d.Port)
	return flag
}

// keep stores the identity for the next start. A user who has nowhere to store it can still develop.
func (d *devIdentity) keep(listening net.Addr) {
	if d.Port == "" {
		_, d.Port, _ = net.SplitHostPort(listening.String())
	}
	text, _ := json.Marshal(d) // text and bytes cannot fail
	err := errors.New("the user has no directory for settings")
	if d.path != "" {
		err = errors.Join(os.MkdirAll(filepath.Dir(d.path), 0o700), renameio.WriteFile(d.path, text, 0o600))
	}
	if err != nil {
		note("The URLs will change at the next start: %v", err)
	}
}
