package cli

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/workflow"
)

const oneTask = "\ntasks: [{name: t, command: 'true'}]\n"

func TestAFolderIsAppliedWholeOrNotAtAll(t *testing.T) {
	term := terminalWithNode(t)
	dir := writeFiles(t, t.TempDir(), map[string]string{
		"a.yaml": "name: a" + oneTask, "sub/b.YML": "name: b\nshedule: {}" + oneTask,
		"notes.txt": "not YAML: [", ".hidden/c.yaml": "[",
	})
	for _, command := range []string{"validate", "apply"} {
		term.fails(exitFailure, command, "-f", dir).stderr.shows(`sub/b.YML:2:1: .*"schedule"`)
	}
	writeFiles(t, dir, map[string]string{"sub/b.YML": "name: b" + oneTask})
	term.ok("apply", "-f", dir, "--dry-run").shows("default/a +created", "nothing was changed")
	if stored := decoded[client.Page[client.WorkflowSummary]](term.ok("list", "-o", "json")); len(stored.Items) > 0 {
		t.Fatalf("stored: %+v", stored)
	}
	term.ok("apply", "-f", dir, "-f", filepath.Join(dir, "a.yaml")).shows("default/a +created", "default/b +created")
	term.apply(term.ok("export").String()).stdout.shows("default/a +unchanged", "default/b +unchanged")
	term.apply(term.ok("export", "-o", "json").String()).stdout.shows("default/a +unchanged", "default/b +unchanged")
}

func TestValidateJudgesReferencesWithinTheFiles(t *testing.T) {
	term := &terminal{t: t}
	parent := "name: a\ntasks: [{name: t, workflow: b}]\n"
	term.background(parent, "validate", "-f", "-").exits(exitSuccess).stdout.shows("Valid: 1 workflow", "must have: default/b")
	cycle := term.background(parent+"---\nname: b\ntasks: [{name: t, workflow: a}]", "validate", "-f", "-", "-o", "json")
	if result := decoded[validation](cycle.exits(exitFailure).stdout); result.Valid || len(result.Problems) == 0 {
		t.Errorf("a cycle gave %+v", result)
	}
}

func TestApplyNamesTheRunsThatItTurnsUnknown(t *testing.T) {
	term := terminalWithNode(t)
	term.apply("name: w\ntasks: [{name: t, wait: 1h}]")
	id := term.start("w")
	term.ok("abort", id)
	term.fails(exitFailure, "wait", id).stdout.shows("aborted, recoverable", "reprise recover "+id)

	changed, warning := "name: w"+oneTask, "1 recoverable run unknown: "+id
	term.background(changed, "apply", "-f", "-", "--dry-run").exits(exitSuccess).stderr.shows(warning)
	term.ok("runs", "--recoverable").shows("^" + id + " .*aborted")
	term.apply(changed).stderr.shows(warning)
	term.ok("status", id).shows("State +unknown", "reprise restart "+id)
	term.ok("restart", id, "--wait").shows("succeeded")
}

