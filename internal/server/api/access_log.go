package api

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/limits"
)

// loggedResponse notes what the access log says of an answer.
type loggedResponse struct {
	http.ResponseWriter
	status, bytes int
}

func (w *loggedResponse) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *loggedResponse) Write(p []byte) (int, error) {
	n, err := w.ResponseWriter.Write(p)
	w.bytes += n
	return n, err
}

// Unwrap lets an http.ResponseController flush, and set deadlines.
func (w *loggedResponse) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// logAccess leaves out the query, which may hold the provider's code. There is no call if the request was not admitted.
func (s *Server) logAccess(w *loggedResponse, r *http.Request, c *call, began time.Time) {
	var by string
	if c != nil && c.caller.role != "" {
		by = c.caller.name
	}
	cut := func(text string) string {
		return strings.ToValidUTF8(text[:min(len(text), limits.AuditTargetBytes)], "")
	}
	s.config.Logger.Info("request", "method", cut(r.Method), "path", cut(r.URL.Path), "status", cmp.Or(w.status, http.StatusOK),
		"bytes", w.bytes, "seconds", time.Since(began).Seconds(), "by", by, "address", s.clientAddress(r))
}
