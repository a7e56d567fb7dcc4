// Package catchup is the planner: given a schedule's state and the time, it says what
// to run and what to record as not run. It keeps no state and reads no clock.
//
// There is no separate restore path. The same rules serve an ordinary tick, a failover,
// a restart of every node, a stall and a clock step; those differ only in how long ago
// the leader began to watch.
//
// This package is part of the server, and its signatures name internal types. Programs
// use package workflow to define workflows and package client to talk to a cluster.
package catchup

import (
	"cmp"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

const (
	leastGrace          = 2 * time.Second
	mostGrace           = 5 * time.Minute
	defaultMissedWindow = 24 * time.Hour
	// onTimePerPlan keeps one busy schedule from filling an entry.
	onTimePerPlan = 8
	// calendarRecheck is how soon a continuous workflow notices an edit to a calendar that holds it back.
	calendarRecheck = time.Minute
)

// Plan settles the occurrences of w that are due at now. The leader has been working
// without a break since watchedSince, so whatever fell due after that is on time, however
// long it has waited in the backlog.
func Plan(w *model.Workflow, series *Series, now, watchedSince model.Time) *command.Fire {
	p := planner{Series: series, w: w, now: now, fire: &command.Fire{
		Workflow: w.ID, Epoch: w.Schedule.Epoch, From: w.Schedule.Cursor, Cursor: w.Schedule.Cursor,
	}}
	if w.Rules().Continuous {
		p.continuous()
		return p.fire
	}
	p.paused()
	if !w.Schedule.Paused {
		p.unwatched(watchedSince)
		p.onTime()
	}
	p.fire.Due = p.DueAfter(p.fire.Cursor)
	return p.fire
}

type planner struct {
	*Series
	w    *model.Workflow
	now  model.Time
	fire *command.Fire
}

// paused records what fell inside a pause. An at is not lost to one, and runs afterwards.
func (p *planner) paused() {
	through := p.w.Schedule.ResumedAt
	if p.w.Schedule.Paused {
		through = p.now
	}
	if p.w.Rules().At == "" {
		p.skip(p.between(p.fire.Cursor, p.dueBy(p.fire.Cursor, min(through, p.now))), model.SkipPaused)
	}
}

// unwatched applies the restore rules to what fell due while no leader was watching.
func (p *planner) unwatched(watchedSince model.Time) {
	through := p.dueBy(p.fire.Cursor, min(watchedSince-1, p.now))
	if through == p.fire.Cursor {
		return
	}
	parts := slices.Collect(p.stretches(p.fire.Cursor, through))
	var count int64
	var newest model.Time
	for _, part := range parts {
		if !part.excluded {
			count, newest = count+part.count, part.last
		}
	}
	insidePause := p.rules.At != "" && p.due(newest) <= p.w.Schedule.ResumedAt
	late := count == 1 && (insidePause || watchedSince.Sub(p.due(newest)) < p.grace(newest))
	runsFrom := p.oldestToRun(newest)
	promised := int64(0)
	for _, part := range parts {
		switch {
		case part.excluded:
			p.skip(part, model.SkipExcluded)
		case late || p.rules.At != "" && runsFrom <= newest:
			p.runLate(part)
		default:
			p.skip(p.between(part.first-1, min(part.last, runsFrom-1)), model.SkipMissed)
			promised += p.owe(p.between(max(part.first, runsFrom)-1, part.last), promised)
		}
	}
}

func (p *planner) grace(occurrence model.Time) time.Duration {
	if p.rules.Grace != nil {
		return time.Duration(*p.rules.Grace)
	}
	following := p.next(occurrence)
	if following == 0 {
		return mostGrace
	}
	return min(max(following.Sub(occurrence)/10, leastGrace), mostGrace)
}

// oldestToRun applies the missed policy: the missed occurrences from the result on are run.
func (p *planner) oldestToRun(newest model.Time) model.Time {
	policy, window := cmp.Or(p.rules.Missed, workflow.MissedSkip), cmp.Or(time.Duration(p.rules.MissedWindow), defaultMissedWindow)
	oldest := p.now.Add(-window)
	if p.rules.At != "" {
		policy = cmp.Or(p.rules.Missed, workflow.MissedLatest)
		if p.rules.MissedWindow == 0 {
			oldest = newest
		}
	}
	switch policy {
	case workflow.MissedAll:
		return oldest
	case workflow.MissedLatest:
		return max(oldest, newest)
	case workflow.MissedSkip:
	}
	return newest + 1
}

func (p *planner) runLate(only stretch) {
	// The run in its way may have ended, or died, while there was no leader to tell.
	if p.wantsEachInTurn() && len(p.w.Active) > 0 {
		p.owe(only, 0)
		return
	}
	p.add(command.Step{Action: command.ActionRunLate, First: only.first}, only.first)
}

// wantsEachInTurn reports whether an occurrence that only the leader's delay made collide
// with another should wait rather than be recorded as an overlap.
func (p *planner) wantsEachInTurn() bool {
	return p.rules.Missed == workflow.MissedAll && cmp.Or(p.rules.Overlap, workflow.OverlapSkip) == workflow.OverlapSkip
}

func (p *planner) onTime() {
	started := false
	for range onTimePerPlan {
		at := p.next(p.fire.Cursor)
		if at == 0 || at > p.now || p.due(at) > p.now {
			return
		}
		one := stretch{first: at, last: at, count: 1}
		switch excluded, _ := p.exclusionAt(at); {
		case excluded:
			p.skip(one, model.SkipExcluded)
		case started && p.wantsEachInTurn():
			p.owe(one, 0)
		default:
			started = true
			p.add(command.Step{Action: command.ActionRun, First: at}, at)
		}
	}
}

// continuous starts a run now. The state machine keeps the schedule from falling due
// while one is alive, and lengthens Due while runs fail.
func (p *planner) continuous() {
	at := p.nextIncluded(p.now - 1)
	if at != p.now {
		p.fire.Due = at
		if at != 0 && (p.excluded != nil || p.workdays != nil) {
			p.fire.Due = min(at, p.now.Add(calendarRecheck))
		}
		return
	}
	at = max(at, p.fire.Cursor+1)
	p.add(command.Step{Action: command.ActionRun, First: at}, at)
	p.fire.Due = p.now.Add(limits.LeastInterval)
}

func (p *planner) skip(part stretch, reason model.SkipReason) {
	if part.count > 0 {
		p.add(command.Step{Action: command.ActionSkip, First: part.first, Last: part.last, Count: part.count, Reason: reason}, part.last)
	}
}

// owe promises runs for as much of part as times allows, and returns their number.
func (p *planner) owe(part stretch, promised int64) int64 {
	if part.count == 0 {
		return 0
	}
	settled := part.last
	if remaining, limited := p.w.Remaining(); limited && remaining-promised < part.count {
		part.count, part.last = max(remaining-promised, 0), part.first
		for range part.count - 1 {
			part.last = p.next(part.last)
		}
	}
	p.add(command.Step{Action: command.ActionOwe, First: part.first, Last: part.last, Count: part.count}, settled)
	return part.count
}

func (p *planner) add(step command.Step, settled model.Time) {
	if step.Action == command.ActionRun || step.Action == command.ActionRunLate {
		step.Day = p.DayOf(p.w, step.First)
	}
	p.fire.Steps, p.fire.Cursor = append(p.fire.Steps, step), settled
}
