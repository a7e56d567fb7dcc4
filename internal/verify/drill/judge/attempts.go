package judge

import (
	"cmp"
	"slices"
)

// checkRuns holds the cluster's record of each run against what its tasks reported.
func (h *hearing) checkRuns() {
	unclaimed := groupBy(h.executions, func(e Execution) string { return e.Run })
	for _, run := range h.Runs {
		tasks := groupBy(unclaimed[run.ID], func(e Execution) string { return e.Task })
		delete(unclaimed, run.ID)
		if h.judged(run.ScheduledAt) {
			h.checkOutcome(run, tasks)
		}
		all := slices.Concat(h.Items, h.Tasks)
		for i, task := range all {
			attempts := tasks[task]
			slices.SortFunc(attempts, func(a, b Execution) int { return cmp.Compare(a.Token, b.Token) })
			h.checkAttempts(attempts)
			h.checkUnbroken(attempts)
			if next := max(i+1, len(h.Items)); next < len(all) {
				h.checkOrder(attempts, tasks[all[next]])
			}
			if token, succeeded := run.Successes[task]; succeeded {
				h.checkSuccess(run, task, token, attempts)
			}
		}
	}
	for id, executions := range unclaimed {
		if first := executions[0]; h.judged(first.ScheduledAt) {
			h.await(Lost, first.ScheduledAt, "run %s executed on %s, and the cluster does not have it", id, first.Node)
		}
	}
	if h.Exclusive || h.Pooled {
		h.checkExclusive()
	}
}

func (h *hearing) checkOutcome(run Run, tasks map[string][]Execution) {
	switch {
	case !run.Ended:
		h.await(Progress, run.ScheduledAt, "run %s is still %s", run.ID, run.State)
	case run.State == "unknown" && h.Kind == Continuous: // it has recovery off, and is replaced
	case run.State != "succeeded":
		h.violate(Restore, run.ScheduledAt, "run %s ended %s and was not recovered", run.ID, run.State)
	default:
		for _, task := range slices.Concat(h.Items, h.Tasks) {
			if !slices.ContainsFunc(tasks[task], func(e Execution) bool { return e.Finished }) {
				h.violate(Lost, run.ScheduledAt, "run %s succeeded, and its task %s never finished", run.ID, task)
			}
		}
	}
}

// checkAttempts takes the executions of one task in the order of their tokens.
func (h *hearing) checkAttempts(attempts []Execution) {
	for i, newer := range attempts {
		for _, older := range attempts[:i] {
			switch {
			case older.Token == newer.Token:
				h.violate(Doubled, newer.Started, "task %s of run %s was started twice with token %d", newer.Task, newer.Run, newer.Token)
			case older.Attempt > newer.Attempt:
				h.violate(Fencing, newer.Started, "task %s of run %s: attempt %d has a lower token than attempt %d",
					newer.Task, newer.Run, older.Attempt, newer.Attempt)
			case older.Key != newer.Key:
				h.violate(Fencing, newer.Started, "task %s of run %s changed its idempotency key", newer.Task, newer.Run)
			case older.AliveAt.After(newer.Started):
				h.violate(Overlap, newer.Started, "task %s of run %s: token %d was alive on %s %s after token %d began on %s",
					newer.Task, newer.Run, older.Token, older.Node, older.AliveAt.Sub(newer.Started), newer.Token, newer.Node)
			}
		}
	}
}

// checkUnbroken needs no word from the cluster about leases: a node that loses one kills
// its commands, and a leader that ends one starts them again.
func (h *hearing) checkUnbroken(attempts []Execution) {
	for i, e := range attempts {
		switch {
		case e.AliveAt.IsZero() || !touches(h.history.Unbroken, e.Started, e.AliveAt):
		case i+1 < len(attempts):
			h.violate(Interrupted, e.AliveAt, "task %s of run %s was at work on %s, which should have kept its lease, and was started again", e.Task, e.Run, e.Node)
		case !e.Finished:
			h.await(Interrupted, e.AliveAt, "task %s of run %s was at work on %s, which should have kept its lease, and never finished", e.Task, e.Run, e.Node)
		}
	}
}

// checkOrder needs no word from the cluster: the start of a task proves that the success
// of the one before it was committed.
func (h *hearing) checkOrder(attempts, following []Execution) {
	if len(following) == 0 {
		return
	}
	next := slices.MinFunc(following, func(a, b Execution) int { return a.Started.Compare(b.Started) })
	if !slices.ContainsFunc(attempts, func(e Execution) bool { return e.Finished && !e.Started.After(next.Started) }) {
		h.violate(Lost, next.Started, "task %s of run %s began, and the task that it needs had not finished", next.Task, next.Run)
	} else if last := attempts[len(attempts)-1]; last.Started.After(next.Started) {
		h.violate(Rerun, last.Started, "task %s of run %s began again after %s, which needs it", last.Task, last.Run, next.Task)
	}
}

func (h *hearing) checkSuccess(run Run, task string, token uint64, attempts []Execution) {
	for _, e := range attempts {
		if e.Token > token {
			h.violate(Rerun, e.Started, "task %s of run %s succeeded with token %d and began again with token %d", task, run.ID, token, e.Token)
		}
	}
}

// checkExclusive looks for two runs that were at work at the same moment.
func (h *hearing) checkExclusive() {
	var longest Execution
	for _, e := range slices.SortedFunc(slices.Values(h.executions), func(a, b Execution) int { return a.Started.Compare(b.Started) }) {
		if e.AliveAt.IsZero() {
			continue // a lone request can be delayed without bound, so it proves nothing
		}
		if longest.Run != e.Run && longest.AliveAt.After(e.Started) {
			h.violate(Overlap, e.Started, "run %s began work while run %s was at work on %s", e.Run, longest.Run, longest.Node)
		}
		if e.AliveAt.After(longest.AliveAt) {
			longest = e
		}
	}
}
