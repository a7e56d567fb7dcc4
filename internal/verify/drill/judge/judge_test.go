package judge

import (
	"fmt"
	"go/build"
	"slices"
	"strings"
	"testing"
	"time"
)

func at(seconds float64) time.Time {
	return time.Date(2027, 3, 1, 9, 0, 0, 0, time.UTC).Add(time.Duration(seconds * float64(time.Second)))
}

// story builds a History.
type story struct {
	History
	token uint64
}

func (s *story) workflow(name string) *Workflow {
	return &s.Workflows[slices.IndexFunc(s.Workflows, func(w Workflow) bool { return w.Name == name })]
}

func (s *story) record(name, id string) *Run {
	runs := s.workflow(name).Runs
	return &runs[slices.IndexFunc(runs, func(r Run) bool { return r.ID == id })]
}

func (s *story) execution(run, task string) *Execution {
	return &s.Executions[slices.IndexFunc(s.Executions, func(e Execution) bool { return e.Run == run && e.Task == task })]
}

// run adds a run that succeeds, with the id "name@second". Each task takes 0.1s.
func (s *story) run(name string, second float64) *Run {
	return s.runAs(fmt.Sprint(name, "@", second), name, second)
}

func (s *story) runAs(id, name string, second float64) *Run {
	w := s.workflow(name)
	run := Run{ID: id, ScheduledAt: at(second), State: "succeeded", Ended: true, Successes: map[string]uint64{}}
	for i, task := range slices.Concat(w.Items, w.Tasks) {
		s.token += 10
		run.Successes[task] = s.token
		began := second + 0.2*float64(max(0, i-max(0, len(w.Items)-1))) // the items begin together
		s.Executions = append(s.Executions, Execution{
			Workflow: name, Run: id, Task: task, Node: "n1", Key: id + task, Attempt: 1, Token: s.token,
			ScheduledAt: at(second), Started: at(began), AliveAt: at(began + 0.1), Finished: true,
		})
	}
	w.Runs, w.RunsMade = append(w.Runs, run), w.RunsMade+1
	return &w.Runs[len(w.Runs)-1]
}

func (s *story) skip(name, reason string, first, last float64) {
	w := s.workflow(name)
	w.Skips = append(w.Skips, Skip{at(first), at(last), int(last-first) + 1, reason})
}

func (s *story) forget(name, id string) {
	w := s.workflow(name)
	w.Runs, w.RunsMade = slices.DeleteFunc(w.Runs, func(r Run) bool { return r.ID == id }), w.RunsMade-1
}

func (s *story) unsee(id string) {
	s.Executions = slices.DeleteFunc(s.Executions, func(e Execution) bool { return e.Run == id })
}

func (s *story) erase(name string, seconds ...float64) {
	for _, second := range seconds {
		s.forget(name, fmt.Sprint(name, "@", second))
		s.unsee(fmt.Sprint(name, "@", second))
	}
}

// again adds a second attempt of a task, and returns it.
func (s *story) again(run, task string, second float64) *Execution {
	e := *s.execution(run, task)
	e.Attempt, e.Token, e.Node, e.Started, e.AliveAt = 2, e.Token+1, "n2", at(second), at(second+0.01)
	s.Executions = append(s.Executions, e)
	return &s.Executions[len(s.Executions)-1]
}

// faultless is ten seconds of a correct cluster that was down from 2.5s to 5.5s.
func faultless() *story {
	s := &story{History: History{Horizon: at(10), Healed: at(5.5), Outages: []Period{{at(2.5), at(5.5)}}}}
	repeating := Spec{Kind: Repeating, First: at(1), Interval: time.Second, Missed: SkipMissed, Tasks: []string{"a"}, Stored: at(0)}
	add := func(name string, change func(*Spec), seconds ...float64) {
		spec := repeating
		spec.Name = name
		change(&spec)
		s.Workflows = append(s.Workflows, Workflow{Spec: spec})
		for _, second := range seconds {
			s.run(name, second)
		}
	}
	add("skip", func(w *Spec) { w.Tasks, w.Exclusive = []string{"a", "b"}, true }, 1, 2, 6, 7, 8, 9, 10)
	s.skip("skip", "missed", 3, 5)
	add("latest", func(w *Spec) { w.Missed = RunLatest }, 1, 2, 6, 7, 8, 9, 10)
	s.skip("latest", "missed", 3, 4)
	s.run("latest", 5).CatchUp = true
	add("all", func(w *Spec) { w.Missed = RunAll }, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10)
	add("counted", func(w *Spec) { w.Times = 4 }, 1, 2, 6, 7)
	s.skip("counted", "missed", 3, 5)
	s.workflow("counted").Finished = true
	add("each", func(w *Spec) { w.Kind, w.Items = OnDemand, []string{"i[0]", "i[1]"} })
	s.run("each", 1)
	add("once", func(w *Spec) { w.Kind, w.First, w.Interval = Once, at(3), 0 }, 3)
	add("loop", func(w *Spec) { w.Kind, w.Exclusive = Continuous, true }, 2, 6)
	add("manual", func(w *Spec) { w.Kind = OnDemand })
	s.run("manual", 1).Serial = 1
	s.Writes = []Write{{"manual", 1, at(1), at(1.1), "manual@1"}, {Workflow: "manual", Serial: 2, Sent: at(3)}}
	return s
}

