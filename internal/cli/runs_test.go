package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprise/reprise/client"
)

func TestASuspendedChildIsExplainedAndRecovered(t *testing.T) {
	term := terminalWithNode(t)
	term.apply(`
name: parent
suspend_on_error: true
tasks:
  - {name: last, needs: [nested], command: 'true'}
  - {name: nested, workflow: child}
---
name: child
suspend_on_error: true
tasks:
  - name: load
    command: printf 'disk \033]0;full\007\n'; test -e mended
`)
	wait := term.fails(exitFailure, "start", "parent", "--wait")
	id := wait.stderr.await(`Started run (\d+)`)[1]
	wait.stdout.shows("State +suspended", "^1 +nested", "^2 +last +pending", "Child run",
		`\| disk \\x1b\]0;full\\a`, `reprise logs \d+ load`, "reprise recover "+id+" ")
	term.touch("mended")
	term.ok("recover", id, "--wait").shows("succeeded")
	term.fails(exitFailure, "recover", id).stderr.shows("restart " + id + " --cold")
}

func TestParametersArriveAsTyped(t *testing.T) {
	term := terminalWithNode(t)
	term.apply(`{name: w, params: {v: ""}, tasks: [{name: t, command: 'printf %s "$v"'}]}`)
	const value = "a,b=\"c\" $(d)\x1b[0m"
	run := decoded[client.Run](term.ok("start", "w", "--param", "v="+value, "--wait", "-o", "json"))
	if run.State != client.RunSucceeded || run.By != loginName() {
		t.Errorf("the run is %s, by %q", run.State, run.By)
	}
	if got := term.ok("logs", string(run.ID), "t").String(); got != value {
		t.Errorf("the task got %q", got)
	}
}

func TestLogsAreFollowedThroughRetries(t *testing.T) {
	term := terminalWithNode(t)
	term.apply(`
name: w
tasks:
  - name: fetch
    retries: 1
    retry_delay: 1ms
    command: echo try $REPRISE_ATTEMPT; until test -e go; do sleep 0.05; done; test $REPRISE_ATTEMPT = 2
  - {name: gate, needs: [fetch], wait: {event: open}}
  - {name: end, needs: [gate], command: printf done}
`)
	id := term.start("w")
	all, one := term.background("", "logs", id, "-f"), term.background("", "logs", id, "fetch", "-f")
	all.stdout.await("try 1")
	one.stdout.await("try 1")
	term.touch("go")
	if got := one.exits(exitSuccess).stdout.String(); got != "try 1\ntry 2\n" {
		t.Errorf("following one task gave %q", got)
	}
	term.ok("status", id).shows("attempt 1 +failed", "attempt 2 +succeeded", "reprise raise open --run "+id)
	term.ok("raise", "open", "--run", id).shows("woke 1 task")
	all.exits(exitSuccess).stdout.shows(`^fetch#2 \| try 2$`)
	all.stdout.shows(`^end +\| done$`)

	term.ok("logs", id).shows(`\Afetch +\| try 1\nfetch#2 \| try 2\nend +\| done\n\z`)
	term.ok("logs", id, "fetch").shows(`\Atry 2\n\z`)
	term.ok("logs", id, "fetch", "--attempt", "1", "-o", "json").shows(`{"task":"fetch","attempt":1,"line":"try 1"}`)
	term.fails(exitFailure, "logs", id, "fetsh").stderr.shows(`did you mean "fetch"`)
}

