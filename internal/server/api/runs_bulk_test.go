package api_test

import (
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/limits"
)

func TestABulkRequestKeepsToItsTokensFoldersAndItsLimits(t *testing.T) {
	e := realNode(t)
	e.apply(twoFolders)
	e.curl("POST /v1/workflows/hidden/job/runs", "").expect(t, 201)
	e.curl("POST /v1/workflows/sales/job/runs", "").expect(t, 201)
	root := e.token(nil, "root", "admin", "")
	limited := e.token(root, "l", "operator", `,"folders":["sales"]`)
	e.curl("POST /v1/runs/abort", `{"runs":["1","2"]}`, limited...).expect(t, 200,
		`{"run":"1","outcome":"refused","cause":"run 1 is outside`, `{"run":"2","outcome":"done"}`)
	e.curl("POST /v1/workflows/pause", `{"workflows":["hidden/job","hidden/none","sales/job"]}`, limited...).expect(t, 200,
		"hidden/job is outside", "hidden/none is outside", `{"workflow":"sales/job","outcome":"done"}`)
	e.curl("GET /v1/runs/1", "", root...).expect(t, 200, `"state":"running"`)
	e.curl("GET /v1/audit?action=abort-run", "", root...).expect(t, 200, `"by":"l"`, `"target":"2"`)

	for _, body := range []string{`{"runs":[]}`, `{"runs":["x"]}`, `{"runs":["1"],"cold":true}`, `{"runs":["1"` + strings.Repeat(`,"1"`, limits.BulkOrders) + `]}`} {
		e.curl("POST /v1/runs/cancel", body, root...).expect(t, 422)
	}
}
