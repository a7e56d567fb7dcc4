package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/lang/template"
	"github.com/reprise/reprise/internal/limits"
)

func webhookBody(message Message) ([]byte, error) { return json.Marshal(message) }

// slackEscaper keeps text from becoming a link or a mention such as <!channel>.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func slackBody(message Message) ([]byte, error) {
	text := message.Text
	if subject := oneLine(message.Subject); subject != "" {
		text = strings.TrimSpace("*" + subject + "*\n" + text)
	}
	return json.Marshal(struct {
		Text string `json:"text"`
	}{slackEscaper.Replace(text)})
}

// TemporaryStatus reports whether an HTTP status invites the same request again.
func TemporaryStatus(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status/100 == 5
}

func (s *Sender) post(ctx context.Context, target *url.URL, id string, body []byte) error {
	request := (&http.Request{
		Method: http.MethodPost,
		URL:    target,
		Header: http.Header{
			"Content-Type":    {"application/json"},
			"User-Agent":      {"Reprise"},
			"Idempotency-Key": {headerToken(id)},
		},
		Body:          io.NopCloser(bytes.NewReader(body)),
		ContentLength: int64(len(body)),
	}).WithContext(ctx)
	if password, _ := target.User.Password(); target.User != nil {
		request.SetBasicAuth(target.User.Username(), password)
	}
	response, err := s.transport.RoundTrip(request)
	if err != nil {
		return &failure{text: fmt.Sprintf("webhook at %s: %v", target.Host, err), temporary: true}
	}
	defer response.Body.Close()
	status := response.StatusCode
	if status/100 == 2 {
		return nil
	}
	f := &failure{
		text:      fmt.Sprintf("webhook at %s answered %d %s", target.Host, status, http.StatusText(status)),
		temporary: TemporaryStatus(status),
	}
	if wait := retryAfter(response.Header); f.temporary && wait > 0 {
		s.unfinished.Add(id, progress{notBefore: time.Now().Add(wait)})
		f.text += fmt.Sprintf(", and is left alone for %s", wait.Round(time.Second))
	}
	return f
}

// retryAfter reads the header of that name, in seconds or as a date. The date is measured
// against the server's own clock if the answer shows it.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, limits.RetryAfter)
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(until.Sub(now), limits.RetryAfter)
}

// headerToken makes an ID safe in any header, and leaves an ordinary one as it is.
func headerToken(id string) string {
	return strings.ReplaceAll(template.PercentEncode(id), "%2F", "/")
}
