package openid

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise/reprise/client"
)

func TestTheClientSecretGoesOnlyToAProviderThatTheAuthoritySigned(t *testing.T) {
	const secret = "s3+c/r=t"
	provider := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch _, given, _ := r.BasicAuth(); {
		case r.Method == http.MethodGet:
			fmt.Fprintf(w, `{"issuer": "https://%s", "token_endpoint": "https://%[1]s/token"}`, r.Host)
		case given == url.QueryEscape(secret):
			fmt.Fprint(w, `{"access_token": "taken"}`)
		default:
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"error": "invalid_client"}`)
		}
	}))
	defer provider.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: provider.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ secret, authority, want string }{
		{secret, authority, "gave no ID token"}, // so it took the code
		{"wrong", authority, "invalid_client"},
		{secret, "", "failed to verify certificate"},
	} {
		config := Defaults()
		config.Issuer, config.ClientID, config.Groups = provider.URL, "reprise", map[string]string{"ops": "admin"}
		config.ClientSecret, config.CAFile = c.secret, c.authority
		p, err := New(config)
		if err == nil {
			_, err = p.Finish(t.Context(), client.LoginAnswer{Code: "code", Verifier: "verifier", State: derive("state", "verifier")})
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
