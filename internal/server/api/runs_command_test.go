package api_test

import "testing"

func TestATaskShowsTheCommandOfItsRunsRevision(t *testing.T) {
	_, e := newGroup(t)
	e.apply(`
name: job
tasks:
  - {name: shell, command: 'psql $DB', secrets: [DB]}
  - {name: list, command: [echo, two words, "it's", ""]}
  - {name: call, http: {method: PUT, url: "http://localhost/${DB}"}, secrets: [DB]}`)
	e.curl("POST /v1/workflows/default/job/runs", "").expect(t, 201)
	e.apply(`{name: job, tasks: [{name: shell, command: later}]}`)
	for task, want := range map[string]string{
		"shell": `"psql $DB"`, "list": `"echo 'two words' 'it'\\''s' ''"`, "call": `"PUT http://localhost/${DB}"`,
	} {
		e.curl("GET /v1/runs/1/tasks/"+task, "").expect(t, 200, `"command":`+want)
	}
}
