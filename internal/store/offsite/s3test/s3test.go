// Package s3test runs an S3 server on loopback, for tests.
package s3test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/reprise/reprise/internal/store/offsite"
)

// Server has one bucket, which Config names.
type Server struct {
	Config offsite.Config
	// Hangs makes it answer no new request, and Refuses deny each.
	Hangs, Refuses atomic.Bool
}

// Start starts a server that ends with the test.
func Start(t *testing.T) *Server {
	t.Helper()
	backend := s3mem.New()
	if err := backend.CreateBucket("bucket"); err != nil {
		t.Fatal(err)
	}
	s, s3, ended := &Server{}, gofakes3.New(backend).Server(), t.Context().Done()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case s.Hangs.Load():
			<-ended
		case s.Refuses.Load() || !strings.Contains(r.Header.Get("Authorization"), "Credential=access/"):
			w.WriteHeader(http.StatusForbidden)
		default:
			s3.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.Config = offsite.Config{Place: "s3://bucket/night batch/", Endpoint: server.URL, AccessKey: "access", SecretKey: "secret"}
	return s
}

// Open returns a client of the server.
func (s *Server) Open(t *testing.T) offsite.Store {
	t.Helper()
	store, err := s.Config.Open(0)
	if err != nil {
		t.Fatal(err)
	}
	return store
}