func TestAnswersAndInterruptedWaits(t *testing.T) {
	term := terminalWithNode(t)
	term.apply(`
name: w
tasks:
  - {name: review, human: {prompt: "Publish?", inputs: {price: {required: true}}}}
  - {name: publish, needs: [review], command: echo at $review_price}
`)
	id := term.start("w")
	wait := term.background("", "wait", id)
	wait.stderr.await("reprise approve " + id + " review --input price=VALUE")
	wait.interrupt()
	wait.exits(exitInterrupted).stderr.shows("The run goes on")
	term.fails(exitFailure, "wait", id, "--timeout", "50ms").stderr.shows("has not ended after 50ms")
	term.ok("approve", id, "review", "--input", "price=7", "--comment", "fine", "--wait")
	term.ok("logs", id).shows("at 7")

	id = term.start("w")
	wait = term.background("", "wait", id)
	wait.stderr.await("reprise approve " + id)
	term.fails(exitFailure, "reject", id, "review", "-m", "too dear", "--wait").stdout.shows("State +failed", "too dear")
	wait.exits(exitFailure)
	term.ok("runs", "w", "--state", "failed").shows(`\ARUN .*\n` + id + ` .*\n\z`)
	if page := decoded[client.Page[client.Run]](term.ok("runs", "-n", "1", "-o", "json")); len(page.Items) != 1 || page.Next == "" {
		t.Errorf("one of two runs: %+v", page)
	}

	id = term.start("w")
	term.ok("cancel", id)
	term.fails(exitFailure, "wait", id).stdout.shows("State +canceled")
}

func TestATerminatedRunSuggestsAColdRestart(t *testing.T) {
	term := terminalWithNode(t)
	term.apply("name: w\ntasks: [{name: t, terminate: no data}]")
	term.fails(exitFailure, "start", "w", "--wait").stdout.shows("no data", `reprise restart \d+ --cold`)
}

func TestEventsArePrintedUntilInterrupted(t *testing.T) {
	term := terminalWithNode(t)
	term.apply("name: w" + oneTask)
	events := term.background("", "events", "w")
	// Only what happens once it has connected is shown.
	for events.stdout.String() == "" {
		select {
		case <-events.done:
			t.Fatalf("events ended: %s", events.stderr)
		default:
			term.ok("start", "w", "--wait")
		}
	}
	id := strings.Fields(term.ok("start", "w", "--wait").String())[1]
	events.stdout.await("run +succeeded +default/w run " + id + "$")
	events.interrupt()
	events.exits(exitSuccess)
}

func TestAdviceAndCountsSayWhatIsSo(t *testing.T) {
	term := terminalWithNode(t)
	const file = `{name: w, suspend_on_error: %t, tasks: [{name: a, command: "true"}, {name: b, needs: a, command: %s}, {name: c, needs: b, command: "true"}]}`
	term.apply(fmt.Sprintf(file, true, "ture"))
	term.fails(exitFailure, "start", "w", "--wait").stdout.shows("reprise recover 1 ")
	term.apply(fmt.Sprintf(file, false, "flase"))
	status := term.ok("status", "1")
	status.shows("reprise restart 1 +# default/w has changed to revision 2")
	if strings.Contains(status.String(), "reprise recover") {
		t.Errorf("recover would run the typo again:\n%s", status)
	}
	term.fails(exitFailure, "recover", "1", "--wait").stderr.shows("changed to revision 2, and this run keeps")
	term.fails(exitFailure, "restart", "1", "--from", "c", "--wait").stderr.shows("Keeps 1 task that succeeded: a$", "Has 2 tasks to run: b,c$")
	term.background("", "start", "w", "--from", "c", "--wait").exits(0).stderr.shows("Leaves out 2 tasks: a,b$", "Has 1 task to run: c$")
	term.ok("runs").shows("^3 .* succeeded .* 1/3, 2 skipped", "^2 .* failed .* 1/3, 1 skipped")

	term.ok("cluster", "safe-mode", "on")
	for _, args := range [][]string{{"list"}, {"show", "w"}, {"start", "w"}} {
		term.background("", args...).exits(0).stderr.shows("is in safe mode")
	}
}

func TestARetryIsAdvisedOnlyIfItWouldBeTaken(t *testing.T) {
	term := terminalWithNode(t)
	term.apply(`{name: w, params: {rest: false}, tasks: [{name: a, command: "false", when: "!params.rest"}, {name: b, wait: 1h, when: params.rest}]}`)
	term.fails(exitFailure, "start", "w", "--wait").stdout.shows("reprise task retry 1 a ")
	term.ok("start", "w", "--param", "rest=true")
	term.fails(exitFailure, "task", "retry", "1", "a").stderr.shows("run 2 of default/w is still alive")
	if status := term.ok("status", "1"); strings.Contains(status.String(), "task retry") {
		t.Errorf("the retry would be refused:\n%s", status)
	}
}
