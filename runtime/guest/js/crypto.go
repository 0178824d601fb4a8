package js

import (
	"cmp"
	"crypto"
	"fmt"
	"regexp"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/runtime/guest/js/crypt"
)

// cryptoNatives serve both crypto.subtle and node:crypto. Their arguments are declared in prelude/0-host.ts.
func cryptoNatives() map[string]native {
	return map[string]native{
		"refusePlaceholder": refusePlaceholder,
		"digest": hashing(func(c *nativeCall, hash crypto.Hash) (any, error) {
			return crypt.Digest(c, hash, c.bytes(1)), nil
		}),
		"hmac": hashing(func(c *nativeCall, hash crypto.Hash) (any, error) {
			return crypt.HMAC(c, hash, c.bytes(1), c.bytes(2)), nil
		}),
		"hkdf": hashing(func(c *nativeCall, hash crypto.Hash) (any, error) {
			return crypt.HKDF(c, hash, c.bytes(1), c.bytes(2), c.bytes(3), c.int(4))
		}),
		"pbkdf2": hashing(func(c *nativeCall, hash crypto.Hash) (any, error) {
			return crypt.PBKDF2(c, hash, c.bytes(1), c.bytes(2), c.int(3), c.int(4))
		}),
		"oaep": hashing(func(c *nativeCall, hash crypto.Hash) (any, error) {
			return crypt.OAEP(c, c.key(1), c.bool(2), hash, c.bytes(3), c.bytes(4))
		}),
		"scrypt": func(c *nativeCall) (any, error) {
			return crypt.Scrypt(c, c.bytes(0), c.bytes(1), c.int(2), c.int(3), c.int(4), c.int(5))
		},
		"aes": func(c *nativeCall) (any, error) {
			aes := crypt.AES{
				Mode: c.text(0), Decrypt: c.bool(1), Key: c.bytes(2), IV: c.bytes(4), Bits: c.int(5), Additional: c.bytes(6),
			}
			return aes.Apply(c, c.bytes(3))
		},
		"checkKey":    func(c *nativeCall) (any, error) { return asJSON(c.key(0).Check(c)) },
		"importKey":   func(c *nativeCall) (any, error) { return asJSON(crypt.Import(c, c.text(0), c.bytes(1))) },
		"exportKey":   func(c *nativeCall) (any, error) { return c.key(1).Export(c, c.text(0)) },
		"generateKey": func(c *nativeCall) (any, error) { return asJSON(crypt.GenerateOnCurve(c, c.text(0))) },
		"generateRSA": func(c *nativeCall) (any, error) { return asJSON(crypt.GenerateRSA(c, c.int(0), c.int(1))) },
		"agree":       func(c *nativeCall) (any, error) { return crypt.Agree(c, c.key(0), c.key(1)) },
		"sign": func(c *nativeCall) (any, error) {
			return argument[crypt.Scheme](c, 0).Sign(c, c.key(1), c.bytes(2))
		},
		"verify": func(c *nativeCall) (any, error) {
			valid, err := argument[crypt.Scheme](c, 0).Verify(c, c.key(1), c.bytes(2), c.bytes(3))
			return boolean(valid), err
		},
	}
}

// hashing makes a native whose first argument names a hash.
func hashing(work func(*nativeCall, crypto.Hash) (any, error)) native {
	return func(c *nativeCall) (any, error) {
		hash, err := crypt.HashNamed(c.text(0))
		if err != nil {
			return nil, err
		}
		return work(c, hash)
	}
}

func (c *nativeCall) key(i uint64) crypt.JWK { return argument[crypt.JWK](c, i) }

// Spend implements crypt.Run.
func (c *nativeCall) Spend(fuel int) { c.in.Spend(fuel) }

// Random implements crypt.Run.
func (c *nativeCall) Random(p []byte) {
	c.in.Random(p)
	c.drewSecrets = true
}

// argument decodes an argument that is a JSON text.
func argument[T any](c *nativeCall, i uint64) (decoded T) {
	text := c.bytes(i)
	c.Spend(len(text))
	if err := json.Unmarshal(text, &decoded); c.err == nil {
		c.err = err
	}
	return decoded
}

func asJSON[T any](result T, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(result)
	return jsonText(text), err
}

var secretPlaceholder = regexp.MustCompile(`\{\{secret:([\w.-]{1,128})\}\}`)

// refusePlaceholder stops an SDK from signing with the text of a placeholder, which only fetch can fill.
func refusePlaceholder(c *nativeCall) (any, error) {
	key := c.bytes(0)
	c.Spend(len(key))
	match := secretPlaceholder.FindSubmatch(key)
	if match == nil {
		return undefined, nil
	}
	pkg := cmp.Or(gjson.GetBytes(c.input.Head, "webhook.packageKodyId").Str, "PKG")
	return nil, fmt.Errorf("%s is a placeholder that only fetch fills, and cannot be a key: "+
		"run `hookwell secret expose %s %s`, and read process.env[%[2]q]", match[0], match[1], pkg)
}
