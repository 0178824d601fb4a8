package crypt

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
)

// AES is one encryption or decryption. ECB and CBC take whole blocks: padding is the caller's.
type AES struct {
	// Mode is "ECB", "CBC", "CTR", "GCM" or "KW".
	Mode    string
	Decrypt bool
	Key, IV []byte
	// Additional is what GCM authenticates besides the data.
	Additional []byte
	// Bits is the length of GCM's tag, or of the part of CTR's block that counts.
	Bits int
}

var errNotAuthentic = errors.New("the data could not be authenticated: it has changed, or the key is another")

// Apply returns the encrypted or decrypted data.
func (a AES) Apply(run Run, data []byte) ([]byte, error) {
	run.Spend(fuelPerHMAC + (len(data)+len(a.Additional)+len(a.IV))/bytesPerFuel)
	block, err := aes.NewCipher(a.Key)
	if err != nil {
		return nil, err
	}
	switch a.Mode {
	case "GCM":
		return a.gcm(block, data)
	case "KW":
		return a.keyWrap(run, block, data)
	}
	if a.Mode != "ECB" && len(a.IV) != aes.BlockSize {
		return nil, fmt.Errorf("AES-%s needs an IV of %d bytes", a.Mode, aes.BlockSize)
	}
	if a.Mode == "CTR" {
		return a.ctr(block, data)
	}
	if len(data)%aes.BlockSize != 0 {
		return nil, fmt.Errorf("the data is not a multiple of %d bytes", aes.BlockSize)
	}
	out := make([]byte, len(data))
	switch {
	case a.Mode == "CBC" && a.Decrypt:
		cipher.NewCBCDecrypter(block, a.IV).CryptBlocks(out, data)
	case a.Mode == "CBC":
		cipher.NewCBCEncrypter(block, a.IV).CryptBlocks(out, data)
	default:
		apply := block.Encrypt
		if a.Decrypt {
			apply = block.Decrypt
		}
		for at := 0; at < len(data); at += aes.BlockSize {
			apply(out[at:], data[at:])
		}
	}
	return out, nil
}

// ctr counts in the block's last Bits only, and wraps around within them. Go's counts in all 128.
func (a AES) ctr(block cipher.Block, data []byte) ([]byte, error) {
	if a.Bits < 1 || a.Bits > 128 {
		return nil, errors.New("AES-CTR's length must be from 1 to 128 bits")
	}
	period := new(big.Int).Lsh(big.NewInt(1), uint(a.Bits))
	blocks := big.NewInt(int64(len(data)+aes.BlockSize-1) / aes.BlockSize)
	if blocks.Cmp(period) > 0 {
		return nil, errors.New("the data is too long for AES-CTR's counter")
	}
	start := new(big.Int).SetBytes(a.IV)
	count := new(big.Int).Mod(start, period)
	wrapsAt := len(data)
	if left := new(big.Int).Sub(period, count); left.Cmp(blocks) < 0 {
		wrapsAt = int(left.Int64()) * aes.BlockSize
	}
	out, wrapped := make([]byte, len(data)), start.Sub(start, count).FillBytes(make([]byte, aes.BlockSize))
	cipher.NewCTR(block, a.IV).XORKeyStream(out, data[:wrapsAt])
	cipher.NewCTR(block, wrapped).XORKeyStream(out[wrapsAt:], data[wrapsAt:])
	return out, nil
}

// gcm allows any IV with any tag, which Go's does not. A shorter tag is the start of the whole one.
func (a AES) gcm(block cipher.Block, data []byte) ([]byte, error) {
	aead, err := cipher.NewGCMWithNonceSize(block, len(a.IV))
	if err != nil {
		return nil, err
	}
	tagBytes := a.Bits / 8
	if tagBytes < 4 || tagBytes > aead.Overhead() {
		return nil, errors.New("AES-GCM's tag must have from 32 to 128 bits")
	}
	seal := func(text []byte) []byte { return aead.Seal(nil, a.IV, text, a.Additional)[:len(text)+tagBytes] }
	if !a.Decrypt {
		return seal(data), nil
	}
	if len(data) < tagBytes {
		return nil, errNotAuthentic
	}
	// Encrypting is its own inverse, but for the tag.
	length := len(data) - tagBytes
	plain := seal(data[:length])[:length]
	if subtle.ConstantTimeCompare(seal(plain)[length:], data[length:]) != 1 {
		return nil, errNotAuthentic
	}
	return plain, nil
}

// keyWrap is RFC 3394.
func (a AES) keyWrap(run Run, block cipher.Block, data []byte) ([]byte, error) {
	const half, rounds = 8, 6
	check := bytes.Repeat([]byte{0xa6}, half)
	out := bytes.Clone(data)
	if !a.Decrypt {
		out = append(bytes.Clone(check), data...)
	}
	pieces := len(out)/half - 1
	if len(out)%half != 0 || pieces < 2 {
		return nil, errors.New("AES-KW wraps a multiple of 8 bytes, and at least 16")
	}
	var pair [aes.BlockSize]byte
	copy(pair[:half], out)
	mix := func(step int) { binary.BigEndian.PutUint64(pair[:], binary.BigEndian.Uint64(pair[:])^uint64(step)) }
	for step := range rounds * pieces {
		run.Spend(aes.BlockSize / bytesPerFuel)
		if a.Decrypt {
			step = rounds*pieces - 1 - step
		}
		piece := out[(step%pieces+1)*half:][:half]
		copy(pair[half:], piece)
		if a.Decrypt {
			mix(step + 1)
			block.Decrypt(pair[:], pair[:])
		} else {
			block.Encrypt(pair[:], pair[:])
			mix(step + 1)
		}
		copy(piece, pair[half:])
	}
	if copy(out, pair[:half]); !a.Decrypt {
		return out, nil
	}
	if subtle.ConstantTimeCompare(out[:half], check) != 1 {
		return nil, errNotAuthentic
	}
	return out[half:], nil
}
