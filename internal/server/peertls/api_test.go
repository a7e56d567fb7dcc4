package peertls

import (
	"crypto/x509"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheCertificateFromTheSecretRenewsItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		secret, trusted := must(ParseSecret(NewSecret())), x509.NewCertPool()
		trusted.AppendCertsFromPEM(must(secret.APIAuthority()))
		server := must(secret.APIServer([]string{"a.test"}, slog.Default()))
		for _, idle := range []time.Duration{0, leafRenewal, leafLife, 2 * leafLife} {
			time.Sleep(idle)
			leaf := must(x509.ParseCertificate(must(server.GetCertificate(nil)).Certificate[0]))
			if _, err := leaf.Verify(x509.VerifyOptions{Roots: trusted, DNSName: "a.test"}); err != nil {
				t.Errorf("after %s more: %v", idle, err)
			}
		}
	})
}
