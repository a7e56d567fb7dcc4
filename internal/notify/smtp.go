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
	"os"
	"slices"
	"strconv"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/reprise/reprise/internal/limits"
)

// SMTP says how to reach a mail server. The zero value means that there is none.
type SMTP struct {
	// Addr is host:port.
	Addr string
	// From is the sender's address. The default is reprise@localhost.
	From string
	// User and Password are optional. The password goes only to localhost, or to a
	// server whose certificate was verified.
	User, Password string
	TLS            TLSPolicy
	// CAFile holds certificate authorities, in PEM, that replace the system's.
	CAFile string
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

// A relay is a mail server whose settings have been checked.
type relay struct {
	SMTP
	host string
	from *netmail.Address
	tls  *tls.Config
}

func newRelay(c SMTP) (*relay, error) {
	host, port, err := net.SplitHostPort(c.Addr)
	if number, _ := strconv.ParseUint(port, 10, 16); err != nil || host == "" || number == 0 {
		return nil, fmt.Errorf("--smtp-addr %q is not host:port", c.Addr)
	}
	from, err := netmail.ParseAddress(cmp.Or(c.From, "reprise@localhost"))
	if err != nil {
		return nil, fmt.Errorf("--smtp-from %q is not an address: %w", c.From, err)
	}
	switch c.TLS {
	case TLSOpportunistic, TLSRequired, TLSImplicit, TLSNone:
	case "":
		c.TLS = TLSOpportunistic
		if port == "465" {
			c.TLS = TLSImplicit
		}
	default:
		return nil, fmt.Errorf("--smtp-tls %q is not opportunistic, required, implicit or none", c.TLS)
	}
	r := &relay{SMTP: c, host: host, from: from}
	r.tls = &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12, InsecureSkipVerify: r.unauthenticated()}
	if c.CAFile == "" {
		return r, nil
	}
	authorities, err := os.ReadFile(c.CAFile)
	if err != nil {
		return nil, fmt.Errorf("--smtp-ca-file: %w", err)
	}
	r.tls.RootCAs = x509.NewCertPool()
	if !r.tls.RootCAs.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("--smtp-ca-file: %s holds no PEM certificate", c.CAFile)
	}
	return r, nil
}

// unauthenticated reports whether any encryption will do. Where mail would go in clear,
// RFC 7435 lets no certificate stop it; but a password must not go to an impostor.
func (r *relay) unauthenticated() bool {
	return r.TLS == TLSOpportunistic && r.User == "" && r.CAFile == ""
}

// connect opens a session, which lasts until ctx ends.
func (r *relay) connect(ctx context.Context) (*smtp.Client, error) {
	if !r.unauthenticated() {
		return r.dial(ctx, r.TLS)
	}
	session, err := r.dial(ctx, TLSNone)
	if err != nil {
		return nil, err
	}
	if offered, _ := session.Extension("STARTTLS"); !offered {
		return session, nil
	}
	if err := session.StartTLS(r.tls); err != nil {
		return r.dial(ctx, TLSNone)
	}
	return session, nil
}

func (r *relay) dial(ctx context.Context, policy TLSPolicy) (*smtp.Client, error) {
	dial := func(dialing context.Context, network, _ string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(dialing, network, r.Addr)
		if err != nil {
			return nil, err
		}
		// The library heeds a context only while it dials, and leaves the connection
		// open after a failed login. The caller always ends ctx.
		context.AfterFunc(ctx, func() { conn.Close() })
		if policy == TLSImplicit {
			return tls.Client(conn, r.tls), nil
		}
		return conn, nil
	}
	startTLS := mail.NoTLS
	switch policy {
	case TLSRequired:
		startTLS = mail.TLSMandatory
	case TLSOpportunistic:
		startTLS = mail.TLSOpportunistic
	}
	options := []mail.Option{
		mail.WithDialContextFunc(dial),
		mail.WithTLSConfig(r.tls),
		mail.WithTLSPolicy(startTLS),
		mail.WithTimeout(limits.DeliveryTime),
	}
	if r.User != "" {
		options = append(options, mail.WithUsername(r.User), mail.WithPassword(r.Password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin))
	}
	client, err := mail.NewClient(r.host, options...)
	if err != nil {
		return nil, err
	}
	session, err := client.DialToSMTPClientWithContext(ctx)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fmt.Errorf("%w; --smtp-ca-file names the authorities to trust", err)
	}
	return session, err
}

