package notify

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	netmail "net/mail"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wneessen/go-mail"
	"golang.org/x/net/idna"

	"github.com/reprise/reprise/internal/lang/template"
	"github.com/reprise/reprise/internal/limits"
)

const (
	// longestWord fits a header's line, which may have 998 bytes and breaks only at a space.
	longestWord = 900
	// longestPath is RFC 5321's bound on an address in its angle brackets.
	longestPath = 256
	// refusalsNamed keeps an error readable when a whole list is refused.
	refusalsNamed = 5
)

// mail sends to every recipient that can be reached and that no earlier try has reached.
// Its error says who was not.
func (s *Sender) mail(ctx context.Context, recipients []string, message Message, lookup func(string) (string, bool)) error {
	if s.relay == nil {
		return errors.New("this node has no mail server to send through: set --smtp-addr")
	}
	addresses, malformed := expandRecipients(recipients, lookup)
	if len(addresses) == 0 {
		return malformed
	}
	earlier, _ := s.unfinished.Get(message.ID)
	var to []string
	for _, address := range addresses {
		if path := envelope(address); !slices.Contains(to, path) && !slices.Contains(earlier.reached, path) {
			to = append(to, path)
		}
	}
	reached, refused, err := s.relay.deliver(ctx, s.relay.compose(addresses, message), to)
	reached = slices.Concat(earlier.reached, reached)

	var faults []string
	temporary := false
	if err != nil {
		faults, temporary = []string{err.Error()}, ctx.Err() != nil || s.relay.temporary(err)
	}
	for i, r := range refused {
		temporary = temporary || s.relay.temporary(r.reply)
		if i < refusalsNamed {
			faults = append(faults, fmt.Sprintf("%s was refused: %d %.200s", r.address, r.reply.Code, oneLine(r.reply.Msg)))
		}
	}
	if more := len(refused) - refusalsNamed; more > 0 {
		faults = append(faults, fmt.Sprintf("so were %d more", more))
	}
	if malformed != nil {
		faults = append(faults, malformed.Error())
	}
	if len(faults) == 0 {
		return nil
	}
	if len(reached) > 0 {
		s.unfinished.Add(message.ID, progress{reached: reached})
		faults = append(faults, fmt.Sprintf("the mail went to %d of the addresses", len(reached)))
	}
	return &failure{
		text:      fmt.Sprintf("mail server %s: %s", s.relay.Addr, strings.Join(faults, "; ")),
		temporary: temporary,
	}
}

// expandRecipients returns the addresses that are sound, with the first fault among the others.
func expandRecipients(recipients []string, lookup func(string) (string, bool)) (all []*netmail.Address, fault error) {
	for _, recipient := range recipients {
		var addresses []*netmail.Address
		text, err := template.Expand(recipient, lookup, nil)
		if err == nil {
			addresses, err = addressList(text)
		}
		if err != nil && fault == nil {
			fault = fmt.Errorf("%w: %w", ErrDestination, err)
		}
		all = append(all, addresses...)
		if len(all) > limits.MailRecipients {
			return nil, fmt.Errorf("%w: more than %d recipients", ErrDestination, limits.MailRecipients)
		}
	}
	return all, fault
}

// addressList reads addresses as a header lists them, or else bare ones that commas,
// semicolons or spaces separate. It returns the sound ones even with an error.
func addressList(text string) (sound []*netmail.Address, fault error) {
	if strings.ContainsAny(text, "\r\n") {
		return nil, errors.New("the email addresses have a line break")
	}
	entries, err := netmail.ParseAddressList(text)
	if err != nil {
		entries, err = netmail.ParseAddressList(strings.ReplaceAll(text, ";", ","))
	}
	if err != nil {
		for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }) {
			address, _ := netmail.ParseAddress(field) // nil is reported below
			entries = append(entries, address)
		}
	}
	if len(entries) == 0 {
		return nil, errors.New("no email address is given")
	}
	for i, address := range entries {
		if address != nil {
			address.Address = withASCIIDomain(address.Address)
		}
		if address != nil && len(envelope(address)) <= longestPath {
			sound = append(sound, address)
		} else if fault == nil {
			// Not quoted, since a part of a secret would not be masked.
			fault = fmt.Errorf("entry %d is not an email address", i+1)
		}
	}
	return sound, fault
}

// withASCIIDomain spells a domain such as bücher.example as every server takes it (RFC 5890).
func withASCIIDomain(address string) string {
	at := strings.LastIndex(address, "@") + 1
	domain, err := idna.Lookup.ToASCII(address[at:])
	if err != nil || strings.EqualFold(domain, address[at:]) {
		return address
	}
	return address[:at] + domain
}

func (r *relay) compose(to []*netmail.Address, message Message) *mail.Msg {
	letter := mail.NewMsg(mail.WithNoDefaultUserAgent())
	letter.FromMailAddress(r.from)
	for _, address := range to {
		if hasLongWord(address.String()) {
			address.Name = ""
		}
	}
	letter.ToMailAddress(to...)
	if message.ID != "" {
		letter.SetMessageIDWithValue(headerToken(message.ID) + "@reprise")
	}
	letter.Subject(subjectHeader(message.Subject))
	letter.SetDateWithValue(message.Time)
	letter.SetGenHeader("Auto-Submitted", "auto-generated")
	letter.SetBodyString(mail.TypeTextPlain, message.Text)
	return letter
}

func hasLongWord(text string) bool {
	return slices.ContainsFunc(strings.Fields(text), func(word string) bool { return len(word) > longestWord })
}

// subjectHeader covers two cases in which package mime leaves ASCII text as it is: a word
// too long for a line, and text that a reader would take for an encoded word (RFC 2047).
func subjectHeader(subject string) string {
	subject = oneLine(subject)
	if utf8.RuneCountInString(subject) > limits.MailSubjectLetters {
		subject = fmt.Sprintf("%.*s...", limits.MailSubjectLetters, subject)
	}
	if !hasLongWord(subject) && !strings.Contains(subject, "=?") {
		return subject
	}
	const lettersInWord = 11 // at four bytes each, they fill the 75 characters that a word may have
	var words []string
	for letters := range slices.Chunk([]rune(subject), lettersInWord) {
		words = append(words, "=?UTF-8?b?"+base64.StdEncoding.EncodeToString([]byte(string(letters)))+"?=")
	}
	return strings.Join(words, " ")
}

// oneLine keeps text from starting a header of its own.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
