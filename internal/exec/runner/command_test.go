package runner

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/workflow"
)

func TestCommandOutcomes(t *testing.T) {
	r := newRunner(t, Config{})
	writeFile(t, filepath.Join(r.config.WorkDir, "windows.sh"), "#!/bin/sh\r\ntrue\r\n")
	program := func(args ...string) *workflow.Command { return &workflow.Command{Args: args} }
	exit3 := script("exit 3").Command
	for _, c := range []struct {
		task    workflow.Task
		outcome Outcome
		code    int
		message string
	}{
		{workflow.Task{Command: program("test", "$region", "=", "$region")}, Succeeded, 0, ""},
		{script("exit 3"), OtherError, 3, "exit status 3"},
		{script("exit 75"), RecoverableError, 75, "exit status 75"},
		{workflow.Task{Command: exit3, RecoverableExits: &workflow.ExitCodes{Codes: []int{3}}}, RecoverableError, 3, "exit status 3"},
		{workflow.Task{Command: exit3, RecoverableExits: &workflow.ExitCodes{Codes: []int{4}}}, OtherError, 3, "exit status 3"},
		{workflow.Task{Command: exit3, RecoverableExits: &workflow.ExitCodes{Any: true}}, RecoverableError, 3, "exit status 3"},
		{script("kill -TERM $$"), RecoverableError, 143, "killed by signal TERM"},
		{script("sh -c 'kill -KILL $$' && true"), RecoverableError, 137, "killed by signal KILL"},
		{workflow.Task{Command: program("sh", "-c", "kill -KILL $$")}, RecoverableError, 137, "killed by signal KILL"},
		{workflow.Task{Command: program("sh", "-c", "sh -c 'kill -KILL $$' && true")}, RecoverableError, 137, "killed by signal KILL"},
		{script("exit 128"), OtherError, 128, "exit status 128"},
		{script("exit 130"), OtherError, 130, "exit status 130, which a shell also gives for signal INT"},
		{workflow.Task{Command: program("sh", "-c", "exit 129")}, OtherError, 129, "exit status 129"},
		{workflow.Task{Command: program("sh", "-c", "exit 141"), RecoverableExits: &workflow.ExitCodes{Codes: []int{141}}}, RecoverableError, 141, "PIPE"},
		{script("exit 255"), OtherError, 255, "exit status 255"},
		{script("kill -KILL $PPID; sleep 600"), Interrupted, 0, "supervisor died"},
		{workflow.Task{Command: program("no-such-program")}, OtherError, 0, "no-such-program"},
		{workflow.Task{Command: program("./windows.sh")}, OtherError, 0, "CRLF"},
		{workflow.Task{Command: exit3, Dir: "no-such-dir"}, OtherError, 0, "no-such-dir"},
		{workflow.Task{Command: exit3, Dir: "${unknown}"}, WorkflowError, 0, "${unknown}"},
		{workflow.Task{Command: exit3, Secrets: []string{"ABSENT"}}, OtherError, 0, "ABSENT"},
		{workflow.Task{Command: exit3, Env: map[string]string{"BAD": "\x00"}}, OtherError, 0, "BAD"},
		{workflow.Task{Mapping: &workflow.Mapping{Runner: "spark"}}, OtherError, 0, `no runner named "spark"`},
	} {
		got := r.Run(t.Context(), attemptOf(c.task))
		expect(t, got, c.outcome, c.message)
		if got.ExitCode != c.code {
			t.Errorf("%q: exit code %d, want %d", c.message, got.ExitCode, c.code)
		}
	}
	if left, err := os.ReadDir(r.scratch.dir); len(left) > 0 || err != nil {
		t.Errorf("files were left: %v, %v", left, err)
	}
}

