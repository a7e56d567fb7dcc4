//go:build docker

package deploy_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

const (
	newKey        = `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes `
	makeAuthority = newKey + `-subj /CN=authority -keyout ca.key -out ca.pem`
	makeLeaf      = newKey + `-subj /CN=$1 -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE`
)

// checkRenewal replaces the operator's own certificate under running servers.
func checkRenewal(t *testing.T, binary string) {
	dir := t.TempDir()
	ca, cert, key := filepath.Join(dir, "ca.pem"), filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	issue := func(name string) { run(t, "sh", "-c", `cd "$0" && `+makeLeaf, dir, name) }
	run(t, "sh", "-c", `cd "$0" && `+makeAuthority, dir)
	issue("first")
	pair, err := tls.LoadX509KeyPair(cert, key)
	if err != nil {
		t.Fatal(err)
	}
	trust := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{pair}}
	trust.RootCAs.AppendCertsFromPEM([]byte(read(t, ca)))
	cluster, err := localcluster.Start(t.Context(), localcluster.Config{
		Binary: binary, Nodes: 2, Client: client.Config{TLS: trust},
		Flags: []string{"--tls-cert-file", cert, "--tls-key-file", key, "--peer-cert-file", cert, "--peer-key-file", key, "--peer-ca-file", ca},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	serves := func(address, name string) error {
		conn, err := tls.Dial("tcp", address, trust)
		if err != nil {
			return err
		}
		defer conn.Close()
		if got := conn.ConnectionState().PeerCertificates[0].Subject.CommonName; got != name {
			return fmt.Errorf("%s serves %q", address, got)
		}
		return nil
	}

	// The first node is reloaded, so the second has to notice the files by itself.
	reloaded, untouched := cluster.Nodes[0], cluster.Nodes[1]
	issue("second")
	if err := reloaded.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	await(t, "the renewal between nodes", func() error { return serves(reloaded.RaftAddr, "second") })
	await(t, "the renewal in a reload", func() error { return serves(reloaded.HTTPAddr, "second") })
	await(t, "a write with one node renewed", func() error {
		_, err := cluster.Client().SetSafeMode(t.Context(), true)
		return err
	})
	await(t, "the renewal with no signal", func() error { return serves(untouched.HTTPAddr, "second") })
}
