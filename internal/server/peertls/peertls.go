// Package peertls builds the mutual TLS configuration with which nodes talk to each other.
// One configuration serves both ends of a connection. It also makes the other things that
// come from a cluster secret: the API's certificates and the first admin's token.
package peertls

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reprise/reprise/internal/limits"
)

const secretBytes = 32

// NewSecret returns a new cluster secret: 64 hexadecimal digits.
func NewSecret() string {
	secret := make([]byte, secretBytes)
	_, _ = rand.Read(secret) // never fails
	return hex.EncodeToString(secret)
}

// FromSecret is [ParseSecret] followed by [Secret.Peer].
func FromSecret(content string) (*tls.Config, error) {
	secret, err := ParseSecret(content)
	if err != nil {
		return nil, err
	}
	return secret.Peer()
}

// Peer derives a certificate authority from the secret and issues this process a certificate.
// Only holders of an accepted secret are admitted, whatever their clocks say.
func (s *Secret) Peer() (*tls.Config, error) {
	authority, authorityKey, err := s.peerAuthority()
	if err != nil {
		return nil, err
	}
	_, nodeKey, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	node, err := issue(timeless("Reprise node"), authority, nodeKey, authorityKey)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	for _, secret := range s.accepted() {
		authority, _, err := secret.peerAuthority()
		if err != nil {
			return nil, err
		}
		trusted.AddCert(authority)
	}
	own := tls.Certificate{Certificate: [][]byte{node.Raw}, PrivateKey: nodeKey, Leaf: node}
	return mutual(own, trust{trusted, node.NotBefore, "the other node has a different cluster secret"}), nil
}

func (s *Secret) peerAuthority() (*x509.Certificate, ed25519.PrivateKey, error) {
	key := ed25519.NewKeyFromSeed(s.derive("reprise peer authority 1"))
	template := timeless("Reprise cluster")
	template.IsCA, template.BasicConstraintsValid, template.KeyUsage = true, true, x509.KeyUsageCertSign
	authority, err := issue(template, template, key, key)
	return authority, key, err
}

// FromFiles uses the operator's own PEM files. Any certificate that the authority signed is accepted,
// whatever names it bears, so the authority should sign for this cluster alone.
func FromFiles(certFile, keyFile, authorityFile string) (*tls.Config, error) {
	own, pairErr := readPair(certFile, keyFile)
	authorityPEM, authorityErr := ReadText(authorityFile)
	if err := errors.Join(pairErr, authorityErr); err != nil {
		return nil, err
	}
	t := trust{authorities: x509.NewCertPool(), refusal: "the other node's certificate is not trusted"}
	if !t.authorities.AppendCertsFromPEM(authorityPEM) {
		return nil, fmt.Errorf("%s holds no PEM certificate", authorityFile)
	}
	var chain []*x509.Certificate
	for _, der := range own.Certificate {
		cert, err := x509.ParseCertificate(der)
		if err != nil {
			return nil, fmt.Errorf("certificate %s: %w", certFile, err)
		}
		chain = append(chain, cert)
	}
	if err := t.verify(chain); err != nil {
		return nil, fmt.Errorf("nodes that trust %s would refuse certificate %s: %w", authorityFile, certFile, err)
	}
	return mutual(own, t), nil
}

// ReadText reads a small file of settings or keys, as an editor saved it.
func ReadText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limits.SettingsBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > limits.SettingsBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes", path, limits.SettingsBytes)
	}
	return decodeText(data)
}

func decodeText(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return text, err
}

func timeless(name string) *x509.Certificate {
	return &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: name}, KeyUsage: x509.KeyUsageDigitalSignature,
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
	}
}

func issue(template, parent *x509.Certificate, subject, signer ed25519.PrivateKey) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, parent, subject.Public(), signer)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

// trust says whose certificates are accepted.
type trust struct {
	authorities *x509.CertPool
	at          time.Time // zero means now
	refusal     string
}

// verify demands both uses, since every node is a client and a server.
func (t trust) verify(chain []*x509.Certificate) error {
	if len(chain) == 0 {
		return errors.New("no certificate")
	}
	options := x509.VerifyOptions{Roots: t.authorities, Intermediates: x509.NewCertPool(), CurrentTime: t.at}
	for _, cert := range chain[1:] {
		options.Intermediates.AddCert(cert)
	}
	for _, use := range []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth} {
		options.KeyUsages = []x509.ExtKeyUsage{use}
		if _, err := chain[0].Verify(options); err != nil {
			return err
		}
	}
	return nil
}

func mutual(own tls.Certificate, t trust) *tls.Config {
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{own},
		ClientAuth:             tls.RequireAnyClientCert,
		SessionTicketsDisabled: true,
		// The standard check wants a host name, but addresses change. VerifyConnection checks the chain at both ends.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if err := t.verify(state.PeerCertificates); err != nil {
				return fmt.Errorf("%s: %w", t.refusal, err)
			}
			return nil
		},
	}
}