func TestCommandEnvironment(t *testing.T) {
	t.Setenv("REPRISE_TOKEN", "admin")
	t.Setenv("CREDENTIALS_DIRECTORY", "/run/credentials")
	t.Setenv("INHERITED", "yes")
	t.Setenv("layered", "server")
	r := newRunner(t, Config{})
	a := attemptOf(workflow.Task{Command: &workflow.Command{Args: []string{"env"}}, Env: map[string]string{"layered": "task"}})
	a.Env["layered"] = "workflow"
	expect(t, r.Run(t.Context(), a), Succeeded, "")
	got := "\n" + printed(t, r, a)
	for _, line := range []string{
		"INHERITED=yes", "layered=task", `region=e u/"&`, "PWD=" + r.config.WorkDir,
		"REPRISE_WORKFLOW=sales/load", "REPRISE_RUN_ID=r7", "REPRISE_TASK=step", "REPRISE_ATTEMPT=2", "REPRISE_NODE=n1",
		"REPRISE_SCHEDULED_AT=2027-03-01T09:00:00Z", "REPRISE_IDEMPOTENCY_KEY=key", fmt.Sprint("REPRISE_FENCING_TOKEN=", a.Token),
	} {
		if !strings.Contains(got, "\n"+line+"\n") {
			t.Errorf("%s is missing", line)
		}
	}
	if strings.Contains(got, "\nREPRISE_TOKEN=") || strings.Contains(got, "\nCREDENTIALS_DIRECTORY=") || strings.Count(got, "\nlayered=") != 1 {
		t.Error("the command was given too much")
	}
}

func TestBothFormsFindTheProgramByTheTasksPathAndDir(t *testing.T) {
	r := newRunner(t, Config{})
	bin := filepath.Join(r.config.WorkDir, "project", "bin")
	must(t, os.MkdirAll(bin, 0o700))
	writeFile(t, filepath.Join(bin, "date"), "#!/bin/sh\necho own\n")
	for _, command := range []*workflow.Command{{Args: []string{"date"}}, {Shell: "date"}} {
		for _, c := range []struct{ path, dir string }{{bin + ":/bin", ""}, {"/absent:bin:/bin", "project"}, {":/bin", bin}} {
			ofTask, ofWorkflow := attemptOf(workflow.Task{Command: command, Dir: c.dir, Env: map[string]string{"PATH": c.path}}), attemptOf(workflow.Task{Command: command, Dir: c.dir})
			ofWorkflow.Env = map[string]string{"PATH": c.path}
			for _, a := range []Attempt{ofTask, ofWorkflow} {
				expect(t, r.Run(t.Context(), a), Succeeded, "")
				if printed(t, r, a) != "own\n" {
					t.Errorf("%+v with %+v printed %q", command, c, printed(t, r, a))
				}
			}
		}
		expect(t, r.Run(t.Context(), attemptOf(workflow.Task{Command: command, Env: map[string]string{"PATH": "/absent"}})), OtherError, "")
	}
}

func TestAListFindsTheServersProgramsWhereItsPathNamesThem(t *testing.T) {
	r := newRunner(t, Config{})
	for _, path := range []string{"/absent:$PATH", "${PATH}:/absent"} {
		expect(t, r.Run(t.Context(), attemptOf(workflow.Task{Command: &workflow.Command{Args: []string{"true"}}, Env: map[string]string{"PATH": path}})), Succeeded, "")
	}
}

func TestWhatACommandLeavesMayFinish(t *testing.T) {
	r := newRunner(t, Config{Linger: time.Hour})
	a := attemptOf(script(`(while kill -0 $$ 2>/dev/null; do sleep 0.01; done; sleep 0.1; echo late; echo a=1 >> "$REPRISE_OUTPUT") &`))
	if got := r.Run(t.Context(), a); got.Outcome != Succeeded || got.Message != "" || got.Outputs["a"] != "1" || printed(t, r, a) != "late\n" {
		t.Errorf("got %+v, and the output %q", got, printed(t, r, a))
	}
}

// daemon leaves a sleep behind, once that has its name.
const daemon = `nohup sleep 600 & until ps -o comm= -p $! | grep -q sleep; do sleep 0.01; done; echo $!; `

func TestTheAttemptNamesWhatWasEnded(t *testing.T) {
	r := newRunner(t, Config{Linger: 10 * time.Millisecond})
	for end, want := range map[string]Result{"true": {Outcome: Succeeded}, "exit 3": {Outcome: OtherError, Message: "exit status 3; "}} {
		a := attemptOf(script(daemon + end))
		got := r.Run(t.Context(), a)
		pid := strings.TrimSpace(printed(t, r, a))
		expect(t, got, want.Outcome, want.Message+"ended sleep (pid "+pid+"), still running 10ms after the command had ended (--linger)")
	}
}

