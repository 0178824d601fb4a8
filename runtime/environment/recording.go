package environment

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/hookwell/hookwell/domain"
)

// The recording of a run that had an environment is kept as this byte, a line of JSON that is a header, and the
// executor's recording. No recording of an executor's begins with it.
//
// A secret may be in the answers that a recording holds, and a rerun needs those as they were. So the executor's
// recording is not scrubbed but encrypted, under a key made of the exposed values themselves. It tells nothing to
// anyone who lacks them, and cannot be read at all once one of them has been replaced or deleted.
const withEnvironment = 'E'

type header struct {
	Variables map[string]string `json:"variables,omitempty"`
	// Secrets has only names.
	Secrets []string `json:"secrets,omitempty"`
}

func (e Environment) seal(recording []byte) []byte {
	line, err := json.Marshal(header{e.Variables, slices.Sorted(maps.Keys(e.Secrets))}, domain.StoredJSON)
	if err != nil {
		panic(err) // Any text can be encoded.
	}
	kept := slices.Concat([]byte{withEnvironment}, line, []byte("\n"))
	if len(e.Secrets) == 0 {
		return append(kept, recording...)
	}
	return e.cipher().Seal(kept, nil, recording, line)
}

func (e Environment) cipher() cipher.AEAD {
	key := sha256.Sum256([]byte("hookwell recording\x00" + textOf(e.Secrets)))
	block, _ := aes.NewCipher(key[:])              // fails only for a key of another size
	aead, _ := cipher.NewGCMWithRandomNonce(block) // fails only for another cipher
	return aead
}

// Open returns the environment that a run had and the executor's recording of it, given what was kept and the
// present values of the account's secrets. The error says why the run cannot be repeated.
func Open(kept []byte, secret func(name string) []byte) (Environment, []byte, error) {
	rest, hasEnvironment := bytes.CutPrefix(kept, []byte{withEnvironment})
	if !hasEnvironment {
		return Environment{}, kept, nil
	}
	line, recording, _ := bytes.Cut(rest, []byte("\n"))
	var h header
	if json.Unmarshal(line, &h) != nil {
		return Environment{}, nil, errors.New("its recording is damaged")
	}
	e := Environment{Variables: h.Variables, Secrets: map[string]string{}}
	if len(h.Secrets) == 0 {
		return e, recording, nil
	}
	for _, name := range h.Secrets {
		e.Secrets[name] = string(secret(name))
	}
	recording, err := e.cipher().Open(nil, nil, recording, line)
	if err != nil {
		return Environment{}, nil, fmt.Errorf("a secret that was exposed to it (%s) no longer has the value that it had",
			strings.Join(h.Secrets, ", "))
	}
	return e, recording, nil
}
