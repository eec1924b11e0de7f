// Package certs makes the short-lived certificates with which the gateway ends
// TLS. No key ever leaves memory.
package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"sync"
	"time"
)

const (
	// lifetime outlasts any run; the key dies with the process long before.
	lifetime = 90 * 24 * time.Hour
	// maxLeaves bounds what a client that invents host names can make us keep.
	maxLeaves = 256
)

// Authority signs certificates for any host. Only sandboxes trust it.
type Authority struct {
	root *x509.Certificate
	key  *ecdsa.PrivateKey

	mu     sync.Mutex
	leaves map[string]*tls.Certificate
}

// NewAuthority makes an authority with a fresh key.
func NewAuthority() (*Authority, error) {
	root, key, err := sign(&x509.Certificate{
		Subject:        pkix.Name{CommonName: "Drydock gateway"},
		KeyUsage:       x509.KeyUsageCertSign,
		IsCA:           true,
		MaxPathLenZero: true,
	}, nil)
	if err != nil {
		return nil, err
	}
	return &Authority{root: root, key: key, leaves: map[string]*tls.Certificate{}}, nil
}

// PEM returns the authority's certificate.
func (a *Authority) PEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.root.Raw})
}

// Leaf returns a server certificate for a host name or an IP address.
func (a *Authority) Leaf(host string) (*tls.Certificate, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if leaf, ok := a.leaves[host]; ok {
		return leaf, nil
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{Organization: []string{"Drydock"}},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	cert, key, err := sign(template, a)
	if err != nil {
		return nil, err
	}
	if len(a.leaves) >= maxLeaves {
		clear(a.leaves)
	}
	a.leaves[host] = &tls.Certificate{Certificate: [][]byte{cert.Raw}, PrivateKey: key, Leaf: cert}
	return a.leaves[host], nil
}

// sign certifies a new key. Without an issuer, the key certifies itself.
func sign(template *x509.Certificate, issuer *Authority) (*x509.Certificate, *ecdsa.PrivateKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, fmt.Errorf("making a key for the gateway: %w", err)
	}
	if issuer == nil {
		issuer = &Authority{root: template, key: key}
	}
	template.BasicConstraintsValid = true
	template.NotBefore, template.NotAfter = time.Now().Add(-24*time.Hour), time.Now().Add(lifetime)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.root, &key.PublicKey, issuer.key)
	if err != nil {
		return nil, nil, fmt.Errorf("making a certificate for the gateway: %w", err)
	}
	cert, err := x509.ParseCertificate(der)
	return cert, key, err
}
