package js

import (
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"hash"
)

func hashNamed(name string) (func() hash.Hash, error) {
	switch name {
	case "SHA-1":
		return sha1.New, nil
	case "SHA-256":
		return sha256.New, nil
	case "SHA-384":
		return sha512.New384, nil
	case "SHA-512":
		return sha512.New, nil
	}
	return nil, fmt.Errorf("the hash %.20q is not supported", name)
}

func digest(c *nativeCall) (any, error) {
	newHash, err := hashNamed(c.text(0))
	if err != nil {
		return nil, err
	}
	return sum(newHash(), c.bytes(1)), nil
}

func signHMAC(c *nativeCall) (any, error) {
	newHash, err := hashNamed(c.text(0))
	if err != nil {
		return nil, err
	}
	return sum(hmac.New(newHash, c.bytes(1)), c.bytes(2)), nil
}

func sum(h hash.Hash, data []byte) []byte {
	h.Write(data)
	return h.Sum(nil)
}
