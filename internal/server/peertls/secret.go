package peertls

import (
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Secret is a cluster secret. Each thing that is made from it has a key of its own.
type Secret struct {
	key [secretBytes]byte
	// other is accepted as well while the cluster's secret is being replaced, and signs nothing.
	other *Secret
}

func (s *Secret) accepted() []*Secret {
	if s.other == nil {
		return []*Secret{s}
	}
	return []*Secret{s, s.other}
}

// ParseSecret reads a secret, which may be a file's whole content, as an editor saved it.
// A second one may follow it.
func ParseSecret(content string) (*Secret, error) {
	text, err := decodeText([]byte(content))
	if err != nil {
		return nil, err
	}
	malformed := fmt.Errorf("the cluster secret must be a generated one, of %d hexadecimal digits, with at most one more on the next line", 2*secretBytes)
	lines := strings.Fields(string(text))
	if len(lines) == 0 || len(lines) > 2 {
		return nil, malformed
	}
	var secret *Secret
	for _, line := range slices.Backward(lines) {
		// A chosen phrase could be guessed offline from any node's certificate, so only generated secrets pass.
		key, err := hex.DecodeString(line)
		if err != nil || len(key) != secretBytes {
			return nil, malformed
		}
		secret = &Secret{key: [secretBytes]byte(key), other: secret}
	}
	return secret, nil
}

// ReadSecret reads a secret's file.
func ReadSecret(path string) (*Secret, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	secret, err := ParseSecret(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w; make one with 'reprise secret generate FILE'", path, err)
	}
	return secret, nil
}

func (s *Secret) derive(purpose string) []byte {
	key, _ := hkdf.Key(sha256.New, s.key[:], nil, purpose, sha256.Size) // it fails only for other lengths
	return key
}

// SignedPrefix begins a token that is signed with the secret.
const SignedPrefix = "rps_"

// SignToken returns an admin token that needs no state, so that a cluster is never open
// while it waits for its first one.
func (s *Secret) SignToken(expiry time.Time) string {
	claim := SignedPrefix + strconv.FormatInt(expiry.Unix(), 10)
	mac := hmac.New(sha256.New, s.derive("reprise admin token 1"))
	mac.Write([]byte(claim))
	return claim + "_" + hex.EncodeToString(mac.Sum(nil))
}

// VerifyToken returns the expiry of a token that an accepted secret signed.
func (s *Secret) VerifyToken(token string) (time.Time, error) {
	claimed, _, _ := strings.Cut(strings.TrimPrefix(token, SignedPrefix), "_")
	seconds, err := strconv.ParseInt(claimed, 10, 64)
	expiry := time.Unix(seconds, 0)
	signed := func(by *Secret) bool { return hmac.Equal([]byte(token), []byte(by.SignToken(expiry))) }
	if err != nil || !slices.ContainsFunc(s.accepted(), signed) {
		return time.Time{}, errors.New("the token was not signed with this cluster's secret")
	}
	return expiry, nil
}
