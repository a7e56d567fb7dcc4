package cli

import (
	"fmt"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/server/node"
)

func TestABackfillThatFailsIsMendedAndADayIsDoneAgain(t *testing.T) {
	term := terminalWithNode(t)
	term.apply(`name: w
schedule: {cron: "0 3 * * *", timezone: Europe/Berlin, day_starts: "06:00", on_failure: hold}
params: {input: good}
variables: {n: {type: int, persistent: true}}
tasks:
  - {name: a, command: 'echo "$REPRISE_DATE $REPRISE_PREVIOUS_AT $n"; test $input = good'}
  - {name: b, needs: a, when: 'run.date startsWith "2020-01"', set: {n: vars.n + 1}}`)
	backfill := func(more ...string) []string {
		return append([]string{"backfill", "w", "--from", "2020-01-01", "--to", "2020-01-03"}, more...)
	}
	term.ok(backfill("--dry-run")...).shows("Would backfill 3", "2020-01-02 03:00:00 CET", "2020-01-04 03:00:00 CET")
	term.fails(exitFailure, backfill("--param", "input=bad", "--wait")...).stderr.shows("Run 1, for 2020-01-01, is failed", "left 3 occurrences")
	term.ok("dates", "w").shows("2020-01-03 +held", "2020-01-01 +failed +run 1 failed")
	term.ok("why", "w", "--date", "2 January 2020").shows("its backfill is held because run 1 did not succeed")
	term.ok("backfill", "w", "--cancel").shows("Dropped 2 runs")
	term.ok(backfill("--wait")...).shows("Backfilling 3")

	term.ok("variables", "w").shows("n +int +run 4 +3")
	term.ok("variables", "w", "--set", "n=40").shows("n +int +an operator +40")
	term.ok("rerun", "w", "--date", "2020-01-02", "--wait").shows("default/w +2020-01-02 +1 new run")
	term.ok("logs", "5").shows("2020-01-02 2020-01-02T02:00:00Z 1\n")
	term.ok("runs", "--date", "2020-01-02").shows("5 +default/w +succeeded +rerun +2020-01-02", "3 +default/w +succeeded +backfill")
	term.fails(exitUsage, "start", "w", "--date", "").stderr.shows("it is empty")
}

func TestADatedEventNeedsAFolderWithWorkflows(t *testing.T) {
	term := terminalWithNode(t)
	term.apply(`{name: w, folder: sales, tasks: [{name: a, wait: {event: prices, dated: true}}]}`)
	term.fails(exitFailure, "raise", "prices", "--date", "2020-01-01").stderr.shows("no workflow in folder default")
	term.ok("raise", "prices", "--date", "2020-01-01", "--folder", "sales").shows("kept for later waits")
	term.ok("start", "sales/w", "--date", "2020-01-01", "--wait")
	term.ok("raise", "prices").shows("woke 0 tasks")
}

func TestFormat1DoesNotTakeUnrecordedDatesForFailures(t *testing.T) {
	term := terminalWithNode(t, func(config *node.Config) { config.HoldFormat = true })
	term.apply(`{name: w, schedule: {cron: "0 3 * * *"}, tasks: [{name: a, command: "true"}]}`)
	term.ok("backfill", "w", "--from", "2020-01-01", "--to", "2020-01-02", "--wait")
	term.ok("backfill", "w", "--from", "2020-01-01", "--to", "2020-01-03", "--dry-run").shows("Would backfill 1 ")
	for _, args := range [][]string{{"dates", "w"}, {"why", "w"}, {"rerun", "w", "--date", "2020-01-01", "--dry-run"}} {
		term.fails(exitFailure, args...).stderr.shows("need format 2")
	}
}

func TestYesterdayInABackfillIsTheSchedulesDate(t *testing.T) {
	term := terminalWithNode(t)
	// The zone is one in which it is about noon, so that the date has yet to begin.
	zone := fmt.Sprintf("Etc/GMT%+d", time.Now().UTC().Hour()-12)
	term.apply(`{name: w, schedule: {cron: "0 21 * * *", day_starts: "20:00", timezone: ` + zone + `}, tasks: [{name: a, command: "true"}]}`)
	term.ok("why", "w", "--date", "yesterday").shows("got its schedule only")
	term.ok("backfill", "w", "--from", "yesterday", "--to", "yesterday", "--wait")
	term.ok("why", "w", "--date", "yesterday").shows("has succeeded")
}

func TestWhyAdvisesOnAnUpstreamThatNeverRan(t *testing.T) {
	term := terminalWithNode(t)
	term.apply(`[{name: load, schedule: {cron: "0 3 * * *"}, tasks: [{name: a, command: "true"}]},
{name: report, trigger: {all: [load]}, tasks: [{name: a, command: "true"}]}]`)
	term.ok("why", "report", "--date", "2020-01-01").shows("reprise rerun load --date 2020-01-01 ")
	term.ok("rerun", "load", "--date", "2020-01-01", "--wait")
	term.fails(exitUsage, "forecast", "--date", "").stderr.shows("it is empty")
}