func TestSchedulesAndTheCatalog(t *testing.T) {
	term := terminalWithNode(t)
	term.apply(`
{kind: pool, name: db, limit: 2}
---
{kind: calendar, name: holidays, dates: [2030-01-01]}
---
name: yearly
folder: sales
schedule: {cron: "30 0 1 1 *", timezone: Asia/Tokyo, times: 3}` + oneTask)
	term.ok("list").shows(`sales/yearly +active +in .*3 left`)
	term.ok("next", "sales/yearly").shows("-01-01 00:30:00 JST")
	term.ok("pause", "sales/yearly").shows("State +paused")
	term.ok("resume", "sales/yearly").shows("State +active")
	term.ok("reset", "sales/yearly").shows("0, and 3 to go")
	term.ok("show", "sales/yearly").shows("Asia/Tokyo", "^t +command")
	if w := decoded[workflow.Workflow](term.ok("show", "sales/yearly", "-o", "json")); w.Schedule.Times != 3 {
		t.Errorf("show gave %+v", w)
	}
	// In UTC that day holds no occurrence.
	term.ok("backfill", "sales/yearly", "--from", "2024-01-01", "--to", "2024-01-01").shows("1 occurrence of")

	term.fails(exitFailure, "start", "yearly").stderr.shows(`did you mean "sales/yearly"`)
	term.fails(exitFailure, "runs", "sales/yeraly").stderr.shows(`did you mean "sales/yearly"`)
	term.ok("folder", "copy", "sales", "trial").shows("trial/yearly +created")
	term.ok("delete", "trial/yearly")
	term.fails(exitFailure, "show", "trial/yearly")
	term.ok("pool", "list").shows("^db +0 +2")
	term.ok("pool", "delete", "db")
	term.ok("calendar", "list").shows("^holidays +2030-01-01")
	term.ok("calendar", "delete", "holidays")
	term.fails(exitFailure, "calendar", "delete", "holidays")
	term.ok("cluster", "status").shows("leader")
}

func TestCompletionAsksTheCluster(t *testing.T) {
	term := terminalWithNode(t)
	term.apply("name: greet\nparams: {who: me}" + oneTask)
	id := term.start("greet")
	complete := func(words ...string) *screen {
		return (&terminal{t: t}).ok(append(append([]string{"__complete"}, term.flags...), words...)...)
	}
	complete("start", "gr").shows("^greet\t")
	complete("start", "greet", "--param", "").shows("^who=$")
	complete("status", "").shows("^" + id + "\tdefault/greet")
	complete("logs", id, "").shows("^t\t")
}

func TestApplyAndValidateWarnOfAVariableInEnv(t *testing.T) {
	term := terminalWithNode(t)
	file, advice := "name: w\nenv: {PATH: '/opt/x:$PATH'}"+oneTask, `export PATH="/opt/x:\$PATH";`
	term.apply(file).stderr.shows(advice)
	term.background(file, "validate", "-f", "-").exits(exitSuccess).stderr.shows(advice)
}

func TestImportedHolidaysReachAPreview(t *testing.T) {
	term := &terminal{t: t}
	const holidays = "BEGIN:VCALENDAR\nBEGIN:VEVENT\nSUMMARY:Easter\\nbreak\nDTSTART:20270326\nDTEND:20270402\nEND:VEVENT\nEND:VCALENDAR\n"
	bank := term.background(holidays, "import", "calendar", "-", "--name", "bank").exits(exitSuccess).stdout
	bank.shows("2027-03-26..2027-04-01  # Easter break")
	closing := `name: close` + oneTask + `schedule: {repeat: {months: 1, on: 4th workday, at: "06:00"}, workdays: bank, timezone: Europe/Berlin}`
	preview := term.background(bank.String()+"---\n"+closing, "next", "-f", "-", "-n", "2", "--after", "2027-03-01", "-o", "json").exits(exitSuccess)
	preview.stdout.shows("2027-03-04T05:00:00Z", "2027-04-07T04:00:00Z")
	preview.stderr.shows("known only through 2027-04-01")
	term.background(closing, "next", "-f", "-").exits(exitFailure).stderr.shows("no calendar bank in these files")
}

func TestForecastShowsRunsAndDeadlines(t *testing.T) {
	term := terminalWithNode(t)
	term.apply("name: load" + oneTask + "schedule: {cron: '0 2 * * *'}\n---\nname: report" + oneTask + "trigger: load\ndeadline: {finish_by: '06:00'}")
	date := time.Now().AddDate(0, 0, 3).Format(time.DateOnly)
	term.ok("forecast", "--date", date).shows("load +"+date+" .*no history", "report for "+date+", finish_by .*: on time, with 4h")
	term.fails(exitFailure, "forecast", "--folder", "nowhere").stderr.shows("there is no folder nowhere")
}
