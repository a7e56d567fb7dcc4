package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/store/backup"
)

const backupType = "application/octet-stream"

func (s *Server) addBackup() {
	add(s, operation{id: "get-backup", route: "GET /v1/backup", role: roleAdmin, produces: backupType, summary: "Get a backup of the whole state"},
		func(request context.Context, _ *struct{}) (*huma.StreamResponse, error) {
			return &huma.StreamResponse{Body: func(ctx huma.Context) {
				_, w := humago.Unwrap(ctx)
				w.Header().Set("Content-Type", backupType)
				if backup.Write(request, impatientWriter{w}, s.history.Capture()) != nil {
					panic(http.ErrAbortHandler) // a clean end would pass for the end of the backup
				}
			}}, nil
		})
}

// impatientWriter keeps a client that has stopped reading from holding a snapshot for ever.
type impatientWriter struct{ http.ResponseWriter }

func (w impatientWriter) Write(p []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(limits.StreamWriteWait))
	return w.ResponseWriter.Write(p)
}
