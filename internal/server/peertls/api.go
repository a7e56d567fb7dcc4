package peertls

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"
)

const (
	// Browsers refuse a certificate that lasts for years, and one with an Ed25519 key.
	leafLife    = 365 * 24 * time.Hour
	leafRenewal = 30 * 24 * time.Hour
	// leafBackdating allows for a client whose clock is behind.
	leafBackdating = 7 * 24 * time.Hour
	rereadFiles    = time.Minute
)

// apiAuthority is apart from the nodes' authority, so that no API certificate admits a node.
func (s *Secret) apiAuthority() (*x509.Certificate, *ecdsa.PrivateKey, error) {
	scalar := s.derive("reprise api authority 1")
	scalar[0] &= 0x7f // below the order of the curve
	key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), scalar)
	if err != nil {
		return nil, nil, err
	}
	// A trust store tells authorities apart by name.
	template := timeless("Reprise API " + hex.EncodeToString(s.derive("reprise api name 1")[:4]))
	template.IsCA, template.BasicConstraintsValid, template.KeyUsage = true, true, x509.KeyUsageCertSign
	template.MaxPathLenZero = true
	// With no randomness the signature follows RFC 6979, so every node makes the same bytes.
	der, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, err
	}
	authority, err := x509.ParseCertificate(der)
	return authority, key, err
}

// APIAuthority returns, as PEM, the certificate that clients trust for each accepted secret. It is not secret.
func (s *Secret) APIAuthority() (text []byte, err error) {
	for _, secret := range s.accepted() {
		authority, _, err := secret.apiAuthority()
		if err != nil {
			return nil, err
		}
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority.Raw})...)
	}
	return text, nil
}

// APIServer returns the TLS of an API that is reached under these host names and IP addresses.
func (s *Secret) APIServer(hosts []string, logger *slog.Logger) (*tls.Config, error) {
	authority, authorityKey, err := s.apiAuthority()
	if err != nil {
		return nil, err
	}
	return renewing(leafRenewal, logger, func() (tls.Certificate, error) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return tls.Certificate{}, err
		}
		template := timeless("Reprise node")
		template.SerialNumber, template.ExtKeyUsage = nil, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
		template.NotBefore, template.NotAfter = time.Now().Add(-leafBackdating), time.Now().Add(leafLife)
		for _, host := range hosts {
			if ip := net.ParseIP(host); ip != nil {
				template.IPAddresses = append(template.IPAddresses, ip)
			} else {
				template.DNSNames = append(template.DNSNames, host)
			}
		}
		der, err := x509.CreateCertificate(rand.Reader, template, authority, key.Public(), authorityKey)
		return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
	})
}

// APIServerFromFiles uses the operator's own PEM files, and takes up renewed ones.
func APIServerFromFiles(certFile, keyFile string, logger *slog.Logger) (*tls.Config, error) {
	return renewing(rereadFiles, logger, func() (tls.Certificate, error) { return readPair(certFile, keyFile) })
}

func readPair(certFile, keyFile string) (tls.Certificate, error) {
	certPEM, certErr := ReadText(certFile)
	keyPEM, keyErr := ReadText(keyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return pair, fmt.Errorf("certificate %s with key %s: %w", certFile, keyFile, err)
	}
	return pair, nil
}

func renewing(period time.Duration, logger *slog.Logger, obtain func() (tls.Certificate, error)) (*tls.Config, error) {
	first, err := obtain()
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	current, obtained := &first, time.Now().Round(0) // certificates live by the wall clock
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			mu.Lock()
			defer mu.Unlock()
			if time.Since(obtained).Abs() > period {
				obtained = time.Now().Round(0)
				if next, err := obtain(); err != nil {
					logger.Warn("the API keeps its old certificate", "error", err)
				} else {
					current = &next
				}
			}
			return current, nil
		},
	}, nil
}
