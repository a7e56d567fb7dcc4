package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

type health struct {
	Status string `json:"status"`
	Node   string `json:"node"`
}

func (s *Server) addHealth() {
	add(s, operation{id: "healthz", route: "GET /healthz", role: roleAnyone, local: true, summary: "Check that the process answers"},
		func(context.Context, *struct{}) (*body[health], error) {
			return answer(health{Status: "ok", Node: s.cluster.ID()}, nil)
		})
	add(s, operation{id: "readyz", route: "GET /readyz", role: roleAnyone, local: true, summary: "Check that the node has a leader and has caught up"},
		func(context.Context, *struct{}) (*body[health], error) {
			if err := s.cluster.Ready(); err != nil {
				return nil, refuse(http.StatusServiceUnavailable, "node %s is not ready: %v", s.cluster.ID(), err)
			}
			return answer(health{Status: "ready", Node: s.cluster.ID()}, nil)
		})
	// huma's own route for this fills its cache without a lock, and bypasses dispatch.
	add(s, operation{id: "openapi", route: "GET /openapi.json", role: roleAnyone, local: true, produces: "application/json", summary: "Get this description"},
		func(context.Context, *struct{}) (*document, error) {
			data, err := s.api.OpenAPI().MarshalJSON()
			return &document{ContentType: "application/json", Body: data}, err
		})
	if s.config.Metrics == nil {
		return
	}
	add(s, operation{id: "metrics", route: "GET /metrics", role: roleMetrics, local: true, produces: "text/plain", summary: "Get Prometheus metrics"},
		func(context.Context, *struct{}) (*huma.StreamResponse, error) {
			return &huma.StreamResponse{Body: func(ctx huma.Context) {
				r, w := humago.Unwrap(ctx)
				s.config.Metrics(callOf(r.Context()).caller.expiry).ServeHTTP(w, r)
			}}, nil
		})
}
