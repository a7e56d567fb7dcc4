package webhook

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
)

// The example that the libraries of Standard Webhooks test themselves with.
const (
	exampleSecret    = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
	exampleID        = "msg_p5jXN8AQM9LWM0D4loKWxJek"
	exampleBody      = `{"test": 2432232314}`
	exampleSignature = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
)

var exampleTime = time.Unix(1614265330, 0)

func TestStandardWebhooks(t *testing.T) {
	signed, err := Sign(exampleSecret, exampleID, exampleTime, []byte(exampleBody))
	if err != nil || signed.Get(signatureHeader) != exampleSignature {
		t.Fatalf("got %v, %v", signed, err)
	}
	for name, c := range map[string]struct {
		header, value, secret, more string
		late                        time.Duration
		want                        error
	}{
		"as it is":            {},
		"without the prefix":  {secret: strings.TrimPrefix(exampleSecret, "whsec_")},
		"among others":        {header: signatureHeader, value: "v1a,AAAA v1,AAAA " + exampleSignature + " v2,x"},
		"five minutes late":   {late: 5 * time.Minute},
		"later":               {late: 5*time.Minute + time.Second, want: ErrStale},
		"from the future":     {late: -5*time.Minute - time.Second, want: ErrStale},
		"stale and unsigned":  {late: time.Hour, more: " ", want: ErrUnsigned},
		"another body":        {more: " ", want: ErrUnsigned},
		"another id":          {header: idHeader, value: "msg_2", want: ErrUnsigned},
		"another timestamp":   {header: timeHeader, value: "1614265331", want: ErrUnsigned},
		"another version":     {header: signatureHeader, value: "v2" + exampleSignature[2:], want: ErrUnsigned},
		"part of a signature": {header: signatureHeader, value: exampleSignature[:20], want: ErrUnsigned},
		"no signature":        {header: signatureHeader, want: ErrUnsigned},
		"another secret":      {secret: "other", want: ErrUnsigned},
	} {
		header, secret := signed.Clone(), exampleSecret
		if c.header != "" {
			header.Set(c.header, c.value)
		}
		if c.secret != "" {
			secret = c.secret
		}
		if _, err := Verify(secret, header, []byte(exampleBody+c.more), exampleTime.Add(c.late)); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestGitHub(t *testing.T) {
	// The example of "Validating webhook deliveries" in GitHub's manual.
	const secret, body = "It's a Secret to Everybody", "Hello, World!"
	header := http.Header{gitHubHeader: {"sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"}}
	first, err := Verify(secret, header, []byte(body), exampleTime)
	if err != nil {
		t.Fatal(err)
	}
	header.Set("X-GitHub-Delivery", "another")
	if again, _ := Verify(secret, header, []byte(body), exampleTime); string(again) != string(first) {
		t.Error("a header that is not signed makes a new delivery")
	}
	if _, err := Verify(secret, header, []byte(body+"\n"), exampleTime); !errors.Is(err, ErrUnsigned) {
		t.Errorf("another body: %v", err)
	}
}

func TestAStaleSignatureDoesNotPassForGitHubs(t *testing.T) {
	signed, _ := Sign("plain secret", exampleID, exampleTime, []byte(exampleBody))
	sum, _ := base64.StdEncoding.DecodeString(signed.Get(signatureHeader)[3:])
	header := http.Header{gitHubHeader: {"sha256=" + hex.EncodeToString(sum)}}
	if _, err := Verify("plain secret", header, []byte(exampleID+".1614265330."+exampleBody), time.Now()); !errors.Is(err, ErrUnsigned) {
		t.Errorf("got %v", err)
	}
}

func TestAnEmptySecretSignsNothing(t *testing.T) {
	for secret, header := range map[string]http.Header{
		"":       {gitHubHeader: {"sha256=" + hex.EncodeToString(mac(nil))}},
		"whsec_": {idHeader: {"a"}, timeHeader: {"1614265330"}, signatureHeader: {"v1," + base64.StdEncoding.EncodeToString(mac(nil, []byte("a.1614265330.")))}},
	} {
		if _, err := Verify(secret, header, nil, exampleTime); err == nil {
			t.Errorf("%q was accepted", secret)
		}
	}
}

func TestValues(t *testing.T) {
	const body = `{"ref": "a \"b\"\n", "id": 9007199254740993, "ok": true, "none": null, "commits": [{"id": "c0"}], "repo": {"x":1}}`
	paths := map[string]string{
		"ref": "body.ref", "id": "body.id", "ok": "body.ok", "first": "body.commits[0].id", "repo": "body.repo",
		"none": "body.none", "second": "body.commits[1].id", "below": "body.ref.x.y",
	}
	want := map[string]string{"ref": "a \"b\"\n", "id": "9007199254740993", "ok": "true", "first": "c0", "repo": `{"x":1}`}
	for _, sent := range []string{body, "\ufeff" + body + "\r\n", "payload=" + url.QueryEscape(body)} {
		if got, err := Values(paths, []byte(sent)); err != nil || !maps.Equal(got, want) {
			t.Errorf("%.20q: got %q, %v", sent, got, err)
		}
	}
	if _, err := Values(paths, []byte("ref=main")); err == nil || !strings.Contains(err.Error(), "not JSON") {
		t.Errorf("got %v", err)
	}
}

func FuzzOnlyWhatWasSignedPasses(f *testing.F) {
	f.Add(exampleID, "1614265330", exampleSignature, exampleBody)
	f.Fuzz(func(t *testing.T, id, timestamp, signature, body string) {
		header := http.Header{idHeader: {id}, timeHeader: {timestamp}, signatureHeader: {signature}, gitHubHeader: {signature}}
		_, err := Verify(exampleSecret, header, []byte(body), exampleTime)
		if err == nil && (id != exampleID || timestamp != "1614265330" || body != exampleBody) {
			t.Fatal("it passed")
		}
	})
}

func FuzzValuesComeOnlyFromThePaths(f *testing.F) {
	f.Add(`{"ref": "main", "commits": [{"id": 12345678901234567890}]}`)
	f.Add(`payload=%7B%22ref%22%3Anull%7D`)
	paths := map[string]string{"ref": "body.ref", "commit": "body.commits[0].id", "commits": "body.commits"}
	f.Fuzz(func(t *testing.T, body string) {
		values, _ := Values(paths, []byte(body))
		if _, hasList := values["commits"]; values["commit"] != "" && !hasList {
			t.Fatalf("a part is there without its whole: %q", values)
		}
	})
}
