package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/reprise/reprise/internal/lang/template"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/notify"
)

var userAgent = []string{"Reprise"}

func (e *execution) request(ctx context.Context) Result {
	request, err := e.buildRequest()
	if err != nil {
		return failed(WorkflowError, "%v", err)
	}
	response, err := e.runner.transport.RoundTrip(request.WithContext(withSendOnce(ctx)))
	if err != nil {
		return e.connectionFailed(ctx, request, err)
	}
	defer response.Body.Close()
	status := response.StatusCode
	body, whole, err := e.readBody(response)
	if err != nil {
		result := e.connectionFailed(ctx, request, fmt.Errorf("the answer, with status %d, broke off: %w", status, err))
		result.ExitCode = status
		return result
	}
	result := Result{Outcome: Succeeded, ExitCode: status, Outputs: map[string]string{"status": strconv.Itoa(status)}}
	result.Message = addJSONOutputs(result.Outputs, answer{body, whole, isJSON(mediaType(response.Header.Get("Content-Type"))), e.OutputBytes()}, e.masker)
	if expect := e.Task.HTTP.Expect; slices.Contains(expect, status) || len(expect) == 0 && status/100 == 2 {
		return result
	}
	result.Outcome = e.errorOutcome(status, notify.TemporaryStatus(status))
	result.Message = strings.TrimSpace(fmt.Sprintf("HTTP status %d %s", status, http.StatusText(status)))
	if location := response.Header.Get("Location"); location != "" && status/100 == 3 {
		result.Message += "; redirects are not followed, and this one leads to " + location
	}
	return result
}

func (e *execution) connectionFailed(ctx context.Context, request *http.Request, err error) Result {
	if ctx.Err() != nil {
		return e.stopped(context.Cause(ctx))
	}
	if errors.Is(err, io.EOF) {
		err = errNotResent
	}
	return failed(RecoverableError, "request to %s failed: %v", request.URL.Host, err)
}

// readBody passes the body to the transcript, and returns as much of it as could give outputs.
func (e *execution) readBody(response *http.Response) (_ []byte, whole bool, _ error) {
	if response.Body == http.NoBody {
		return nil, true, nil
	}
	if response.StatusCode == http.StatusSwitchingProtocols {
		return nil, true, nil // this "body" is the connection, which no timeout would end
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, limits.ResponseJSONBytes+1))
	if len(body) <= limits.ResponseJSONBytes {
		e.printed.last = body
		return body, true, err
	}
	e.printed.add(body)
	if err == nil {
		_, err = io.Copy(&e.printed, response.Body)
	}
	return body, false, err
}

func (e *execution) buildRequest() (*http.Request, error) {
	spec := e.Task.HTTP
	target, err := template.ExpandURL(spec.URL, e.lookup)
	if err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}
	header, err := e.buildHeader()
	if err != nil {
		return nil, err
	}
	request := &http.Request{Method: http.MethodGet, URL: target, Header: header, Host: header.Get("Host")}
	if password, _ := target.User.Password(); target.User != nil && header.Get("Authorization") == "" {
		request.SetBasicAuth(target.User.Username(), password)
	}
	if spec.Body != "" {
		request.Method = http.MethodPost
	}
	request.Method = cmp.Or(strings.ToUpper(spec.Method), request.Method)
	if !httpguts.ValidHeaderFieldName(request.Method) {
		return nil, fmt.Errorf("method: %q is not an HTTP method", spec.Method)
	}
	body, err := e.expand("body", spec.Body, bodyEscaper(header.Get("Content-Type")))
	if body != "" {
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(body)), nil }
		request.Body, request.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
	}
	return request, err
}

// buildHeader lets the task's own headers win, so that it can choose its Idempotency-Key.
func (e *execution) buildHeader() (http.Header, error) {
	header := make(http.Header, len(factNames)+2+len(e.Task.HTTP.Headers))
	for i, fact := range factNames {
		if e.facts[i] != "" {
			header[fact.header] = e.facts[i : i+1 : i+1]
		}
	}
	if e.IdempotencyKey != "" {
		header["Idempotency-Key"] = []string{e.IdempotencyKey}
	}
	header["User-Agent"] = userAgent
	for name, text := range e.Task.HTTP.Headers {
		value, err := e.expand("header "+name, text, nil)
		switch {
		case err != nil:
			return nil, err
		case !httpguts.ValidHeaderFieldName(name):
			return nil, fmt.Errorf("%q is not a header name", name)
		case !httpguts.ValidHeaderFieldValue(value):
			return nil, fmt.Errorf("header %s: the value holds a line break or another control character", name)
		}
		header.Set(name, value)
	}
	return header, nil
}

func mediaType(contentType string) string {
	media, _, _ := mime.ParseMediaType(contentType) // a bad parameter still gives the type
	return media
}

func isJSON(media string) bool {
	return strings.HasSuffix(media, "/json") || strings.HasSuffix(media, "+json")
}

func bodyEscaper(contentType string) func(string) string {
	switch media := mediaType(contentType); {
	case isJSON(media):
		return template.EscapeJSON
	case media == "application/x-www-form-urlencoded":
		return url.QueryEscape
	}
	return nil
}
