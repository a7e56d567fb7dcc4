// Package webhook signs and checks deliveries, as Standard Webhooks 1.0 and as GitHub do, and reads their bodies.
package webhook

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/limits"
)

const (
	idHeader        = "Webhook-Id"
	timeHeader      = "Webhook-Timestamp"
	signatureHeader = "Webhook-Signature"
	gitHubHeader    = "X-Hub-Signature-256"
)

// The ways in which a delivery fails its check. Any other error is the secret's fault.
var (
	ErrUnsigned = errors.New("the signature does not match")
	// ErrStale is given only for a good signature.
	ErrStale = errors.New("the timestamp is stale")
)

// Sign returns the headers of Standard Webhooks for a delivery.
func Sign(secret, id string, at time.Time, body []byte) (http.Header, error) {
	timestamp := strconv.FormatInt(at.Unix(), 10)
	signatures, err := standardSignatures(secret, id, timestamp, body)
	if err != nil {
		return nil, err
	}
	return http.Header{idHeader: {id}, timeHeader: {timestamp}, signatureHeader: {signatures[0]}}, nil
}

// Verify checks a delivery. It returns what tells it from others, and takes that only from what was signed.
func Verify(secret string, header http.Header, body []byte, now time.Time) (identity []byte, err error) {
	switch {
	case secret == "":
		return nil, errors.New("it is empty")
	case header.Get(signatureHeader) != "":
		return verifyStandard(secret, header, body, now)
	}
	want := "sha256=" + hex.EncodeToString(mac([]byte(secret), body))
	if !hmac.Equal([]byte(header.Get(gitHubHeader)), []byte(want)) || isStandardContent(body) {
		return nil, ErrUnsigned
	}
	// GitHub signs neither its X-GitHub-Delivery nor a time.
	return append([]byte("github "), body...), nil
}

func verifyStandard(secret string, header http.Header, body []byte, now time.Time) (identity []byte, err error) {
	id, timestamp := header.Get(idHeader), header.Get(timeHeader)
	wanted, err := standardSignatures(secret, id, timestamp, body)
	if err != nil {
		return nil, err
	}
	signed := false
	for signature := range strings.FieldsSeq(strings.Join(header.Values(signatureHeader), " ")) {
		for _, want := range wanted {
			signed = hmac.Equal([]byte(signature), []byte(want)) || signed
		}
	}
	if !signed || id == "" {
		return nil, ErrUnsigned
	}
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	if err != nil || now.Sub(time.Unix(seconds, 0)).Abs() > limits.WebhookSkew {
		return nil, fmt.Errorf("%w: %s must be within %s of %d, in seconds", ErrStale, timeHeader, limits.WebhookSkew, now.Unix())
	}
	return []byte("standard " + id), nil
}

// standardSignatures returns the signature under each reading of a secret. One without the prefix is
// its own key, but the specification's libraries read that as base64 too.
func standardSignatures(secret, id, timestamp string, body []byte) (signatures []string, _ error) {
	encoded, prefixed := strings.CutPrefix(secret, "whsec_")
	var keys [][]byte
	if !prefixed && secret != "" {
		keys = append(keys, []byte(secret))
	}
	if key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=")); err == nil && len(key) > 0 {
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, errors.New("it is empty, or begins with whsec_ and does not go on in base64")
	}
	for _, key := range keys {
		signatures = append(signatures, "v1,"+base64.StdEncoding.EncodeToString(mac(key, []byte(id+"."+timestamp+"."), body)))
	}
	return signatures, nil
}

func mac(key []byte, parts ...[]byte) []byte {
	hash := hmac.New(sha256.New, key)
	for _, part := range parts {
		hash.Write(part)
	}
	return hash.Sum(nil)
}

var signedTimestamp = regexp.MustCompile(`\.\d{10}\.`)

// isStandardContent reports whether a body could be the "id.timestamp.body" of Standard Webhooks.
// Under a plain secret, an overheard signature of that would pass for GitHub's, with no check of its time.
func isStandardContent(body []byte) bool {
	return !json.Valid(body) && !bytes.HasPrefix(body, []byte(formField)) && signedTimestamp.Match(body)
}

// IsPing reports whether a delivery is GitHub's test of a new webhook.
func IsPing(header http.Header) bool { return header.Get("X-GitHub-Event") == "ping" }