func TestFaultlessHistoryIsCounted(t *testing.T) {
	verdict, fates := Judge(faultless().History), map[Fate]int{}
	for _, o := range verdict.Occurrences {
		fates[o.Fate]++
	}
	if len(verdict.Violations) > 0 || verdict.Unsettled || len(fates) != 2 || fates[FateMade] != 30 || fates[FateMissed] != 8 {
		t.Errorf("fates %v, violations %v", fates, verdict.Violations)
	}
}

func TestEachBreachIsFound(t *testing.T) {
	for _, test := range []struct {
		name   string
		want   Rule
		breach func(*story)
	}{
		{"an occurrence passes in silence", Lost, func(s *story) { s.erase("skip", 7) }},
		{"the last occurrence passes in silence", Lost, func(s *story) { s.erase("all", 10) }},
		{"a run-once never runs", Lost, func(s *story) { s.erase("once", 3) }},
		{"the cluster claims a run that did nothing", Lost, func(s *story) { s.unsee("all@7") }},
		{"the cluster forgets a run", Lost, func(s *story) { s.forget("all", "all@7") }},
		{"a task is said to succeed and never finished", Lost, func(s *story) { s.execution("all@7", "a").Finished = false }},
		{"one node lacks ended runs", Unreadable, func(s *story) { s.workflow("all").Copies = map[string]map[string]string{"n2": {"all@7": "succeeded"}} }},
		{"two runs for an occurrence", Doubled, func(s *story) { s.runAs("twin", "all", 7) }},
		{"a run-once runs twice", Doubled, func(s *story) { s.runAs("twin", "once", 3) }},
		{"a run is also recorded as missed", Doubled, func(s *story) { s.skip("skip", "missed", 7, 8) }},
		{"an attempt starts twice", Doubled, func(s *story) { s.again("all@7", "a", 8).Token-- }},
		{"one request makes two runs", Doubled, func(s *story) { s.run("manual", 2).Serial = 1 }},
		{"a run too many", Count, func(s *story) { s.run("counted", 8) }},
		{"missed occurrences use up the count", Count, func(s *story) { s.erase("counted", 7); s.skip("counted", "missed", 7, 10) }},
		{"the counter is wrong", Count, func(s *story) { s.workflow("counted").RunsMade = 2 }},
		{"a counted schedule does not finish", Count, func(s *story) { s.workflow("counted").Finished = false }},
		{"an old attempt beats after the next began", Overlap, func(s *story) {
			s.record("all", "all@7").Successes["a"] = s.again("all@7", "a", 7.05).Token
		}},
		{"two runs of a continuous workflow work at once", Overlap, func(s *story) { s.run("loop", 6.05) }},
		{"a recorded success runs again", Rerun, func(s *story) { s.again("all@7", "a", 8) }},
		{"a success that the cluster forgot runs again", Rerun, func(s *story) {
			s.record("skip", "skip@7").Successes["a"] = s.again("skip@7", "a", 7.5).Token
		}},
		{"an item is left out", Lost, func(s *story) { s.execution("each@1", "i[1]").Finished = false }},
		{"what needs a fan-out begins before an item", Lost, func(s *story) { s.execution("each@1", "i[0]").Started = at(2) }},
		{"an item that succeeded runs again", Rerun, func(s *story) { s.again("each@1", "i[0]", 1.15) }},
		{"a token shrinks", Fencing, func(s *story) { e := s.again("all@7", "a", 8); e.Token -= 2 }},
		{"a key changes", Fencing, func(s *story) {
			e := s.again("all@7", "a", 8)
			e.Key, s.record("all", "all@7").Successes["a"] = "other", e.Token
		}},
		{"an acknowledged start is gone", LostWrite, func(s *story) { s.erase("manual", 1) }},
		{"a stored workflow is gone", LostWrite, func(s *story) { s.workflow("once").Gone = true }},
		{"missed occurrences are run", Restore, func(s *story) { s.workflow("all").Missed = SkipMissed }},
		{"missed: all drops some", Restore, func(s *story) { s.workflow("skip").Missed = RunAll }},
		{"missed: latest runs none", Restore, func(s *story) { s.workflow("skip").Missed = RunLatest }},
		{"a run-once is recorded as missed", Restore, func(s *story) { s.erase("once", 3); s.skip("once", "missed", 3, 3) }},
		{"a late occurrence is recorded as missed", Restore, func(s *story) { s.erase("skip", 8); s.skip("skip", "missed", 8, 8) }},
		{"an excuse that does not apply", Restore, func(s *story) { s.erase("all", 8); s.skip("all", "overlap", 8, 8) }},
		{"a schedule drifts", Restore, func(s *story) { s.run("all", 7.5) }},
		{"a schedule is burnt", Restore, func(s *story) { s.skip("skip", "missed", 11, 31_536_000) }},
		{"a continuous workflow stays down", Restore, func(s *story) { s.erase("loop", 6) }},
		{"a run is not recovered", Restore, func(s *story) { s.record("all", "all@7").State = "aborted" }},
		{"an occurrence is missed with no excuse", Missed, func(s *story) { s.Punctual = []Period{{at(5), at(9)}} }},
		{"a command is killed with no excuse", Interrupted, func(s *story) {
			s.Unbroken, s.execution("loop@6", "a").Finished = []Period{{at(6.05), at(9)}}, false
			s.record("loop", "loop@6").State = "unknown"
		}},
		{"a command is started again with no excuse", Interrupted, func(s *story) {
			s.Unbroken, s.record("all", "all@7").Successes["a"] = []Period{{at(6), at(7.05)}}, s.again("all@7", "a", 8).Token
		}},
		{"a run never ends", Progress, func(s *story) { s.record("all", "all@7").Ended = false }},
		{"a working cluster records what it should run", Restore, func(s *story) {
			s.erase("skip", 7, 8, 9, 10)
			s.skip("skip", "missed", 7, 10)
			for second := 7.0; second < 10; second += 0.25 {
				s.Writes = append(s.Writes, Write{"other", 0, at(second), at(second + 0.01), "id"})
			}
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := faultless()
			test.breach(s)
			violations := Judge(s.History).Violations
			if !slices.ContainsFunc(violations, func(v Violation) bool { return v.Rule == test.want }) {
				t.Errorf("want a violation of %q, got %v", test.want, violations)
			}
		})
	}
}

