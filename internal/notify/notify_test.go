package notify

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/workflow"
)

var message = Message{
	ID: "run-7.failure", Occasion: "failure", Workflow: "sales/load", RunID: "7", State: "failed",
	Subject: "load failed\r\nBcc: other@example.test", Text: "<!channel> a & b", Time: time.Date(2027, 3, 1, 9, 0, 0, 0, time.UTC),
}

func send(t *testing.T, config SMTP, secretsDir string, to workflow.Destination) error {
	t.Helper()
	sender, err := New(config, secretsDir)
	if err != nil {
		t.Fatal(err)
	}
	return sender.Send(t.Context(), to, message)
}

// mailbox is a session that refuses recipients named after a reply code.
type mailbox struct {
	letters chan letter
	conn    *smtp.Conn
	to      []string
	refused int
}

// patience is how many refusals the server gives in a session before it hangs up.
const patience = 5

type letter struct {
	text      []byte
	to        []string
	encrypted bool
}

func (m *mailbox) Reset()                             { m.to = nil }
func (*mailbox) Logout() error                        { return nil }
func (*mailbox) Mail(string, *smtp.MailOptions) error { return nil }
func (*mailbox) AuthMechanisms() []string             { return []string{sasl.Plain} }

func (*mailbox) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if user != "ops" || password != "right" {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (m *mailbox) Rcpt(to string, _ *smtp.RcptOptions) error {
	if m.refused == patience {
		return m.conn.Conn().Close()
	}
	if strings.HasPrefix(to, "alone") && len(m.to) > 0 {
		return &smtp.SMTPError{Code: 552, Message: "too many recipients"}
	}
	if code, _ := strconv.Atoi(to[:3]); code != 0 {
		m.refused++
		return &smtp.SMTPError{Code: code, Message: "refused"}
	}
	m.to = append(m.to, to)
	return nil
}

func (m *mailbox) Data(r io.Reader) error {
	text, err := io.ReadAll(r)
	_, encrypted := m.conn.TLSConnectionState()
	m.letters <- letter{text, m.to, encrypted}
	return err
}

func startMailServer(t *testing.T, policy TLSPolicy, adjust ...func(*smtp.Server)) (SMTP, mailbox) {
	t.Helper()
	certified := httptest.NewTLSServer(nil) // for its certificate
	certified.Close()
	box := mailbox{letters: make(chan letter, 10)}
	server := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) { return &mailbox{letters: box.letters, conn: c}, nil }))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	secured := &tls.Config{Certificates: certified.TLS.Certificates}
	switch policy {
	case TLSImplicit:
		listener = tls.NewListener(listener, secured)
	case TLSNone:
		server.AllowInsecureAuth = true
	default:
		server.TLSConfig = secured
	}
	for _, f := range adjust {
		f(server)
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { listener.Close() })
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	return SMTP{Addr: listener.Addr().String(), User: "ops", Password: "right", TLS: policy, CAFile: authority}, box
}

func TestMailArrivesUnderEachPolicy(t *testing.T) {
	for _, policy := range []TLSPolicy{"", TLSRequired, TLSImplicit, TLSNone} {
		config, box := startMailServer(t, policy)
		if err := send(t, config, "", workflow.Destination{Email: []string{"team@example.test"}}); err != nil {
			t.Fatalf("policy %q: %v", policy, err)
		}
		letter, err := mail.ReadMessage(bytes.NewReader((<-box.letters).text))
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range map[string]string{
			"Subject": "load failed Bcc: other@example.test", "Bcc": "", "Message-Id": "<run-7.failure@reprise>", "To": "<team@example.test>",
		} {
			if got := letter.Header.Get(name); got != want {
				t.Errorf("%s is %q, want %q", name, got, want)
			}
		}
		if body, _ := io.ReadAll(letter.Body); strings.TrimSpace(string(body)) != message.Text {
			t.Errorf("body %q", body)
		}
	}
}

func TestAValueMayListRecipients(t *testing.T) {
	config, box := startMailServer(t, TLSNone)
	sender, err := New(config, "")
	if err != nil {
		t.Fatal(err)
	}
	sendTo := func(list string) error {
		return sender.SendWith(t.Context(), workflow.Destination{Email: []string{"${TO}"}}, message, func(string) (string, bool) { return list, true })
	}
	const both = "<one@example.test>, <two@example.test>"
	for list, want := range map[string]string{
		"Ops Team <one@example.test>; two@example.test":     `"Ops Team" ` + both,
		"one@example.test,two@example.test":                 both,
		"one@example.test; two@example.test;":               both,
		" one@example.test \ttwo@example.test":              both,
		`"Ops; night" <one@example.test>, two@example.test`: `"Ops; night" ` + both,
	} {
		if err := sendTo(list); err != nil {
			t.Fatalf("%q: %v", list, err)
		}
		letter, err := mail.ReadMessage(bytes.NewReader((<-box.letters).text))
		if err != nil || letter.Header.Get("To") != want {
			t.Errorf("%q: got %v, %v", list, letter, err)
		}
	}
	for _, list := range []string{
		"", " ; ", "nobody:;", "one two", "one@example.test\r\ntwo@example.test",
		strings.Repeat("one@example.test ", limits.MailRecipients+1),
	} {
		if err := sendTo(list); !errors.Is(err, ErrDestination) {
			t.Fatalf("%.60q: got %v", list, err)
		}
	}
}

