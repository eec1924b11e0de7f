package certs

import (
	"crypto/sha1"
	"encoding/binary"
)

// JavaTrustStore returns the authority's certificate as a JKS file, which every
// Java since 8 reads without a password. One entry needs too little of the
// format to warrant a library.
func (a *Authority) JavaTrustStore() []byte {
	const magic, version, entries, trustedCertificate = 0xfeedfeed, 2, 1, 2
	order := binary.BigEndian
	text := func(b []byte, s string) []byte { return append(order.AppendUint16(b, uint16(len(s))), s...) }

	var store []byte
	for _, word := range []uint32{magic, version, entries, trustedCertificate} {
		store = order.AppendUint32(store, word)
	}
	store = text(store, "drydock")
	store = order.AppendUint64(store, uint64(a.root.NotBefore.UnixMilli()))
	store = text(store, "X.509")
	store = append(order.AppendUint32(store, uint32(len(a.root.Raw))), a.root.Raw...)

	// The format's checksum covers a password, here Java's customary one, and a fixed phrase.
	var salt []byte
	for _, letter := range "changeit" {
		salt = order.AppendUint16(salt, uint16(letter))
	}
	sum := sha1.Sum(append(append(salt, "Mighty Aphrodite"...), store...))
	return append(store, sum[:]...)
}
