package tree

import (
	"crypto/sha256"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
)

// PrintSize is the length of a print: the start of a leaf's hash. Prints only say which event differs.
// That none does is proved by the root.
const PrintSize = 6

// Frontier is the right edge of a tree, which is all that it takes to extend the tree. The zero value is empty.
type Frontier struct {
	Size uint64
	// Hashes are those of the largest whole subtrees, from left to right: one for each bit that is set in Size.
	Hashes []tlog.Hash
}

// Append adds a leaf. If completed is not nil, it is told of each subtree that the leaf completes.
func (f *Frontier) Append(hash tlog.Hash, completed func(level int, hash tlog.Hash)) {
	for level := 0; f.Size>>level&1 == 1; level++ {
		last := len(f.Hashes) - 1
		hash, f.Hashes = tlog.NodeHash(f.Hashes[last], hash), f.Hashes[:last]
		if completed != nil {
			completed(level+1, hash)
		}
	}
	f.Hashes = append(f.Hashes, hash)
	f.Size++
}

// Root returns the tree's size and root.
func (f *Frontier) Root() tlog.Tree {
	root := tlog.Hash(sha256.Sum256(nil))
	for i, hash := range slices.Backward(f.Hashes) {
		if i < len(f.Hashes)-1 {
			hash = tlog.NodeHash(hash, root)
		}
		root = hash
	}
	return tlog.Tree{N: int64(f.Size), Hash: root}
}

// Bytes returns the hashes, joined.
func (f *Frontier) Bytes() []byte {
	joined := make([]byte, 0, len(f.Hashes)*tlog.HashSize)
	for _, hash := range f.Hashes {
		joined = append(joined, hash[:]...)
	}
	return joined
}

// ParseFrontier undoes Bytes, and reports whether those are as many hashes as the size calls for.
func ParseFrontier(size uint64, joined []byte) (Frontier, bool) {
	f := Frontier{Size: size}
	for bits := size; bits != 0; bits &= bits - 1 {
		if len(joined) < tlog.HashSize {
			return f, false
		}
		f.Hashes, joined = append(f.Hashes, tlog.Hash(joined)), joined[tlog.HashSize:]
	}
	return f, len(joined) == 0
}
