package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/server/node"
)

func TestAFailedTaskIsMarkedByHandAndShownWithWhoAndWhy(t *testing.T) {
	term := terminalWithNode(t)
	term.apply(`
name: w
tasks:
  - {name: extract, command: 'false'}
  - {name: load, needs: [extract], for_each: {items: [a, b]}, command: 'test "$extract_rows" = 7 && test -e "$item"'}
  - {name: publish, needs: [load], command: 'true'}
`)
	term.touch("a")
	term.fails(exitFailure, "start", "w", "--wait")
	term.fails(exitFailure, "task", "retry", "1", "extrcat").stderr.shows("no task extrcat")
	term.fails(exitFailure, "task", "succeed", "1", "extract", "--set", "a b=1").stderr.shows("a key holds only")
	term.fails(exitFailure, "task", "skip", "1", "extract", "-m", strings.Repeat("x", 2000)).stderr.shows("the limit is 1024")
	term.fails(exitFailure, "task", "succeed", "1", "extract", "--set", "rows=7", "-m", "by \x1b[0mhand", "--wait").stdout.
		shows("State +failed", `load\[1\]`, "Repairs", `extract +succeed +`+loginName()+` +by \\x1b\[0mhand`)

	term.ok("task", "hold", "1", "publish", "-m", "totals")
	term.touch("b")
	term.ok("task", "retry", "1", "load[1]")
	term.ok("status", "1").shows("held by .*: totals", "reprise task release 1 publish")
	term.ok("task", "release", "1", "publish", "--wait").shows("succeeded")
	term.ok("audit").shows("release-task", `retry-task +done +1 +1/load\[1\]`, "hold-task .*1/publish: totals")
}

func TestStatusAdvisesARetryOnlyInAFormatThatTakesIt(t *testing.T) {
	for name, held := range map[string]bool{"format 1": true, "the newest": false} {
		t.Run(name, func(t *testing.T) {
			term := terminalWithNode(t, func(config *node.Config) { config.HoldFormat = held })
			term.apply(`{name: w, tasks: [{name: t, command: 'false'}]}`)
			term.fails(exitFailure, "start", "w", "--wait")
			if status := term.ok("status", "1").String(); strings.Contains(status, "task retry") == held {
				t.Errorf("the status is:\n%s", status)
			}
		})
	}
}

func TestRunsAreRestartedAndStoppedInBulk(t *testing.T) {
	term := terminalWithNode(t)
	term.apply(`{name: w, params: {n: ""}, tasks: [{name: t, command: 'test -e mended && echo "$n" >> order'}]}
---
{name: slow, schedule: {overlap: queue}, tasks: [{name: t, wait: 1h}]}`)
	for _, n := range []string{"1", "2", "3"} {
		term.fails(exitFailure, "start", "w", "-p", "n="+n, "--wait")
		term.start("slow")
	}
	for _, args := range [][]string{{}, {"1", "--workflow", "w"}, {"--workflow", ""}, {"--tag", ""}, {"--dry-run"}, {"1", "--dry-run"}, {"--recoverable=false"}} {
		term.fails(exitUsage, append([]string{"restart"}, args...)...)
	}
	term.touch("mended")
	term.fails(exitFailure, "recover", "--state", "failed").stdout.shows("^1 .*refused .*not recoverable", "3 refused")
	term.ok("restart", "--workflow", "w", "--dry-run").shows("3 would be done")
	term.ok("restart", "--workflow", "w", "--wait").shows("^1 +default/w +done +as run 7", "^3 ", "^5 .*as run 9", "3 done")
	term.ok("restart", "--workflow", "w", "--cold").shows("0 done, 3 needless")

	result := decoded[client.BulkResult](term.ok("abort", "--folder", "default", "-o", "json"))
	if len(result.Items) != 3 || result.Items[2].Run != "2" || result.Count(client.BulkDone) != 3 {
		t.Errorf("the queued runs must be stopped first: %+v", result)
	}
	term.ok("abort", "--folder", "default").shows("No run matches")
}

func TestSchedulesArePausedByFolderAndTag(t *testing.T) {
	term := terminalWithNode(t)
	const rest = `schedule: {cron: "0 2 1 1 *"}, tasks: [{name: t, command: 'true'}]}`
	term.apply("[{name: a, folder: sales, tags: [db], " + rest + ", {name: b, folder: sales, " + rest + ", {name: c, tags: [db], " + rest + "]")
	term.ok("pause", "--folder", "sales", "--dry-run").shows("2 would be done")
	term.ok("pause", "--tag", "db").shows("default/c +done", "sales/a +done", "2 done")
	term.ok("resume", "--folder", "sales").shows("sales/a +done", "sales/b +needless")
	term.ok("list", "--state", "paused").shows(`\bc\b`)
	term.fails(exitFailure, "pause", "--folder", "sails").stderr.shows("no workflow matches")
}

func TestAPollHoldsItsLockSinceItsLatestTry(t *testing.T) {
	term := terminalWithNode(t)
	term.apply(`{name: w, tasks: [{name: a, lock: db, poll: {every: 100ms}, command: 'test -e tried && echo again && sleep 60; touch tried; false'}]}`)
	term.ok("start", "w")
	for deadline := time.Now().Add(patience); !strings.Contains(term.ok("logs", "1").String(), "again"); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the second try did not begin")
		}
	}
	run := decoded[client.Run](term.ok("status", "1", "-o", "json"))
	locks := decoded[client.Page[client.Lock]](term.ok("locks", "-o", "json")).Items
	if began := run.Tasks[0].Attempts[0].StartedAt; len(locks) != 1 || !locks[0].Holder.Since.After(began) {
		t.Errorf("the attempt began at %v, and the locks are %+v", began, locks)
	}
	term.ok("abort", "1")
}
