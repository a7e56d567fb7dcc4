package notify

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	netmail "net/mail"
	"net/textproto"
	"strconv"
	"strings"
	"unicode"

	"github.com/wneessen/go-mail"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/template"
)

// SMTP says how to reach a mail server. The zero value means that there is none.
type SMTP struct {
	// Addr is host:port.
	Addr string
	// From is the sender's address. The default is reprise@localhost.
	From string
	// User and Password are optional. The password goes in clear only to localhost.
	User, Password string
	TLS            TLSPolicy
	// RootCAs replaces the system's certificate authorities.
	RootCAs *x509.CertPool
}

// TLSPolicy says how the connection to the mail server is protected.
type TLSPolicy string

// The policies. The default is TLSImplicit on port 465, and TLSOpportunistic elsewhere.
const (
	TLSOpportunistic TLSPolicy = "opportunistic" // STARTTLS if the server offers it
	TLSRequired      TLSPolicy = "required"      // STARTTLS, or no mail
	TLSImplicit      TLSPolicy = "implicit"      // TLS from the first byte
	TLSNone          TLSPolicy = "none"
)

func (c SMTP) from() string { return cmp.Or(c.From, "reprise@localhost") }

func (c SMTP) check() error {
	if c.Addr == "" {
		return nil
	}
	host, port, err := net.SplitHostPort(c.Addr)
	if number, _ := strconv.ParseUint(port, 10, 16); err != nil || host == "" || number == 0 {
		return fmt.Errorf("--smtp-addr %q is not host:port", c.Addr)
	}
	if _, err := netmail.ParseAddress(c.from()); err != nil {
		return fmt.Errorf("--smtp-from %q is not an address: %w", c.From, err)
	}
	switch c.TLS {
	case "", TLSOpportunistic, TLSRequired, TLSImplicit, TLSNone:
		return nil
	}
	return fmt.Errorf("--smtp-tls %q is not opportunistic, required, implicit or none", c.TLS)
}

func (s *Sender) mail(ctx context.Context, recipients []string, message Message, lookup func(string) (string, bool)) error {
	if s.smtp.Addr == "" {
		return errors.New("this node has no mail server to send through: set --smtp-addr")
	}
	letter := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := letter.From(s.smtp.from()); err != nil {
		return err
	}
	var to []*netmail.Address
	for _, recipient := range recipients {
		text, err := template.Expand(recipient, lookup, nil)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrDestination, err)
		}
		addresses, err := addressList(text)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrDestination, err)
		}
		if to = append(to, addresses...); len(to) > limits.MailRecipients {
			return fmt.Errorf("%w: more than %d recipients", ErrDestination, limits.MailRecipients)
		}
	}
	letter.ToMailAddress(to...)
	if message.ID != "" {
		letter.SetMessageIDWithValue(headerToken(message.ID) + "@reprise")
	}
	letter.Subject(oneLine(message.Subject))
	letter.SetDateWithValue(message.Time)
	letter.SetGenHeader("Auto-Submitted", "auto-generated")
	letter.SetBodyString(mail.TypeTextPlain, message.Text)

	// Once the server has taken the letter, a failure to say goodbye must not send it again.
	if err := s.smtp.deliver(ctx, letter); err != nil && !letter.IsDelivered() {
		return &failure{
			text:      fmt.Sprintf("mail server %s: %v", s.smtp.Addr, err),
			temporary: ctx.Err() != nil || temporaryMailError(err),
		}
	}
	return nil
}

// addressList reads addresses as a header lists them, or else bare ones that commas,
// semicolons or spaces separate.
func addressList(text string) ([]*netmail.Address, error) {
	if strings.ContainsAny(text, "\r\n") {
		return nil, errors.New("the email addresses have a line break")
	}
	if addresses, err := netmail.ParseAddressList(text); err == nil && len(addresses) > 0 {
		return addresses, nil
	}
	var addresses []*netmail.Address
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }) {
		address, err := netmail.ParseAddress(field)
		if err != nil {
			// Not quoted, since a part of a secret would not be masked.
			return nil, fmt.Errorf("entry %d is not an email address", len(addresses)+1)
		}
		addresses = append(addresses, address)
	}
	if len(addresses) == 0 {
		return nil, errors.New("no email address is given")
	}
	return addresses, nil
}

func (c SMTP) deliver(ctx context.Context, letter *mail.Msg) error {
	host, port, _ := net.SplitHostPort(c.Addr) // checked by New
	policy := c.TLS
	if policy == "" && port == "465" {
		policy = TLSImplicit
	}
	tlsConfig := &tls.Config{ServerName: host, RootCAs: c.RootCAs, MinVersion: tls.VersionTLS12}
	dial := func(dialing context.Context, network, _ string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(dialing, network, c.Addr)
		if err != nil {
			return nil, err
		}
		// The library heeds a context only while it dials, and leaves the connection
		// open after a failed login. The caller always ends ctx.
		context.AfterFunc(ctx, func() { conn.Close() })
		if policy == TLSImplicit {
			return tls.Client(conn, tlsConfig), nil
		}
		return conn, nil
	}
	startTLS := mail.TLSOpportunistic
	switch policy {
	case TLSRequired:
		startTLS = mail.TLSMandatory
	case TLSImplicit, TLSNone:
		startTLS = mail.NoTLS
	}
	options := []mail.Option{
		mail.WithDialContextFunc(dial),
		mail.WithTLSConfig(tlsConfig),
		mail.WithTLSPolicy(startTLS),
		mail.WithTimeout(limits.DeliveryTime),
	}
	if c.User != "" {
		options = append(options, mail.WithUsername(c.User), mail.WithPassword(c.Password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin))
	}
	client, err := mail.NewClient(host, options...)
	if err != nil {
		return err
	}
	return client.DialAndSendWithContext(ctx, letter)
}

// temporaryMailError is true of a 4xx reply and of a connection that failed.
func temporaryMailError(err error) bool {
	if refusal, ok := errors.AsType[*mail.SendError](err); ok {
		return refusal.ErrorCode() < 500
	}
	if reply, ok := errors.AsType[*textproto.Error](err); ok {
		return reply.Code < 500
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// oneLine keeps text from starting a header of its own.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
