package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/store/history"
	"github.com/reprise/reprise/workflow"
)

const problemType = "application/problem+json"

// refusal is the one form of every error that the API answers with.
type refusal client.Error

func (r *refusal) Error() string             { return r.Detail }
func (r *refusal) GetStatus() int            { return r.Status }
func (r *refusal) ContentType(string) string { return problemType }

// huma is configured through package variables.
func init() {
	huma.DefaultArrayNullable = false
	huma.NewError = func(status int, message string, causes ...error) huma.StatusError {
		refused := refuse(status, "%s", message)
		for _, cause := range causes[:min(len(causes), limits.ProblemsReported)] {
			problem := client.Problem{Message: fmt.Sprint(cause)}
			if detail, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
				problem = client.Problem{Location: detail.Location, Message: detail.Message}
			}
			refused.Problems = append(refused.Problems, problem)
		}
		return refused
	}
}

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{Status: status, Title: http.StatusText(status), Detail: fmt.Sprintf(format, args...)}
}

func (r *refusal) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", problemType)
	if r.passes() {
		w.Header().Set("Retry-After", "1")
	}
	if r.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.WriteHeader(r.Status)
	_ = json.NewEncoder(w).Encode(r) // it fails only if the client has gone
}

func (r *refusal) withHeaders() error {
	if r.passes() {
		return huma.ErrorWithHeaders(r, http.Header{"Retry-After": {"1"}})
	}
	return r
}

// passes reports whether the same request may succeed later.
func (r *refusal) passes() bool {
	return r.Status == http.StatusTooManyRequests || r.Status == http.StatusServiceUnavailable
}

var statusOfCode = map[command.Code]int{
	command.Stale:    http.StatusConflict,
	command.NotFound: http.StatusNotFound,
	command.Conflict: http.StatusConflict,
	command.Invalid:  http.StatusUnprocessableEntity,
	command.Full:     http.StatusTooManyRequests,
}

func (s *Server) refusalFor(op operation, err error) *refusal {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused
	}
	if refused, ok := errors.AsType[*command.Refusal](err); ok {
		return refuse(statusOfCode[refused.Code], "%s", refused.Message)
	}
	if problems, ok := errors.AsType[workflow.Problems](err); ok {
		refused := refuse(http.StatusUnprocessableEntity, "the definition is not valid; nothing was changed")
		for _, p := range problems {
			refused.Problems = append(refused.Problems, client.Problem{File: p.File, Line: p.Line, Column: p.Column, Location: p.Path, Message: p.Message})
		}
		return refused
	}
	if errors.Is(err, history.ErrUnavailable) {
		return refuse(http.StatusServiceUnavailable, "%v", err)
	}
	notLeader := errors.Is(err, requests.ErrNotLeader)
	if notLeader || errors.Is(err, requests.ErrUnknownOutcome) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		refused := refuse(http.StatusServiceUnavailable, "%v", err)
		refused.MayBeStored = !notLeader
		return refused
	}
	s.config.Logger.Error("request failed", "operation", op.id, "error", err)
	return refuse(http.StatusInternalServerError, "%v", err)
}