func TestAStopDuringTheLingerIsNoSuccessUnlessItIsTheTimeout(t *testing.T) {
	r := newRunner(t, Config{Linger: time.Hour})
	for cause, want := range map[error]Result{
		ErrShutdown: {Outcome: Interrupted, Message: "stopped"},
		errTimeout:  {Outcome: Succeeded, Message: "at the timeout"},
	} {
		ctx, cancel := context.WithCancelCause(t.Context())
		running, shell := beginScript(ctx, t, r, attemptOf(script(`sleep 600 & echo $$`)))
		awaitExit(t, shell)
		r.Run(t.Context(), attemptOf(script("true"))) // the supervisor notes deaths in order
		cancel(cause)
		expect(t, <-running, want.Outcome, want.Message)
	}
}

func TestOutputFile(t *testing.T) {
	r := newRunner(t, Config{})
	run := func(command string) Result {
		return r.Run(t.Context(), attemptOf(script(command+` >> "$REPRISE_OUTPUT"`)))
	}
	got := run(`printf '\357\273\277rows=1\r\n\r\n  \nrows =  2 \rempty=\nurl=a=b c'`)
	if want := map[string]string{"rows": "2", "empty": "", "url": "a=b c"}; !maps.Equal(got.Outputs, want) {
		t.Errorf("got %+v", got)
	}
	got = run(`printf '\357\273\277sql << END\r\n  a=1\r\n\r\nb<<X\r\nEND \r\nnone<<E=\nE=\nshift=1<<2'`)
	if want := map[string]string{"sql": "  a=1\n\nb<<X", "none": "", "shift": "1<<2"}; !maps.Equal(got.Outputs, want) {
		t.Errorf("got %+v", got)
	}
	for command, message := range map[string]string{
		`printf 'a<<END\ntextEND\n'`: `line 1 begins a value that never ends`,
		`printf 'a<<\n\n'`:           "line 1 needs a word after <<",
		`printf 'a<<E\n\377\nE\n'`:   "line 2 is not UTF-8",
		`printf 'a<<E\nE\nb\n'`:      "line 3 is not key=value",
		`printf 'a=1\nnonsense\n'`:   `line 2 is not key=value: "nonsense"`,
		`echo row-count=1`:           `"row-count" is not a key`,
		`printf 'a=\377\n'`:          "line 1 is not UTF-8",
		`seq 101 | sed 's/.*/k&=/'`:  "more than 100 keys",
		`seq 100000`:                 "more than 65536 bytes",
	} {
		expect(t, run(command), OtherError, message)
	}
}

func TestTailIsTheValidEndOfAFailure(t *testing.T) {
	r := newRunner(t, Config{})
	got := r.Run(t.Context(), attemptOf(script(`yes é | head -n 50000; printf '\377 end' >&2; exit 1`)))
	if !utf8.ValidString(got.Tail) || len(got.Tail) > limits.TailBytes || !strings.HasSuffix(got.Tail, "é\n? end") {
		t.Errorf("tail of %d bytes: %q", len(got.Tail), got.Tail)
	}
	if got := r.Run(t.Context(), attemptOf(script("echo fine"))); got.Tail != "" {
		t.Errorf("a success has the tail %q", got.Tail)
	}
}

func TestCancelling(t *testing.T) {
	r := newRunner(t, Config{KillGrace: time.Hour})
	for _, c := range []struct {
		cause            error
		outcome, earlier Outcome
		warned           bool
	}{
		{ErrAbort, Aborted, Aborted, true},
		{ErrShutdown, Interrupted, NotStarted, true},
		{ErrRevoked, Interrupted, NotStarted, false},
	} {
		ctx, cancel := context.WithCancelCause(t.Context())
		a := attemptOf(script(`trap "echo warned; exit 0" TERM; echo ready; while :; do sleep 0.05; done`))
		result := background(ctx, r, a)
		awaitOutput(t, r, a, "ready")
		cancel(c.cause)
		got := <-result
		expect(t, got, c.outcome, c.cause.Error())
		if strings.Contains(got.Tail, "warned") != c.warned {
			t.Errorf("%v: tail %q", c.cause, got.Tail)
		}
		expect(t, r.Run(ctx, attemptOf(script("true"))), c.earlier, "")
	}
}

