package cli

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/reprise/reprise/client"
)

// runFile types 'reprise run' for a file with this text, in a new folder.
func runFile(t *testing.T, text, stdin string, args ...string) (j *job, dir string) {
	dir = writeFiles(t, t.TempDir(), map[string]string{"w.yaml": text})
	return (&terminal{t: t}).background(stdin, append([]string{"run", filepath.Join(dir, "w.yaml"), "--work-dir", dir}, args...)...), dir
}

func wantLines(t *testing.T, dir, name string, want ...string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, name))
	if got := strings.Join(strings.Fields(string(text)), " "); got != strings.Join(want, " ") {
		t.Errorf("%s holds %q, want %q (%v)", name, got, want, err)
	}
}

func TestRunStartsOneRunAndNothingElse(t *testing.T) {
	t.Parallel()
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a notification was sent") }))
	defer hook.Close()
	j, dir := runFile(t, `
name: top
schedule: {every: 100ms, overlap: allow, on_start: true, except: holidays}
trigger: [elsewhere/load]
run_on: {zone: eu}
params: {who: nobody}
tasks:
  - {name: first, command: 'echo top >> ran; echo "$who $REPRISE_DATE"', pool: warehouse}
  - {name: sub, needs: first, workflow: child}
  - {name: rest, needs: sub, wait: 300ms}
---
name: child
schedule: {at: 2001-01-01}
notifications: {on: success, webhook: `+hook.URL+`}
tasks: {name: each, for_each: {items: [a]}, command: 'echo child >> ran; echo "item $item"'}
---
name: follower
trigger: child
tasks: {name: a, command: echo follower >> ran}
`, "", "top", "--param", "who=me", "--date", "2026-03-01")
	j.exits(exitSuccess).stdout.shows(`^first \| me 2026-03-01$`, `^sub/each\[0\] \| item a$`)
	j.stderr.shows("lack the pool warehouse", "lack the calendar holidays", "succeeded +first", "default/top succeeded")
	wantLines(t, dir, "ran", "top", "child")
}

func TestRunTakesTheKeysOfAFolderButNotItsNodes(t *testing.T) {
	t.Parallel()
	dir := writeFiles(t, t.TempDir(), map[string]string{"folder.yaml": `{kind: folder, name: sales, env: {HERE: .}, run_on: {zone: eu}}`})
	j, _ := runFile(t, `
name: w
folder: sales
defaults: {run_on: {disk: fast}, env: {STAGE: test}}
tasks: {name: a, dir: "${HERE}", command: 'echo "$HERE $STAGE"'}
`, "", "-f", filepath.Join(dir, "folder.yaml"))
	j.exits(exitSuccess).stdout.shows(`a \| \. test`)
}

const threeSteps = `
name: w
recovery: off
tasks:
  - {name: a, command: 'echo a >> ran; echo "$REPRISE_IDEMPOTENCY_KEY" >> keys; sort -u keys | wc -l > distinct'}
  - {name: b, needs: a, command: echo b >> ran}
  - {name: c, needs: b, command: 'echo c >> ran; echo broken; exit 3'}
`

func TestRunFailsWithItsTask(t *testing.T) {
	t.Parallel()
	j, _ := runFile(t, threeSteps, "", "-o", "json")
	if run := decoded[client.Run](j.exits(exitFailure).stdout); run.State != client.RunFailed {
		t.Errorf("the run is %s", run.State)
	}
	j.stderr.shows(`^c \| broken$`, "failed +c .*status 3")
}

func TestRunShowsWhyAChildIsSuspended(t *testing.T) {
	t.Parallel()
	j, _ := runFile(t, `
{name: w, tasks: {name: sub, workflow: child}}
---
{name: child, suspend_on_error: true, tasks: {name: a, command: 'seq 5000; echo the cause; exit 1'}}
`, "", "w")
	j.exits(exitFailure).stdout.shows(`^sub/a \| the cause$`)
}

func TestRunNeedsNoNameForTheOneWorkflowOfItsFile(t *testing.T) {
	t.Parallel()
	dir := writeFiles(t, t.TempDir(), map[string]string{
		"a.yaml": `{name: top, tasks: [{name: sub, workflow: child}, {name: b, command: "true", lock: "${STAGE}"}]}`,
		"b.yaml": `{name: child, tasks: {name: a, command: 'echo $STAGE'}}`,
		"c.yaml": `{kind: folder, name: default, env: {STAGE: test}}`,
	})
	j := (&terminal{t: t}).background("", "run", dir+"/./a.yaml", "-f", dir)
	j.exits(exitSuccess).stdout.shows(`^sub/a \| test$`)
}

func TestRunOfOneTask(t *testing.T) {
	t.Parallel()
	j, dir := runFile(t, threeSteps, "", "--task", "b")
	j.exits(exitSuccess)
	wantLines(t, dir, "ran", "b")
}

