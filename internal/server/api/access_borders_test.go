package api_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// mayCall says which roles may call a route that needs a given one. It is written out, so that it does not share a mistake with the server.
var mayCall = map[string][]string{
	"metrics":  {"metrics", "viewer", "operator", "admin"},
	"viewer":   {"viewer", "operator", "admin"},
	"operator": {"operator", "admin"},
	"admin":    {"admin"},
	"agent":    {"agent"},
}

// openRoutes need no token.
var openRoutes = []string{
	"GET /healthz", "GET /readyz", "GET /openapi.json", "POST /v1/session", "DELETE /v1/session",
	"GET /v1/login", "POST /v1/login", "POST /v1/login/finish", "POST /v1/hooks/{folder}/{name}",
}

// checkedByBody is the writes that a folder's token may make without naming a folder or a run in the path.
var checkedByBody = []string{
	"POST /v1/apply", "POST /v1/diff", "POST /v1/preview", "POST /v1/events",
	"POST /v1/runs/cancel", "POST /v1/runs/abort", "POST /v1/runs/recover", "POST /v1/runs/restart", "POST /v1/workflows/pause", "POST /v1/workflows/resume",
}

// rolesOfRoutes returns the role that each route of the OpenAPI document needs.
func rolesOfRoutes(t *testing.T, e endpoint) map[string]string {
	var spec struct {
		Paths map[string]map[string]struct {
			Role string `json:"x-role"`
		}
	}
	if err := json.Unmarshal([]byte(e.curl("GET /openapi.json", "").body), &spec); err != nil || len(spec.Paths) < 30 {
		t.Fatalf("%d paths: %v", len(spec.Paths), err)
	}
	roles := map[string]string{}
	for path, methods := range spec.Paths {
		for method, op := range methods {
			if route := strings.ToUpper(method) + " " + path; !slices.Contains(openRoutes, route) {
				roles[route] = op.Role
			}
		}
	}
	return roles
}

// TestEveryRouteIsGuarded tries each route with each role, with and without a limit to the folder
// sales, on that folder and on another. What an agent may do on its own routes is in agents_test.go.
func TestEveryRouteIsGuarded(t *testing.T) {
	e := realNode(t)
	e.apply(twoFolders)
	e.curl("POST /v1/workflows/hidden/job/runs", "").expect(t, 201, `"id":"1"`)
	e.curl("POST /v1/workflows/sales/job/runs", "").expect(t, 201, `"id":"2"`)
	root := e.token(nil, "root", "admin", "")
	unlimited, limited := map[string][]string{}, map[string][]string{}
	for role := range mayCall {
		unlimited[role] = e.token(root, role, role, "")
		if role != "metrics" {
			limited[role] = e.token(root, "sales-"+role, role, `,"folders":["sales"]`)
		}
	}
	fill := func(route, folder string, run int) string {
		return strings.NewReplacer("{folder}", folder, "{name}", "none", "runs/{id}", fmt.Sprint("runs/", run), "{task}", "a", "{", "", "}", "").Replace(route)
	}
	// An agent's route may refuse for reasons of its own, so only the words tell whether its guard did.
	guardRefuses := func(route string, token []string) bool {
		if strings.Contains(route, " /v1/agents/") {
			return strings.Contains(e.curl(route, "", token...).body, "the role agent")
		}
		status := e.status(route, token)
		if status == 401 {
			t.Errorf("%s does not know a token", route)
		}
		return status == 403
	}

	roles := rolesOfRoutes(t, e)
	for _, route := range slices.Backward(slices.Sorted(maps.Keys(roles))) { // each DELETE comes last
		needs, foreign, own := roles[route], fill(route, "hidden", 1), fill(route, "sales", 2)
		for _, stranger := range [][]string{nil, {"Authorization", "Bearer rpt_wrong"}, {"Authorization", "Bearer rps_9999999999_00"}} {
			if got := e.status(foreign, stranger); got != 401 {
				t.Errorf("%s with %q: %d, want 401", foreign, stranger, got)
			}
		}
		for role, token := range limited {
			hasRole := slices.Contains(mayCall[needs], role)
			mayPass := strings.HasPrefix(route, "GET ") && needs == "viewer" || needs == "agent" || slices.Contains(checkedByBody, route)
			switch refused := guardRefuses(foreign, token); {
			case !refused && (!hasRole || foreign != own || !mayPass):
				t.Errorf("%s is open to the %s of sales", foreign, role)
			case !refused && route != "GET /v1/events" && strings.Contains(e.curl(foreign, "", token...).body, "hidden"):
				t.Errorf("%s shows the %s of sales another folder", foreign, role)
			case refused && hasRole && foreign == own && mayPass:
				t.Errorf("%s is closed to the %s of sales", foreign, role)
			case foreign != own && guardRefuses(own, token) == hasRole:
				t.Errorf("%s needs %s; that it refuses the %s of sales is %t", own, needs, role, hasRole)
			}
		}
		for role, token := range unlimited {
			if hasRole := slices.Contains(mayCall[needs], role); guardRefuses(foreign, token) == hasRole {
				t.Errorf("%s needs %s; that it refuses the role %s is %t", foreign, needs, role, hasRole)
			}
		}
	}
}
