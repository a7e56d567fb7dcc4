package fsm_test

import (
	"bytes"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/verify/sim"
	"github.com/reprise/reprise/workflow"
)

// unchecked returns an apply of a file that no leader has looked at.
func unchecked(t *testing.T, file string, replaces uint32) *command.Apply {
	t.Helper()
	bundle, err := workflow.Parse("unchecked.yaml", []byte(file))
	must(t, err)
	apply := &command.Apply{Calendars: bundle.Calendars, Pools: bundle.Pools}
	for _, definition := range bundle.Workflows {
		apply.Workflows = append(apply.Workflows, command.Put{Definition: definition, Replaces: replaces})
	}
	return apply
}

func TestTheStateRefusesCyclesAndNamesThatDoNotExist(t *testing.T) {
	const work = "tasks: [{name: t, command: ok}]"
	for file, want := range map[string]command.Code{
		"{name: a, trigger: c, " + work + "}":                                                    command.Stale,
		"{name: a, tasks: [{name: t, workflow: caller}]}":                                        command.Stale,
		"{name: a, trigger: gone, " + work + "}":                                                 command.Stale,
		"{name: a, tasks: [{name: t, workflow: gone}]}":                                          command.Stale,
		"{name: a, tasks: [{name: t, command: ok, pool: gone}]}":                                 command.Stale,
		"{name: a, schedule: {every: 1h, except: [2027-03-05, gone]}, " + work + "}":             command.Stale,
		"{name: a, schedule: {every: 1h, except: [2027-03-05, holidays]}, " + work + "}":         command.OK,
		"[{name: a, trigger: b, " + work + "}, {name: b, " + work + "}]":                         command.OK,
		"[{kind: pool, name: p, limit: 1}, {name: a, tasks: [{name: t, command: ok, pool: p}]}]": command.OK,
	} {
		s := sim.New(t)
		s.Apply(`[{kind: calendar, name: holidays, dates: [2027-03-04]}, {name: a, ` + work + `}, {name: b, trigger: a, ` + work + `},
			{name: c, trigger: b, ` + work + `}, {name: caller, tasks: [{name: t, workflow: a}]}]`)
		if outcome, _ := s.Try(command.Command{Apply: unchecked(t, file, 1)}); outcome.Code != want {
			t.Errorf("%s has outcome %d, want %d", file, outcome.Code, want)
		}
	}
}

func TestAnApplyThatLosesARaceGetsTheRealReason(t *testing.T) {
	s := sim.New(t)
	s.Apply("[{name: a, tasks: [{name: t, command: ok}]}, {name: b, tasks: [{name: t, command: ok}]}]")
	s.Meanwhile("0s", command.Command{Apply: unchecked(t, "{name: a, trigger: b, tasks: [{name: t, command: ok}]}", 1)})
	_, err := s.TryApply("{name: b, trigger: a, tasks: [{name: t, command: ok}]}", false)
	s.Says(err, "the triggers form a cycle")
}

func TestAStagedApplyIsAllOrNothing(t *testing.T) {
	documents := func(name string) *command.Apply {
		return unchecked(t, "{name: "+name+", tasks: [{name: t, command: ok}]}", 0)
	}
	part := func(hash uint64, number int, name string) command.Command {
		return command.Command{Stage: &command.Stage{Place: command.Place{Hash: hash, Part: number}, Documents: *documents(name)}}
	}
	last := command.Command{Apply: documents("c")}
	last.Apply.Place = &command.Place{Hash: 1, Part: 2}
	a, b, newLeader := part(1, 0, "a"), part(1, 1, "b"), command.Command{BeginTerm: &command.BeginTerm{Leader: "n2"}}
	for name, c := range map[string]struct {
		commands []command.Command
		stored   int
	}{
		"whole":                    {[]command.Command{a, b, last}, 3},
		"a part repeated":          {[]command.Command{a, b, b, last}, 3},
		"after one that was left":  {[]command.Command{part(2, 0, "x"), a, b, last}, 3},
		"no last part":             {[]command.Command{a, b}, 0},
		"a part missing":           {[]command.Command{a, last}, 0},
		"a part of another":        {[]command.Command{a, part(2, 1, "x"), last}, 0},
		"a new leader":             {[]command.Command{a, b, newLeader, last}, 0},
		"a part that is overtaken": {[]command.Command{a, b, {Apply: documents("a")}, last}, 1},
	} {
		m := fsm.New()
		for _, next := range c.commands {
			applyAs(t, m, command.Format, next)
			must(t, m.Restore(bytes.NewReader(snapshotOf(t, m))))
		}
		m.Read(func(v fsm.View) {
			if stored := v.Counts().Workflows; stored != c.stored {
				t.Errorf("%s: %d workflows are stored, want %d", name, stored, c.stored)
			}
		})
	}
}
