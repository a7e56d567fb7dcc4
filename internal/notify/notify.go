// Package notify delivers one message by mail, to a webhook, or to Slack.
//
// It tries once, for at most limits.DeliveryTime; the caller retries when Temporary
// says so, and no sooner than RetryAfter. A retry leaves out the recipients that
// this Sender has reached. It can repeat a delivery that was not confirmed, so every
// copy carries the same Idempotency-Key or Message-ID. Redirects are not followed,
// and errors name only the host, because a webhook's URL is its password.
package notify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/reprise/reprise/internal/exec/secrets"
	"github.com/reprise/reprise/internal/lang/template"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/workflow"
)

// Message is what is delivered. A webhook receives it as JSON.
type Message struct {
	// ID is the same for every try.
	ID       string    `json:"id"`
	Occasion string    `json:"occasion,omitempty"`
	Workflow string    `json:"workflow"`
	Owner    string    `json:"owner,omitempty"`
	Tags     []string  `json:"tags,omitempty"`
	RunID    string    `json:"run_id,omitempty"`
	State    string    `json:"state,omitempty"`
	Subject  string    `json:"subject"`
	Text     string    `json:"text"`
	Time     time.Time `json:"time"`
}

// Sender delivers messages. It is safe for concurrent use.
type Sender struct {
	relay     *relay // nil if there is no mail server
	secrets   secrets.Folder
	transport *http.Transport
	// unfinished holds, by message ID, what a failed try has left for the next one.
	unfinished *lru.Cache[string, progress]
}

type progress struct {
	// reached lists the recipients who have the mail.
	reached []string
	// notBefore is when the webhook will take the message.
	notBefore time.Time
}

// New checks the mail settings, which may be empty, and returns a Sender.
func New(smtp SMTP, secretsDir string) (*Sender, error) {
	unfinished, err := lru.New[string, progress](limits.Outbox)
	if err != nil {
		return nil, err
	}
	s := &Sender{
		secrets: secrets.Folder(secretsDir),
		// Messages are rare, and net/http never repeats a request on a new connection.
		transport:  &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
		unfinished: unfinished,
	}
	if smtp.Addr == "" {
		return s, nil
	}
	s.relay, err = newRelay(smtp)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// RetryAfter returns how much longer the message's webhook has asked to be left alone.
func (s *Sender) RetryAfter(id string) time.Duration {
	earlier, _ := s.unfinished.Get(id)
	return max(time.Until(earlier.notBefore), 0)
}

// Send delivers the message, filling in the destination's secrets.
func (s *Sender) Send(ctx context.Context, to workflow.Destination, message Message) error {
	values, masker, err := s.secrets.Load(message.Workflow, to.Secrets)
	if err != nil {
		return err
	}
	err = s.SendWith(ctx, to, message, func(name string) (string, bool) {
		value, ok := values[name]
		return value, ok
	})
	if err != nil {
		return &failure{text: masker.Mask(err.Error()), temporary: Temporary(err)}
	}
	return nil
}

// ErrDestination marks a destination that does not expand to a valid address or URL.
var ErrDestination = errors.New("bad destination")

// SendWith is Send for a caller that has its own values for ${NAME}, and masks errors itself.
func (s *Sender) SendWith(ctx context.Context, to workflow.Destination, message Message, lookup func(string) (string, bool)) error {
	err := s.try(ctx, to, message, lookup)
	if err == nil {
		s.unfinished.Remove(message.ID)
	}
	return err
}

func (s *Sender) try(ctx context.Context, to workflow.Destination, message Message, lookup func(string) (string, bool)) error {
	ctx, cancel := context.WithTimeout(ctx, limits.DeliveryTime)
	defer cancel()
	if message.Time.IsZero() {
		message.Time = time.Now()
	}
	message.Time = message.Time.UTC()
	if len(to.Email) > 0 {
		return s.mail(ctx, to.Email, message, lookup)
	}
	address, encode := to.Webhook, webhookBody
	if to.Slack != "" {
		address, encode = to.Slack, slackBody
	}
	target, err := template.ExpandURL(address, lookup)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrDestination, err)
	}
	body, err := encode(message)
	if err != nil {
		return err
	}
	return s.post(ctx, target, message.ID, body)
}

type failure struct {
	text      string
	temporary bool
}

func (f *failure) Error() string { return f.text }

// Temporary reports whether sending the same message again could succeed.
func Temporary(err error) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && f.temporary
}