// The replies that mean more than their first digit says.
const (
	replyClosing                   = 421
	replyTooManyRecipients         = 452
	replyNeedsTLS                  = 530
	replyTooManyRecipientsInRFC821 = 552 // which RFC 5321, 4.5.3.1.10, has clients take for 452
)

// A refusal is the server's reply to one recipient.
type refusal struct {
	address string
	reply   *textproto.Error
}

// A mailing is one letter on its way to its recipients.
type mailing struct {
	letter        *mail.Msg
	left, reached []string
	refused       []refusal
}

// deliver sends the letter to each of the addresses that the server takes. The library's
// own way sends it to none if one is refused.
func (r *relay) deliver(ctx context.Context, letter *mail.Msg, to []string) (reached []string, refused []refusal, err error) {
	m := mailing{letter: letter, left: to}
	for {
		refusedBefore := len(m.refused)
		unsent, err := r.sendInOneSession(ctx, &m)
		// Servers hang up on a client that names many bad addresses, so the next session leaves those out.
		if !unsent || len(m.refused) == refusedBefore {
			return m.reached, m.refused, err
		}
	}
}

// sendInOneSession works through m.left. With an error, unsent says that those who are left cannot have got the letter.
func (r *relay) sendInOneSession(ctx context.Context, m *mailing) (unsent bool, err error) {
	session, err := r.connect(ctx)
	if err != nil {
		return true, err
	}
	// Once the server has taken the letter, a failure to say goodbye must not send it again.
	defer func() { _ = session.Quit() }()
	for len(m.left) > 0 {
		if err := session.Mail(envelope(r.from)); err != nil {
			return true, err
		}
		taken, err := m.nameRecipients(session)
		if err != nil || taken == 0 {
			return err != nil, err
		}
		data, err := session.Data()
		if err != nil {
			return true, err
		}
		if _, err := m.letter.WriteTo(data); err != nil {
			return false, err
		}
		if err := data.Close(); err != nil {
			return false, err
		}
		m.reached, m.left = append(m.reached, m.left[:taken]...), m.left[taken:]
	}
	return false, nil
}

// nameRecipients drops from m.left those that the server refuses, and counts those that it takes, which it puts first.
func (m *mailing) nameRecipients(session *smtp.Client) (int, error) {
	var taken, nextBatch []string
	for i, address := range m.left {
		err := session.Rcpt(address)
		reply, answered := errors.AsType[*textproto.Error](err)
		switch {
		case err == nil:
			taken = append(taken, address)
		case !answered || reply.Code == replyClosing:
			m.left = slices.Concat(taken, nextBatch, m.left[i:])
			return 0, err
		case (reply.Code == replyTooManyRecipients || reply.Code == replyTooManyRecipientsInRFC821) && len(taken) > 0:
			nextBatch = append(nextBatch, address)
		default:
			m.refused = append(m.refused, refusal{address, reply})
		}
	}
	m.left = slices.Concat(taken, nextBatch)
	return len(taken), nil
}

// envelope spells an address as MAIL and RCPT take it.
func envelope(a *netmail.Address) string { return (&netmail.Address{Address: a.Address}).String() }

// temporary is true of a 4xx reply and of a connection that failed. It is also true if the
// server insists on the TLS that connect has just failed to get from it.
func (r *relay) temporary(err error) bool {
	if reply, ok := errors.AsType[*textproto.Error](err); ok {
		return reply.Code < 500 || reply.Code == replyNeedsTLS && r.unauthenticated()
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