func TestCrashRunsEachTaskTwiceUnderOneKey(t *testing.T) {
	t.Parallel()
	j, dir := runFile(t, strings.Replace(threeSteps, "command: 'echo c >> ran; echo broken; exit 3'", "workflow: child", 1)+`---
name: child
tasks: {name: each, for_each: {items: [x, x]}, command: 'echo $item | tee -a ran'}
`, "", "w", "--crash", "each")
	j.exits(exitSuccess).stderr.shows("aborted +a .*cut off", "succeeded +a", "cut off 4 tasks")
	j.stdout.shows(`\| x`, `\| x`, `\| x`, `\| x`)
	wantLines(t, dir, "ran", "a", "a", "b", "b", "x", "x", "x", "x")
	wantLines(t, dir, "distinct", "1")
}

func TestCrashRecoversARunThatWaitsForWhatWasCutOff(t *testing.T) {
	t.Parallel()
	j, dir := runFile(t, `
name: w
schedule: {cron: "0 2 * * *", end: 2020-01-01}
tasks:
  - {name: listen, wait: {event: go}}
  - {name: a, command: echo a >> ran}
  - {name: b, needs: a, command: echo b >> ran, strategy: skip}
  - {name: c, needs: b, for_each: {items: [c]}, command: echo c >> ran}
  - {name: d, needs: c, workflow: child}
  - {name: tell, needs: d, raise: go}
---
{name: child, tasks: {name: d, command: echo d >> ran}}
`, "", "w", "--crash", "each")
	j.exits(exitSuccess)
	wantLines(t, dir, "ran", "a", "a", "b", "c", "c", "d", "d")
}

func TestRunHasItsWaitsAnswered(t *testing.T) {
	const waits = `
name: w
tasks:
  - {name: other, wait: {workflow: sales/load}}
  - {name: feed, needs: other, wait: {event: prices, dated: true}}
  - {name: review, needs: feed, human: {prompt: Publish it, inputs: {batch: 5}}}
  - {name: own, needs: review, wait: {event: ready}}
  - {name: tell, needs: review, raise: ready}
  - {name: end, needs: own, command: 'echo "$other_due,$feed_rows,$review_batch"'}
`
	for _, c := range []struct {
		stdin, flags   string
		code           int
		stdout, stderr string
	}{
		{"", "--pass other,feed --pass review --set feed.rows=7 --set review.batch=9", exitSuccess, "true,7,9", ""},
		{"", "--yes", exitSuccess, "true,,5", ""},
		{"Y\r\nwhat\nyes\ny\nmany\n8\n", "", exitSuccess, "true,,8", "(?s)as if sales/load had.*event prices.*Publish it.*not a whole number"},
		{"n\n", "", exitFailure, "", "failed +other"},
		{"", "--yes --fail review", exitFailure, "", "failed +review"},
		{"", "", exitFailure, "", "nobody answered; give --pass other"},
		{"", "--pass revie", exitUsage, "", `did you mean "review"`},
	} {
		t.Run(c.stdin+c.flags, func(t *testing.T) {
			t.Parallel()
			j, _ := runFile(t, waits, c.stdin, strings.Fields(c.flags)...)
			j.exits(c.code).stdout.shows(c.stdout)
			j.stderr.shows(c.stderr)
		})
	}
}

func TestInterruptedRunStopsItsTasksAndLeavesNothing(t *testing.T) {
	t.Parallel()
	j, _ := runFile(t, `
name: w
recovery: auto
tasks: {name: a, command: 'trap "echo stopped; exit 1" TERM; sleep 600 & echo "$! $REPRISE_RUN_DIR"; wait'}
`, "")
	shown := j.stdout.await(`(\d+) (/.*/reprise-run-\d+)/`)
	j.interrupt()
	j.exits(exitInterrupted).stdout.shows("stopped")
	if pid, _ := strconv.Atoi(shown[1]); syscall.Kill(pid, 0) == nil {
		t.Errorf("process %d is still there", pid)
	}
	if _, err := os.Stat(shown[2]); !os.IsNotExist(err) {
		t.Errorf("%s is still there: %v", shown[2], err)
	}
}

func TestRunSaysWhatItLacks(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		text, flags string
		code        int
		want        string
	}{
		{threeSteps, "--task bb", exitUsage, `no task "bb"`},
		{"{name: w, tasks: {name: a, command: x, disabled: true}}", "--task a", exitUsage, "is disabled"},
		{threeSteps, "--crash all", exitUsage, "the word each"},
		{threeSteps, "other", exitUsage, "the files have default/w"},
		{threeSteps + "---\n{name: v, tasks: {name: a, wait: 1s}}", "", exitUsage, "name the workflow"},
		{"{name: w, tasks: {name: a, comand: x}}", "", exitFailure, `w.yaml:1:28: .*unknown key "comand"`},
		{"{name: w, tasks: {name: a, workflow: v}}", "", exitFailure, "default/v; add the file"},
		{"{name: w, tasks: {name: a, mapping: {runner: dbt}}}", "", exitUsage, "needs --runner 'dbt="},
	} {
		j, _ := runFile(t, c.text, "", strings.Fields(c.flags)...)
		j.exits(c.code).stderr.shows(c.want)
	}
}