func TestTimeout(t *testing.T) {
	r := newRunner(t, Config{KillGrace: 50 * time.Millisecond})
	a := attemptOf(script(`trap "" TERM; sleep 600`))
	a.Timeout = 100 * time.Millisecond
	expect(t, r.Run(t.Context(), a), RecoverableError, "timed out after 100ms")
}

func TestMappingGetsItsArgumentsOnce(t *testing.T) {
	r := newRunner(t, Config{Runners: map[string]string{
		"appended": "printf '[%s]' \"$REPRISE_MAPPING\"\n",
		"placed":   `printf '[%s]' "$REPRISE_MAPPING" "$@"`,
	}})
	for runner := range r.config.Runners {
		a := attemptOf(workflow.Task{Mapping: &workflow.Mapping{Runner: runner, Args: []string{"${region}", "$(date)"}}})
		expect(t, r.Run(t.Context(), a), Succeeded, "")
		if got := printed(t, r, a); got != `[step][e u/"&][$(date)]` {
			t.Errorf("%s: %s", runner, got)
		}
	}
}

func TestCheckpointsAreSavedWhileTheRunnerRuns(t *testing.T) {
	r := newRunner(t, Config{Runners: map[string]string{
		"load": `exec >> "$REPRISE_CHECKPOINT_FILE"; printf '%s+1\r\nhal' "$REPRISE_CHECKPOINT"
			until [ -e saved ]; do sleep 0.01; done; printf 'f\n\nunfinished'; exit 1`,
		"huge": `head -c 100000 /dev/zero | tr '\0' x >> "$REPRISE_CHECKPOINT_FILE"; sleep 600`,
	}})
	a := attemptOf(workflow.Task{Mapping: &workflow.Mapping{Runner: "load"}})
	var saved []string
	a.Checkpoint, a.SaveCheckpoint = "41", func(checkpoint string) {
		saved = append(saved, checkpoint)
		writeFile(t, filepath.Join(r.config.WorkDir, "saved"), "")
	}
	if got := r.Run(t.Context(), a); got.Checkpoint != "half" || strings.Join(saved, " ") != "41+1 half" {
		t.Errorf("got %+v after %q", got, saved)
	}
	expect(t, r.Run(t.Context(), attemptOf(workflow.Task{Mapping: &workflow.Mapping{Runner: "huge"}})), OtherError, "checkpoint is longer")
}

func TestSecretsReachTheTaskAndNothingElse(t *testing.T) {
	r := newRunner(t, Config{Runners: map[string]string{
		"leak": `echo "a=$PASSWORD" | tee "$REPRISE_OUTPUT" "$REPRISE_CHECKPOINT_FILE"; printf s3c; exit 1`,
	}})
	a := attemptOf(workflow.Task{Mapping: &workflow.Mapping{Runner: "leak"}, Secrets: []string{"PASSWORD"}})
	got := r.Run(t.Context(), a)
	if got.Tail != "a=***\ns3c" || printed(t, r, a) != got.Tail || got.Outputs["a"] != "***" || got.Checkpoint != "a=***" {
		t.Errorf("got %+v", got)
	}
	a.Task.Dir = "${PASSWORD}"
	expect(t, r.Run(t.Context(), a), OtherError, "/***:")
}

func benchmarkTask(b *testing.B, task workflow.Task, parallelism int) {
	r := newRunner(b, Config{})
	a := attemptOf(task)
	b.ReportAllocs()
	b.SetParallelism(parallelism)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for a := a; pb.Next(); {
			a.Token = lastToken.Add(1)
			if got := r.Run(b.Context(), a); got.Outcome != Succeeded {
				b.Errorf("got %+v", got)
			}
		}
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "attempts/s")
}

func BenchmarkCommand(b *testing.B) { benchmarkTask(b, script("true"), 8) }
