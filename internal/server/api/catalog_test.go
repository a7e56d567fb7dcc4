package api_test

import (
	"strings"
	"testing"
)

func TestAFoldersAdminOwnsItsPoolsButNotItsLimit(t *testing.T) {
	_, e := newGroup(t)
	e.apply(`[{kind: pool, name: shared, limit: 1}, {kind: pool, name: hidden/db, limit: 1}, {kind: pool, name: sales/*, limit: 3}]`)
	root := e.token(nil, "root", "admin", "")
	limited := e.token(root, "l", "admin", `,"folders":["sales"]`)
	e.curl("POST /v1/apply", `[{kind: pool, name: sales/db, limit: 1},
{folder: sales, name: x, tasks: [{name: a, command: echo, pool: sales/db}, {name: b, command: echo, pool: shared}]}]`, limited...).expect(t, 200)
	e.curl("PUT /v1/pools/sales%2Fftp", `{"limit":2}`, limited...).expect(t, 200, `"sales/ftp"`)
	e.curl("DELETE /v1/pools/sales%2Fftp", "", limited...).expect(t, 204)
	for name, inPath := range map[string]string{"sales/*": "sales%2F*", "hidden/db": "hidden%2Fdb", "shared": "shared"} {
		e.curl("POST /v1/apply", "{kind: pool, name: "+name+", limit: 9}", limited...).expect(t, 403)
		e.curl("PUT /v1/pools/"+inPath, `{"limit":9}`, limited...).expect(t, 403)
		e.curl("DELETE /v1/pools/"+inPath, "", limited...).expect(t, 403)
	}
	e.curl("PUT /v1/workflows/sales/y", "{tasks: [{name: a, command: echo, pool: hidden/db}]}", limited...).expect(t, 403)
	e.curl("PUT /v1/workflows/sales/y", "{tasks: [{name: a, command: echo, pool: sales/*}]}", root...).expect(t, 422)
	e.curl("PUT /v1/workflows/sales/y", "{defaults: {pool: hidden/db}, tasks: [{name: a, command: echo}]}", limited...).expect(t, 403)
	e.curl("POST /v1/apply", "{kind: folder, name: sales, defaults: {pool: hidden/db}}", limited...).expect(t, 403)
	e.curl("POST /v1/apply", "{kind: folder, name: sales, defaults: {pool: sales/db}}", limited...).expect(t, 200)
	e.curl("GET /v1/pools/hidden%2Fdb", "", limited...).expect(t, 403)
	if shown := e.curl("GET /v1/pools", "", limited...).expect(t, 200, "sales/*", "sales/db", "shared").body; strings.Contains(shown, "hidden") {
		t.Errorf("the list shows another folder's pool: %s", shown)
	}
	exported := e.curl("GET /v1/export", "", limited...).expect(t, 200, "name: sales/db").body
	e.curl("POST /v1/apply", exported, limited...).expect(t, 200)
	e.curl("DELETE /v1/pools/sales%2F*", "", root...).expect(t, 204)
}
