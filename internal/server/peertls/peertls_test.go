package peertls

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// shake returns what each end makes of the other.
func shake(t *testing.T, client, server *tls.Config) (clientErr, serverErr error) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	out := must(net.Dial("tcp", listener.Addr().String()))
	defer out.Close()
	in := must(listener.Accept())
	defer in.Close()
	served := make(chan error)
	go func() { served <- tls.Server(in, server).HandshakeContext(t.Context()) }()
	return tls.Client(out, client).HandshakeContext(t.Context()), <-served
}

func TestOnlyHoldersOfTheSecretConnect(t *testing.T) {
	secret := NewSecret()
	ours, stranger := must(FromSecret(secret)), must(FromSecret(NewSecret()))
	skewed := must(FromSecret(secret))
	skewed.Time = func() time.Time { return time.Unix(-1e9, 0) }
	if err := errors.Join(shake(t, skewed, ours)); err != nil {
		t.Errorf("with the same secret: %v", err)
	}
	if err, _ := shake(t, ours, stranger); err == nil || !strings.Contains(err.Error(), "different cluster secret") {
		t.Errorf("dialling a stranger: %v", err)
	}
	stranger.VerifyConnection = nil
	if _, err := shake(t, stranger, ours); err == nil {
		t.Error("a stranger was let in")
	}
	stranger.Certificates = nil
	if _, err := shake(t, stranger, ours); err == nil {
		t.Error("a client with no certificate was let in")
	}
}

// A change of derivation would split a cluster during an upgrade.
func TestAuthorityKeyIsStable(t *testing.T) {
	leaf := must(FromSecret(strings.Repeat("ab", secretBytes))).Certificates[0].Leaf
	if !ed25519.Verify(must(hex.DecodeString("1b9706eab17538badcb894eb5fb68f41a7724b58909dd325d22f9bd268ba91c4")), leaf.RawTBSCertificate, leaf.Signature) {
		t.Error("the same secret gives another authority than it used to")
	}
}

func TestSecretIsReadAsEditorsSaveIt(t *testing.T) {
	secret := NewSecret()
	utf16 := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(secret + "\r\n"))
	for _, saved := range []string{secret + "\n", "\ufeff" + secret + "\r\n", " " + strings.ToUpper(secret), utf16} {
		if err := errors.Join(shake(t, must(FromSecret(saved)), must(FromSecret(secret)))); err != nil {
			t.Errorf("%q: %v", saved, err)
		}
	}
	for _, bad := range []string{"", "hunter2", secret[2:]} {
		if _, err := FromSecret(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

type files struct{ cert, key, authority string }

func (f files) load() (*tls.Config, error) { return FromFiles(f.cert, f.key, f.authority) }

func writeFiles(t *testing.T, adjust func(*x509.Certificate)) files {
	dir := t.TempDir()
	write := func(name, kind string, der []byte) string {
		text := "\ufeff" + strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})), "\n", "\r\n")
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	_, signer, _ := ed25519.GenerateKey(nil)
	_, key, _ := ed25519.GenerateKey(nil)
	root, node := timeless("root"), timeless("node")
	root.IsCA, root.BasicConstraintsValid, root.KeyUsage = true, true, x509.KeyUsageCertSign
	root = must(issue(root, root, signer, signer))
	adjust(node)
	return files{
		cert:      write("node.pem", "CERTIFICATE", must(issue(node, root, key, signer)).Raw),
		key:       write("node.key", "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key))),
		authority: write("ca.pem", "CERTIFICATE", root.Raw),
	}
}

func TestOwnCertificates(t *testing.T) {
	asIs := func(*x509.Certificate) {}
	ours, theirs := writeFiles(t, asIs), writeFiles(t, asIs)
	if err := errors.Join(shake(t, must(ours.load()), must(ours.load()))); err != nil {
		t.Errorf("under one authority: %v", err)
	}
	if err, _ := shake(t, must(ours.load()), must(theirs.load())); err == nil {
		t.Error("another authority was trusted")
	}
	for want, bad := range map[string]files{
		"does not match":     {ours.cert, theirs.key, ours.authority},
		"unknown authority":  {ours.cert, ours.key, theirs.authority},
		"no PEM certificate": {ours.cert, ours.key, ours.key},
		"no such file":       {ours.cert + ".missing", ours.key, ours.authority},
		"expired":            writeFiles(t, func(c *x509.Certificate) { c.NotAfter = time.Unix(1, 0) }),
		"key usage":          writeFiles(t, func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth} }),
	} {
		if _, err := bad.load(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %q", err, want)
		}
	}
}
