package api_test

import (
	"strings"
	"testing"
)

func TestAChainAndARerunStopAtATokensFolders(t *testing.T) {
	e := realNode(t)
	e.apply(`[{folder: hidden, name: source, tasks: [{name: a, human: go}]},
		{folder: sales, name: load, trigger: hidden/source, tasks: [{name: a, human: go}]},
		{folder: hidden, name: report, trigger: sales/load, tasks: [{name: a, human: go}]}]`)
	e.curl("POST /v1/workflows/hidden/source/runs", `{"date":"2020-01-01"}`).expect(t, 201, `"date":"2020-01-01"`)
	root := e.token(nil, "root", "admin", "")
	limited := e.token(root, "l", "operator", `,"folders":["sales"]`)

	const why, rerun = "GET /v1/workflows/sales/load/why?date=2020-01-01", "POST /v1/workflows/sales/load/rerun"
	e.curl(why, "", root...).expect(t, 200, "run 1")
	if answer := e.curl(why, "", limited...).expect(t, 200, "its trigger waits for hidden/source"); strings.Contains(answer.body, "run 1") {
		t.Errorf("the chain leaves the token's folders: %s", answer.body)
	}
	if answer := e.curl(rerun, `{"date":"2020-01-01","downstream":true}`, limited...).expect(t, 403); strings.Contains(answer.body, "report") {
		t.Errorf("the refusal names another folder's workflow: %s", answer.body)
	}
	e.curl(rerun, `{"date":"2020-01-01"}`, limited...).expect(t, 200, `"runs":1`)
}
