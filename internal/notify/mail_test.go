package notify

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"mime"
	"net/mail"
	"slices"
	"strings"
	"testing"

	"github.com/emersion/go-smtp"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/workflow"
)

// recipients empties the mailbox, and returns whom its letters were for.
func (m *mailbox) recipients() (to []string) {
	for len(m.letters) > 0 {
		to = append(to, (<-m.letters).to...)
	}
	return to
}

func TestOneBadRecipientCostsTheOthersNothing(t *testing.T) {
	config, box := startMailServer(t, TLSNone)
	for _, c := range []struct {
		bad, want string
		temporary bool
	}{
		{"550@example.test", "<550@example.test> was refused: 550", false},
		{"450@example.test", "<450@example.test> was refused: 450", true},
		{"450@example.test, 550@example.test", "550", true},
		{"452@example.test", "452", true},
		{"552@example.test", "552", false},
		{"550a@x.test 550b@x.test 550c@x.test 550d@x.test 550e@x.test 550f@x.test 550g@x.test", "so were 2 more", false},
		{"one@example.test; nobody", "entry 2 is not an email address", false},
		{strings.Repeat("x", 1000) + "@example.test", "entry 1 is not an email address", false},
		{"", "no email address", false},
	} {
		sender, err := New(config, "")
		if err != nil {
			t.Fatal(err)
		}
		to := workflow.Destination{Email: []string{"one@example.test", "${BAD}", "two@example.test"}}
		for try := range 3 {
			err := sender.SendWith(t.Context(), to, message, func(string) (string, bool) { return c.bad, true })
			if got := fmt.Sprint(err); !strings.Contains(got, c.want) || !strings.Contains(got, "went to 2 ") || Temporary(err) != c.temporary {
				t.Errorf("%.40q, try %d: %v, temporary %t", c.bad, try, err, Temporary(err))
			}
		}
		if got := box.recipients(); !slices.Equal(got, []string{"one@example.test", "two@example.test"}) {
			t.Errorf("%.40q: three tries reached %v", c.bad, got)
		}
		err = sender.SendWith(t.Context(), to, message, func(string) (string, bool) { return "late@example.test", true })
		if got := box.recipients(); err != nil || !slices.Equal(got, []string{"late@example.test"}) {
			t.Errorf("%.40q: once mended, the mail reached %v: %v", c.bad, got, err)
		}
	}
}

func TestAListIsSplitForAServerThatTakesFewRecipients(t *testing.T) {
	config, box := startMailServer(t, TLSNone, func(s *smtp.Server) { s.MaxRecipients = 2 })
	all := strings.Fields("a@example.test b@example.test c@example.test d@example.test e@example.test")
	err := send(t, config, "", workflow.Destination{Email: all})
	if got := box.recipients(); err != nil || !slices.Equal(got, all) {
		t.Errorf("reached %v: %v", got, err)
	}
}

func TestMailReachesServersThatKnowOnlyTheOlderRules(t *testing.T) {
	config, box := startMailServer(t, TLSNone)
	err := send(t, config, "", workflow.Destination{Email: []string{"One@Example.test", "alone@example.test", "two@Bücher.test"}})
	want := []string{"One@Example.test", "two@xn--bcher-kva.test", "alone@example.test"}
	if got := box.recipients(); err != nil || !slices.Equal(got, want) {
		t.Errorf("reached %v: %v", got, err)
	}
}

func TestOpportunisticTLSNeverStopsTheMail(t *testing.T) {
	for version, encrypted := range map[uint16]bool{tls.VersionTLS13: true, tls.VersionTLS10: false} {
		config, box := startMailServer(t, "", func(s *smtp.Server) { s.TLSConfig.MinVersion, s.TLSConfig.MaxVersion = version, version })
		if err := send(t, SMTP{Addr: config.Addr}, "", workflow.Destination{Email: []string{"team@example.test"}}); err != nil {
			t.Fatalf("a self-signed server with %s: %v", tls.VersionName(version), err)
		}
		if got := (<-box.letters).encrypted; got != encrypted {
			t.Errorf("with %s, encrypted is %t", tls.VersionName(version), got)
		}
	}
}

func TestAnySubjectArrivesInLinesOfLegalLength(t *testing.T) {
	config, box := startMailServer(t, TLSNone)
	sender, err := New(config, "")
	if err != nil {
		t.Fatal(err)
	}
	long := strings.Repeat("x", 1500)
	for _, subject := range []string{
		long, "a " + long + " b", strings.Repeat("😀", 1500), strings.Repeat("word ", 300) + "end", "=?UTF-8?q?not_encoded?=", long + long,
	} {
		m := Message{ID: "id", Subject: subject, Text: long}
		if err := sender.Send(t.Context(), workflow.Destination{Email: []string{long + " <team@example.test>"}}, m); err != nil {
			t.Fatal(err)
		}
		text := (<-box.letters).text
		for line := range bytes.SplitSeq(text, []byte("\r\n")) {
			if len(line) > 998 {
				t.Errorf("%.20q: a line has %d bytes: %.30s", subject, len(line), line)
			}
		}
		parsed, err := mail.ReadMessage(bytes.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		if subject == long+long {
			subject = subject[:limits.MailSubjectLetters] + "..."
		}
		if got, err := new(mime.WordDecoder).DecodeHeader(parsed.Header.Get("Subject")); got != subject {
			t.Errorf("%.20q arrived as %.20q, of %d bytes: %v", subject, got, len(got), err)
		}
	}
}
