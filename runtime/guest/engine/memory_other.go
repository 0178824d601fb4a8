//go:build !linux

package engine

import (
	"bytes"
	"errors"
)

// Outside Linux an image is copied into each memory, and a reset compares every page.

func useSmallPages([]byte) bool { return false }

func newImage(content []byte) *image { return &image{content: bytes.Clone(content)} }

func (*image) mapOver([]byte) error { return errors.ErrUnsupported }

type pageTable struct{}

func openPageTable() *pageTable { return nil }

func (*pageTable) eachWritten(*memory, func(from, to int)) bool { return false }

func (*pageTable) close() {}