func TestWhatIsNotPromisedRaisesNoAlarm(t *testing.T) {
	for name, event := range map[string]func(*story){
		"an attempt did its work and was cut off": func(s *story) {
			s.record("all", "all@7").Successes["a"] = s.again("all@7", "a", 8).Token
		},
		"a request of a thawed node arrives after its replacement": func(s *story) {
			s.record("all", "all@7").Successes["a"] = s.again("all@7", "a", 8).Token
			stale := s.execution("all@7", "a")
			stale.Started, stale.AliveAt = at(9), time.Time{}
		},
		"what was missed or cut off lies outside the periods that forbid it": func(s *story) {
			s.Punctual, s.Unbroken = []Period{{at(5.5), at(10)}}, []Period{{at(7.5), at(10)}}
			s.record("all", "all@7").Successes["a"] = s.again("all@7", "a", 8).Token
		},
		"a write with no answer was stored":      func(s *story) { s.run("manual", 3).Serial = 2 },
		"a busy machine lost its leader":         func(s *story) { s.erase("skip", 8, 9); s.skip("skip", "missed", 8, 9) },
		"a slow run was in the way":              func(s *story) { s.erase("skip", 8); s.skip("skip", "overlap", 8, 8) },
		"the definition was stored late":         func(s *story) { s.erase("all", 1); s.workflow("all").Stored = at(1.5) },
		"a run after the horizon is still alive": func(s *story) { s.run("all", 11).Ended = false },
	} {
		s := faultless()
		event(s)
		if violations := Judge(s.History).Violations; len(violations) > 0 {
			t.Errorf("%s: %v", name, violations)
		}
	}
}

func TestJudgeImportsNothingOfTheProduct(t *testing.T) {
	self, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range self.Imports {
		if strings.Contains(path, ".") {
			t.Errorf("it imports %s", path)
		}
	}
}
