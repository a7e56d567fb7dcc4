package judge

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

// Rule is something that a cluster can violate.
type Rule string

// The rules. Lost and Doubled are the two halves of the first promise, and Rerun, Overlap
// and LostWrite the other three promises.
const (
	Lost        Rule = "lost run"
	Doubled     Rule = "doubled run"
	Rerun       Rule = "success run again"
	Overlap     Rule = "overlapping attempts"
	LostWrite   Rule = "lost write"
	LostFile    Rule = "lost file or output"
	Early       Rule = "began before its upstream"
	Count       Rule = "wrong count"
	Restore     Rule = "restore rule"
	Fencing     Rule = "fencing"
	Progress    Rule = "no progress"
	Missed      Rule = "missed occurrence"
	Interrupted Rule = "interrupted command"
	Differs     Rule = "replica differs"
	Unreadable  Rule = "unreadable run"
)

// Violation is one breach of a rule.
type Violation struct {
	Rule     Rule      `json:"rule"`
	Workflow string    `json:"workflow,omitempty"`
	At       time.Time `json:"at"`
	Detail   string    `json:"detail"`
}

// Fate is what became of an occurrence.
type Fate string

// The fates. FateSkipped is a recorded overlap with an earlier run.
const (
	FateMade    Fate = "made"
	FateMissed  Fate = "missed"
	FateSkipped Fate = "skipped"
	FateLost    Fate = "lost"
	FateDoubled Fate = "doubled"
)

// Occurrence is a time at which a workflow was due.
type Occurrence struct {
	Workflow string
	At       time.Time
	Fate     Fate
}

// Verdict is the judgement of a History.
type Verdict struct {
	Occurrences []Occurrence
	Violations  []Violation
	// Unsettled says that a cluster which is merely behind could still mend a violation.
	Unsettled bool
}

// Judge checks a history against every rule.
func Judge(history History) Verdict {
	executions := groupBy(history.Executions, func(e Execution) string { return e.Workflow })
	var verdict Verdict
	for _, w := range history.Workflows {
		h := hearing{Workflow: w, history: &history, verdict: &verdict, executions: executions[w.Name]}
		if w.Gone {
			h.violate(LostWrite, w.Stored, "the workflow was stored, and the cluster no longer has it")
			continue
		}
		switch w.Kind {
		case Once, Repeating:
			h.checkOccurrences()
		case Continuous:
			h.checkContinuous()
		case OnDemand:
			h.checkWrites()
		case EachFile:
			h.checkArrivals("file", history.Arrivals, func(r Run) string { return r.File })
		case EachDelivery:
			h.checkArrivals("delivery", history.Deliveries, func(r Run) string { return strconv.Itoa(r.Serial) })
		}
		h.checkRuns()
		h.checkDates()
		h.checkKept()
		h.checkReadable()
	}
	for node, at := range history.Differing {
		verdict.Violations = append(verdict.Violations, Violation{Rule: Differs, At: at, Detail: "the state of " + node + " was not that of the other nodes"})
	}
	slices.SortStableFunc(verdict.Violations, func(a, b Violation) int { return a.At.Compare(b.At) })
	return verdict
}

// hearing is the judgement of one workflow.
type hearing struct {
	Workflow
	history    *History
	executions []Execution
	verdict    *Verdict
}

func (h *hearing) violate(rule Rule, at time.Time, format string, args ...any) {
	h.verdict.Violations = append(h.verdict.Violations, Violation{rule, h.Name, at, fmt.Sprintf(format, args...)})
}

// await notes a violation that consists in something not having happened yet.
func (h *hearing) await(rule Rule, at time.Time, format string, args ...any) {
	h.verdict.Unsettled = true
	h.violate(rule, at, format, args...)
}

// judged reports whether a run for that time must have ended by now.
func (h *hearing) judged(scheduledAt time.Time) bool {
	endless := h.Kind == Continuous || h.Kind == Repeating && h.Times == 0
	return !endless || !scheduledAt.After(h.history.Horizon)
}

// checkReadable requires every node to give each ended run as the cluster first did.
func (h *hearing) checkReadable() {
	for node, states := range h.Copies {
		for _, run := range h.Runs {
			if run.State == "succeeded" && states[run.ID] != run.State || run.Ended && states[run.ID] == "" {
				h.violate(Unreadable, run.ScheduledAt, "run %s is %s, and %s does not give it so", run.ID, run.State, node)
			}
		}
	}
}

func (h *hearing) checkWrites() {
	runs := groupBy(h.Runs, func(r Run) int { return r.Serial })
	for _, write := range h.history.Writes {
		if write.Workflow != h.Name {
			continue
		}
		made := runs[write.Serial]
		if len(made) > 1 {
			h.violate(Doubled, write.Sent, "one request made runs %s and %s", made[0].ID, made[1].ID)
		}
		if write.Run != "" && !slices.ContainsFunc(made, func(r Run) bool { return r.ID == write.Run }) {
			h.violate(LostWrite, write.Sent, "the start of run %s was acknowledged, and the cluster no longer has it", write.Run)
		}
	}
}

func (h *hearing) checkContinuous() {
	if !slices.ContainsFunc(h.executions, func(e Execution) bool { return e.Started.After(h.history.Healed) }) {
		h.await(Restore, h.history.Healed, "the continuous workflow did not go on after the last fault")
	}
}

func groupBy[K comparable, T any](items []T, key func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, item := range items {
		groups[key(item)] = append(groups[key(item)], item)
	}
	return groups
}
