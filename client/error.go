package client

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/reprise/reprise/internal/limits"
)

var (
	// ErrUnreachable is wrapped by the error of a request that no node answered.
	ErrUnreachable = errors.New("cannot reach a server")
	// ErrOutcomeUnknown is wrapped by the error of a write that may have been stored.
	ErrOutcomeUnknown = errors.New("the change may or may not have been stored")
)

// Error is a refusal by the cluster, in the form of RFC 9457.
type Error struct {
	// Status is the HTTP status: 404 for something that does not exist, 409 where the state
	// forbids it, 422 for bad input, 429 at a limit, and 503 without a quorum.
	Status int    `json:"status"`
	Title  string `json:"title"`
	Detail string `json:"detail,omitempty"`
	// Problems lists each fault of the input.
	Problems []Problem `json:"errors,omitempty"`
	// MayBeStored marks a failed write that may yet take effect.
	MayBeStored bool `json:"may_be_stored,omitempty"`
}

// Problem is one fault in a file or a request.
type Problem struct {
	// Line and Column count from 1. They are zero if the fault has no place in a file.
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	// Location names the key or parameter at fault.
	Location string `json:"location,omitempty"`
	Message  string `json:"message"`
}

// String returns the problem as a compiler would print it.
func (p Problem) String() string {
	place := p.File
	if p.Line > 0 {
		place = strings.TrimPrefix(fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column), ":")
	}
	place = cmp.Or(place, p.Location)
	if place == "" {
		return p.Message
	}
	return place + ": " + p.Message
}

// Error returns the detail, followed by a line for each problem.
func (e *Error) Error() string {
	lines := []string{cmp.Or(e.Detail, e.Title)}
	for _, p := range e.Problems {
		lines = append(lines, p.String())
	}
	return strings.Join(lines, "\n")
}

// Is matches [ErrOutcomeUnknown] if the write may have been stored.
func (e *Error) Is(target error) bool { return target == ErrOutcomeUnknown && e.MayBeStored }

// StatusOf returns the HTTP status of the [*Error] in err, or zero if there is none.
func StatusOf(err error) int {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Status
	}
	return 0
}

func readError(resp *http.Response) *Error {
	var refusal Error
	data, _ := io.ReadAll(io.LimitReader(resp.Body, limits.FileBytes)) // the status stands without it
	if json.Unmarshal(data, &refusal) != nil || refusal.Title == "" {
		// A proxy answered, or a server of another kind.
		refusal = Error{
			Title:  http.StatusText(resp.StatusCode),
			Detail: fmt.Sprintf("%s answered %s", resp.Request.URL.Host, resp.Status),
			MayBeStored: resp.Request.Method != http.MethodGet &&
				(resp.StatusCode == http.StatusBadGateway || resp.StatusCode == http.StatusGatewayTimeout),
		}
		if target, err := resp.Location(); err == nil && resp.StatusCode < http.StatusBadRequest {
			refusal.Detail += fmt.Sprintf(", a redirect to %s, which is not followed: name the server by its final URL", target.Redacted())
		}
		if strings.HasPrefix(string(data), "Client sent an HTTP request to an HTTPS server") {
			refusal.Detail += ": it serves TLS, so its URL begins with https://"
		}
	}
	refusal.Status = resp.StatusCode
	return &refusal
}
