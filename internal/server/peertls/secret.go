package peertls

import (
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Secret is a cluster secret. Each thing that is made from it has a key of its own.
type Secret struct{ key [secretBytes]byte }

// ParseSecret reads a secret, which may be a file's whole content, as an editor saved it.
func ParseSecret(content string) (*Secret, error) {
	text, err := decodeText([]byte(content))
	if err != nil {
		return nil, err
	}
	// A chosen phrase could be guessed offline from any node's certificate, so only generated secrets pass.
	key, err := hex.DecodeString(strings.TrimSpace(string(text)))
	if err != nil || len(key) != secretBytes {
		return nil, fmt.Errorf("the cluster secret must be a generated one, of %d hexadecimal digits", 2*secretBytes)
	}
	return &Secret{[secretBytes]byte(key)}, nil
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

// VerifyToken returns the expiry of a token that this secret signed.
func (s *Secret) VerifyToken(token string) (time.Time, error) {
	claimed, _, _ := strings.Cut(strings.TrimPrefix(token, SignedPrefix), "_")
	seconds, err := strconv.ParseInt(claimed, 10, 64)
	expiry := time.Unix(seconds, 0)
	if err != nil || !hmac.Equal([]byte(token), []byte(s.SignToken(expiry))) {
		return time.Time{}, errors.New("the token was not signed with this cluster's secret")
	}
	return expiry, nil
}