func TestMailErrors(t *testing.T) {
	working, _ := startMailServer(t, TLSNone)
	wrongPassword, needsTLS, down := working, working, working
	wrongPassword.Password, needsTLS.TLS = "wrong", TLSRequired
	untrusted, _ := startMailServer(t, TLSRequired)
	untrusted.CAFile, untrusted.User = "", ""
	impostor := untrusted
	impostor.TLS, impostor.User = "", "ops"
	closed := httptest.NewServer(nil)
	closed.Close()
	down.Addr = closed.Listener.Addr().String()
	for _, c := range []struct {
		config    SMTP
		to, want  string
		temporary bool
	}{
		{SMTP{}, "team@example.test", "--smtp-addr", false},
		{working, "450@example.test", "450", true},
		{working, "550@example.test", "550", false},
		{working, "team@example.test\r\nBcc: x@example.test", "bad destination", false},
		{wrongPassword, "team@example.test", "535", false},
		{needsTLS, "team@example.test", "STARTTLS", false},
		{untrusted, "team@example.test", "--smtp-ca-file", false},
		{impostor, "team@example.test", "--smtp-ca-file", false},
		{down, "team@example.test", "refused", true},
	} {
		err := send(t, c.config, "", workflow.Destination{Email: []string{c.to}})
		if err == nil || !strings.Contains(err.Error(), c.want) || Temporary(err) != c.temporary {
			t.Errorf("got %v, temporary %t; want %q, %t", err, Temporary(err), c.want, c.temporary)
		}
	}
}

func TestBadMailSettingsAreRefusedAtOnce(t *testing.T) {
	for flag, config := range map[string]SMTP{
		"--smtp-addr":    {Addr: "localhost"},
		"--smtp-from":    {Addr: "localhost:25", From: "nobody"},
		"--smtp-ca-file": {Addr: "localhost:25", CAFile: os.DevNull},
		"--smtp-tls":     {Addr: "localhost:25", TLS: "yes"},
	} {
		if _, err := New(config, ""); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("got %v, want %s named", err, flag)
		}
	}
}

func TestWebhookAndSlackBodies(t *testing.T) {
	bodies := make(chan []byte, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if key := r.Header.Get("Idempotency-Key"); key != message.ID || r.URL.Path != "/hook" {
			t.Errorf("key %q at %s", key, r.URL)
		}
		body, _ := io.ReadAll(r.Body)
		bodies <- body
	}))
	defer server.Close()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "HOOK"), []byte(server.URL+"/hook\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var got Message
	if err := send(t, SMTP{}, dir, workflow.Destination{Webhook: "${HOOK}", Secrets: []string{"HOOK"}}); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(<-bodies, &got); err != nil || !reflect.DeepEqual(got, message) {
		t.Errorf("got %+v, %v", got, err)
	}
	if err := send(t, SMTP{}, "", workflow.Destination{Slack: server.URL + "/hook"}); err != nil {
		t.Fatal(err)
	}
	want := "*load failed Bcc: other@example.test*\n&lt;!channel&gt; a &amp; b"
	if err := json.Unmarshal(<-bodies, &got); err != nil || got.Text != want {
		t.Errorf("got %q, %v", got.Text, err)
	}
}

func TestWebhookErrorsHideTheURL(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, err := strconv.Atoi(r.URL.Query().Get("status"))
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(status)
	}))
	defer server.Close()
	for status, temporary := range map[string]bool{"302": false, "404": false, "408": true, "429": true, "503": true, "drop": true} {
		err := send(t, SMTP{}, "", workflow.Destination{Webhook: server.URL + "/password?status=" + status})
		if err == nil || Temporary(err) != temporary || strings.Contains(err.Error(), "password") {
			t.Errorf("status %s: %v, temporary %t", status, err, Temporary(err))
		}
	}
	if Temporary(nil) || Temporary(errors.New("other")) {
		t.Error("a foreign error counts as temporary")
	}
}

func TestRetryAfterIsKept(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Date", "Mon, 01 Mar 2027 09:00:00 GMT")
		w.Header().Set("Retry-After", r.URL.Query().Get("after"))
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer server.Close()
	for after, want := range map[string]time.Duration{
		"120": 2 * time.Minute, "Mon, 01 Mar 2027 09:05:00 GMT": 5 * time.Minute, "99999999999999999999": limits.RetryAfter,
		"": 0, "-5": 0, "soon": 0, "Mon, 01 Mar 2027 08:00:00 GMT": 0,
	} {
		sender, err := New(SMTP{}, "")
		if err != nil {
			t.Fatal(err)
		}
		err = sender.Send(t.Context(), workflow.Destination{Webhook: server.URL + "?after=" + url.QueryEscape(after)}, message)
		if got := sender.RetryAfter(message.ID); !Temporary(err) || got.Round(time.Minute) != want {
			t.Errorf("Retry-After: %s waits %s, not %s: %v", after, got, want, err)
		}
	}
}
