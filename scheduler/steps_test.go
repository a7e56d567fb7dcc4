package scheduler_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
	"github.com/reprise/reprise/scheduler"
)

// A leader is a scheduler on a replica of its own, with no nodes to run commands.
type leader struct {
	*scheduler.Scheduler
	t       *testing.T
	machine *fsm.Machine
	began   time.Time
	logged  bytes.Buffer

	mu      sync.Mutex
	index   uint64
	largest int
	refusal error
}

func (*leader) InContact(string) bool { return true }
func (*leader) Unseen(string) uint64  { return 0 }
func (l *leader) now() time.Time      { return sim.Epoch.Add(time.Since(l.began)) }

func newLeader(t *testing.T, file string) *leader {
	s := sim.Unchecked(t)
	s.Apply(file)
	l := &leader{t: t, machine: fsm.New(), began: time.Now()}
	for _, entry := range s.Log() {
		l.index++
		_, err := l.machine.Apply(l.index, entry)
		s.Must(err)
	}
	l.Scheduler = scheduler.New(l.machine, l, slog.New(slog.NewTextHandler(&l.logged, nil)))
	return l
}

func (l *leader) Propose(_ context.Context, commands ...command.Command) (_ []command.Outcome, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.refusal != nil {
		return nil, l.refusal
	}
	encoded := make([]command.Encoded, len(commands))
	for i := range commands {
		encoded[i], err = commands[i].Encode()
		if err != nil {
			return nil, err
		}
	}
	entry, err := command.Join(command.Format, model.TimeOf(l.now()), encoded)
	if err != nil {
		return nil, err
	}
	l.index, l.largest = l.index+1, max(l.largest, len(entry))
	return l.machine.Apply(l.index, entry)
}

func (l *leader) refuse(refusal error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refusal = refusal
}

// run returns the function that stops it.
func (l *leader) run() (stop func()) {
	ctx, cancel := context.WithCancel(l.t.Context())
	var running sync.WaitGroup
	running.Go(func() { l.Run(ctx, l, l.now, nil) })
	return func() { cancel(); running.Wait() }
}

func (l *leader) start(name string) model.RunID {
	outcomes, err := l.Propose(l.t.Context(), command.Command{Start: &command.Start{Workflow: "default/" + name, Revision: 1}})
	if err != nil || outcomes[0].Run == 0 {
		l.t.Fatal(outcomes, err)
	}
	return outcomes[0].Run
}

func (l *leader) await(holds func(fsm.View) bool) {
	l.t.Helper()
	timeout := time.After(time.Minute)
	for {
		changed, done := l.machine.Changed(), false
		l.machine.Read(func(view fsm.View) { done = holds(view) })
		if done {
			return
		}
		select {
		case <-changed:
		case <-timeout:
			l.t.Fatal("the condition never held")
		}
	}
}

func (l *leader) awaitEnd(id model.RunID) (ended model.Run) {
	l.t.Helper()
	l.await(func(view fsm.View) bool { ended = view.Run(id).Clone(); return ended.State.Ended() })
	return ended
}

func repeated(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestCostlyStepsDelayNeitherFiringNorOtherWorkflows(t *testing.T) {
	for name, when := range map[string]string{"quick": "len(uniq(1..200)) < 0", "slow": "len(uniq(1..4000)) < 0"} {
		t.Run(name, func(t *testing.T) {
			const costly = 4000
			l := newLeader(t, `
- {name: hog, tasks: [`+repeated(costly, "{name: t%d, when: '"+when+"', raise: e},")+`]}
- {name: other, variables: {n: 0}, tasks: [{name: a, set: {n: vars.n + 1}}, {name: b, set: {n: vars.n + sum(1..30000)}}]}
- {name: tick, schedule: {every: 100ms, times: 1}, tasks: [{name: a, raise: e}]}`)
			hog, other := l.start("hog"), l.start("other")
			l.began = time.Now().Add(-100 * time.Millisecond)
			defer l.run()()
			if got := l.awaitEnd(other).Assigned["n"]; got != "450015001" {
				t.Errorf("n is %s", got)
			}
			l.await(func(view fsm.View) bool {
				if left := view.Run(hog).Busy; left < costly/10 {
					t.Fatalf("%d costly steps came first", costly-left)
				}
				return view.Totals().RunsEnded[model.RunSucceeded] == 2
			})
		})
	}
}

func TestATooCostlyStepFailsItsRun(t *testing.T) {
	l := newLeader(t, `
- {name: one, tasks: [{name: a, when: "len(uniq(1..200000)) > 0", raise: e}]}
- {name: many, tasks: [{name: d, decision: {branches: [`+strings.Repeat(`{when: "0 in 1..900000", then: a},`, 100)+`]}}, {name: a, needs: d, raise: e}]}`)
	defer l.run()()
	for _, name := range []string{"one", "many"} {
		if r := l.awaitEnd(l.start(name)); r.State == model.RunSucceeded || !strings.Contains(r.Cause, "more work") {
			t.Errorf("%s is %s: %s", name, r.State, r.Cause)
		}
	}
}

func TestEntriesAreBoundedInBytes(t *testing.T) {
	value := strings.Repeat("x", 14_000)
	l := newLeader(t, `
- {name: child, params: {`+repeated(20, "p%d: "+value+",")+`}, tasks: [{name: a, raise: e}]}
- {name: parent, tasks: [`+repeated(40, "{name: t%d, workflow: child},")+`]}
- {name: wide, params: {`+repeated(400, "p%d: '',")+`}, tasks: [{name: a, raise: e}]}
- {name: never, params: {v: `+value+`}, tasks: [{name: a, workflow: {name: wide, params: {`+repeated(400, "p%d: '${v}',")+`}}}]}
- {name: quoting, tasks: [{name: a, when: 'int(repeat("é", 200000)) > 0', raise: e}]}`)
	defer l.run()()
	if r := l.awaitEnd(l.start("parent")); r.State != model.RunSucceeded {
		t.Errorf("parent is %s: %s", r.State, r.Cause)
	}
	if r := l.awaitEnd(l.start("never")); !strings.Contains(r.Cause, "bytes in all; the limit is") {
		t.Errorf("never is %s: %s", r.State, r.Cause)
	}
	if r := l.awaitEnd(l.start("quoting")); !strings.Contains(r.Cause, "invalid operation") || len(r.Cause) > 2*limits.TailBytes {
		t.Errorf("quoting has a cause of %d bytes: %.100s", len(r.Cause), r.Cause)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.largest > limits.BatchBytes {
		t.Errorf("an entry has %d bytes", l.largest)
	}
}

func TestASchedulerThatMakesNoProgressSaysSo(t *testing.T) {
	for job, schedule := range map[string]string{"schedules": "schedule: {every: 1s},", "steps": ""} {
		synctest.Test(t, func(t *testing.T) {
			l := newLeader(t, "{name: w, "+schedule+" tasks: [{name: a, raise: e}]}")
			l.start("w")
			l.refuse(errors.New("too large"))
			stop := l.run()
			time.Sleep(10 * time.Second)
			if err := l.Stalled(); err == nil || !strings.Contains(err.Error(), job) || !strings.Contains(err.Error(), "too large") {
				t.Errorf("got %v", err)
			}
			l.refuse(nil)
			time.Sleep(10 * time.Second)
			if err := l.Stalled(); err != nil {
				t.Error(err)
			}
			stop()
			if log := l.logged.String(); strings.Count(log, "is stalled") != 1 || strings.Count(log, "progress again") != 1 {
				t.Errorf("the log is %s", log)
			}
		})
	}
}
