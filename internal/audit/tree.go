// Package audit holds the formats of the audit log: its Merkle tree, its signed
// checkpoints and their files, and its exports. Package ledger stores the records.
package audit

import (
	"crypto/sha256"
	"math/bits"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
)

// Tree is the right edge of an RFC 6962 Merkle tree, which is all that it takes
// to extend it or to find its root. The zero value is the empty tree.
type Tree struct {
	size int64
	// peaks are the roots of the complete subtrees, the largest first.
	peaks []tlog.Hash
}

// Peaks lists, in order, the records that complete a subtree of the tree of that
// size. Records count from 1.
func Peaks(size int64) []int64 {
	var numbers []int64
	for ; size > 0; size &= size - 1 {
		numbers = append(numbers, size)
	}
	slices.Reverse(numbers)
	return numbers
}

// RestoreTree makes a tree from what Add returned for each of its Peaks.
func RestoreTree(size int64, stored [][]byte) (tree Tree, ok bool) {
	numbers := Peaks(size)
	if size < 0 || len(stored) != len(numbers) {
		return Tree{}, false
	}
	for i, hashes := range stored {
		level := bits.TrailingZeros64(uint64(numbers[i]))
		if len(hashes) != (level+1)*tlog.HashSize {
			return Tree{}, false
		}
		tree.peaks = append(tree.peaks, tlog.Hash(hashes[level*tlog.HashSize:]))
	}
	tree.size = size
	return tree, true
}

// Size is the number of records.
func (t Tree) Size() int64 { return t.size }

// Add returns the tree with one more record, and the hashes to store beside that
// record: its own, then that of each subtree which it completes.
func (t Tree) Add(record []byte) (Tree, []byte) {
	hash := tlog.RecordHash(record)
	stored, kept := slices.Clone(hash[:]), len(t.peaks)
	for range bits.TrailingZeros64(uint64(t.size + 1)) {
		kept--
		hash = tlog.NodeHash(t.peaks[kept], hash)
		stored = append(stored, hash[:]...)
	}
	return Tree{t.size + 1, append(t.peaks[:kept:kept], hash)}, stored
}

// Root is the hash that covers every record and their order.
func (t Tree) Root() tlog.Hash {
	if t.size == 0 {
		return sha256.Sum256(nil)
	}
	root := t.peaks[len(t.peaks)-1]
	for _, peak := range slices.Backward(t.peaks[:len(t.peaks)-1]) {
		root = tlog.NodeHash(peak, root)
	}
	return root
}
