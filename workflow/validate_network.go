package workflow

import (
	"errors"
	"fmt"
	"net/mail"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/reprise/reprise/internal/lang/template"
)

func (v *validator) checkHTTP(at place, h *HTTP, names templateNames) {
	v.checkURL(at.key("url"), h.URL, names)
	// A method is a token, just as a header's name is.
	if h.Method != "" && !httpguts.ValidHeaderFieldName(h.Method) {
		v.failf(at.key("method"), "%.40q is not an HTTP method", h.Method)
	}
	seen := make(map[string]bool, len(h.Headers))
	for _, name := range sortedKeys(h.Headers) {
		header, folded := at.key("headers").key(name), strings.ToLower(name)
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			v.failf(header, "%.40q is not the name of a header", name)
		case seen[folded]:
			v.failf(header, "the header is given twice, in different letter case")
		case !httpguts.ValidHeaderFieldValue(h.Headers[name]):
			v.failf(header, "a header cannot hold a line break or a control character")
		}
		seen[folded] = true
		v.checkTemplate(header, h.Headers[name], names)
	}
	v.checkTemplate(at.key("body"), h.Body, names)
	for i, status := range h.Expect {
		v.between(at.key("expect").item(i), status, 100, 599)
	}
}

// checkDestination takes nil names for a notification, which belongs to no task.
func (v *validator) checkDestination(at place, d *Destination, outer *templateNames) {
	if !exactlyOne(&v.report, at, d, "email", "webhook", "slack") {
		return
	}
	var names templateNames
	if outer != nil {
		names = *outer
	}
	names = v.checkSecrets(at.key("secrets"), d.Secrets, names)
	for i, address := range d.Email {
		if v.checkTemplate(at.key("email").item(i), address, names) {
			if _, err := mail.ParseAddress(address); err != nil {
				v.failf(at.key("email").item(i), "%.80q is not one email address; write several as a list", address)
			}
		}
	}
	if d.Webhook != "" {
		v.checkURL(at.key("webhook"), d.Webhook, names)
	}
	if d.Slack != "" {
		v.checkURL(at.key("slack"), d.Slack, names)
	}
}

func (v *validator) checkURL(at place, text string, names templateNames) {
	v.checkTemplate(at, text, names)
	if strings.HasPrefix(text, "${") {
		return
	}
	// An empty value suits a port, a path and a query, and "1" suits a host.
	var err error
	for _, sample := range []string{"1", ""} {
		filled, malformed := template.Expand(text, func(string) (string, bool) { return sample, true }, nil)
		err = checkAddress(filled)
		if err == nil || malformed != nil {
			return
		}
	}
	v.check(at, err)
}

// checkAddress leaves the URL out of its errors, since one may hold a password.
func checkAddress(text string) error {
	parsed, err := url.Parse(text)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("this is not a URL (such as https://host/path): %w", failed.Err)
	}
	if parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		return errors.New("a URL must begin with http:// or https:// and a host")
	}
	if port := parsed.Port(); port != "" {
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return fmt.Errorf("the port %.20s is above 65535", port)
		}
	}
	return nil
}
