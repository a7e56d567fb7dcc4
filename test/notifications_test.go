package test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/emersion/go-smtp"

	"github.com/reprise/reprise/client"
)

// inbox is a mail server and a webhook that turn everything away until it opens.
type inbox struct {
	mu                sync.Mutex
	open              bool
	refused, accepted map[string][]string
}

func (b *inbox) take(channel string, r io.Reader) bool {
	body, err := io.ReadAll(r)
	b.mu.Lock()
	defer b.mu.Unlock()
	pile := b.refused
	if b.open && err == nil {
		pile = b.accepted
	}
	pile[channel] = append(pile[channel], string(body))
	return b.open && err == nil
}

func (b *inbox) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !b.take(r.URL.Path, r.Body) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

func (b *inbox) Data(r io.Reader) error {
	if !b.take("mail", r) {
		return &smtp.SMTPError{Code: 451, Message: "try later"}
	}
	return nil
}

func (*inbox) Mail(string, *smtp.MailOptions) error { return nil }
func (*inbox) Rcpt(string, *smtp.RcptOptions) error { return nil }
func (*inbox) Reset()                               {}
func (*inbox) Logout() error                        { return nil }

func TestNotificationsAreRetriedThroughAFailover(t *testing.T) {
	t.Parallel()
	box := &inbox{refused: map[string][]string{}, accepted: map[string][]string{}}
	hooks := httptest.NewServer(box)
	defer hooks.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	mail := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return box, nil }))
	go func() { _ = mail.Serve(listener) }() // it ends with Close
	defer mail.Close()

	c := startCluster(t, "--smtp-addr", listener.Addr().String())
	c.apply(`
name: doomed
notifications:
  - {on: failure, email: ops@example.com}
  - {on: failure, webhook: %s/hook}
  - {on: failure, slack: %[1]s/slack}
  - {on: success, webhook: %[1]s/never}
tasks: [{name: t, command: exit 3}]
`, hooks.URL)
	c.settles(c.start("doomed"), client.RunFailed)
	c.until("each channel has refused a message", func() bool {
		box.mu.Lock()
		defer box.mu.Unlock()
		return len(box.refused) >= 3
	})
	c.leader().Kill()
	box.mu.Lock()
	box.open = true
	box.mu.Unlock()
	c.until("the outbox is empty", func() bool {
		for _, err := range c.api.Notifications(c.ctx, nil) {
			c.must(err)
			return false
		}
		return true
	})

	box.mu.Lock()
	defer box.mu.Unlock()
	for channel, want := range map[string]string{"mail": "Subject: default/doomed", "/hook": `"occasion":"failure"`, "/slack": `{"text":"*default/doomed`} {
		if got := box.accepted[channel]; len(got) != 1 || !strings.Contains(got[0], want) {
			t.Fatalf("%s got %q, want one message with %s", channel, got, want)
		}
	}
	if first, last := box.refused["/hook"][0], box.accepted["/hook"][0]; first != last || len(box.accepted) != 3 {
		t.Errorf("the first try was %s, and these arrived: %v", first, box.accepted)
	}
}

func TestAWebhookThatHangsOrAsksForAPauseHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	const pause = 2 * time.Second // longer than the first retry's own delay
	var mu sync.Mutex
	calls := map[string][]time.Time{}
	release := make(chan struct{})
	hooks := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		first := len(calls[r.URL.Path]) == 0
		calls[r.URL.Path] = append(calls[r.URL.Path], time.Now())
		mu.Unlock()
		if r.URL.Path == "/hangs" {
			<-release
		} else if first {
			w.Header().Set("Retry-After", fmt.Sprint(pause.Seconds()))
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	defer hooks.Close()
	defer close(release)

	c := startCluster(t)
	c.apply(`
name: stuck
notifications: [%s]
tasks: [{name: t, command: "true"}]
---
name: eager
notifications: [{on: success, webhook: %s/outbox}]
tasks: [{name: t, notify: {webhook: %[2]s/task, message: hello}, retries: 1, retry_delay: 10ms}]
`, strings.Repeat("{on: success, webhook: "+hooks.URL+"/hangs}, ", 16), hooks.URL)
	c.settles(c.start("stuck"), client.RunSucceeded)
	c.settles(c.start("eager"), client.RunSucceeded)
	c.until("the notification is tried again", func() bool {
		mu.Lock()
		defer mu.Unlock()
		return len(calls["/outbox"]) == 2
	})

	mu.Lock()
	defer mu.Unlock()
	for _, path := range []string{"/outbox", "/task"} {
		if waited := calls[path][1].Sub(calls[path][0]); waited < pause-10*time.Millisecond {
			t.Errorf("%s was tried again after %s", path, waited)
		}
	}
	if held := len(calls["/hangs"]); held != 4 {
		t.Errorf("the server that hangs has got %d requests", held)
	}
}
