package js

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
)

const (
	// compressionStepBytes is how much is done between two looks at the run's deadline.
	compressionStepBytes = 32 << 10
	fuelPerDeflatedByte  = 4
	fuelPerCompressor    = 20_000
)

func compress(c *nativeCall) (any, error) {
	var out bytes.Buffer
	var writer io.WriteCloser
	var err error
	c.Spend(fuelPerCompressor)
	switch format, level := c.text(0), c.int(2); format {
	case "gzip":
		writer, err = gzip.NewWriterLevel(&out, level)
	case "deflate":
		writer, err = zlib.NewWriterLevel(&out, level)
	default:
		writer, err = flate.NewWriter(&out, level)
	}
	if err != nil {
		return nil, err
	}
	for step := range slices.Chunk(c.bytes(1), compressionStepBytes) {
		c.Spend(len(step) * fuelPerDeflatedByte)
		_, _ = writer.Write(step) // Writing to memory does not fail.
	}
	err = writer.Close()
	return out.Bytes(), err
}

// meteredReader charges for what passes through it.
type meteredReader struct {
	io.Reader
	call *nativeCall
}

func (r meteredReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p[:min(len(p), compressionStepBytes)])
	r.call.Spend(n)
	return n, err
}

func decompress(c *nativeCall) (any, error) {
	input := meteredReader{bytes.NewReader(c.bytes(1)), c}
	var reader io.Reader
	var err error
	c.Spend(fuelPerCompressor)
	switch c.text(0) {
	case "gzip":
		reader, err = gzip.NewReader(input)
	case "deflate":
		reader, err = zlib.NewReader(input)
	default:
		reader = flate.NewReader(input)
	}
	var out []byte
	if err == nil {
		out, err = io.ReadAll(io.LimitReader(meteredReader{reader, c}, maxNativeBytes+1))
	}
	if err != nil {
		return nil, fmt.Errorf("the data is not valid %.20s: %w", c.text(0), err)
	}
	if len(out) > maxNativeBytes {
		return nil, fmt.Errorf("the data inflates to over the limit of %d MiB", maxNativeBytes>>20)
	}
	return out, nil
}

func checksum(c *nativeCall) (any, error) {
	return integer(int(crc32.Update(uint32(c.int(1)), crc32.IEEETable, c.bytes(0)))), nil
}
