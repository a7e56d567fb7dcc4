package drill

import (
	"fmt"
	"sort"
	"time"

	"github.com/reprise/reprise/internal/verify/drill/judge"
)

// Report is the outcome of a drill.
type Report struct {
	Passed bool      `json:"passed"`
	Live   bool      `json:"live"`
	Seed   uint64    `json:"seed"`
	Began  time.Time `json:"began"`
	Ended  time.Time `json:"ended"`
	Faults []Fault   `json:"faults"`
	Runs   Tally     `json:"runs"`
	// Attempts counts the starts of tasks that the witness saw, Writes the acknowledged requests, and Files
	// and Deliveries what arrived for a trigger.
	Attempts   int               `json:"attempts"`
	Writes     int               `json:"writes"`
	Files      int               `json:"files"`
	Deliveries int               `json:"deliveries"`
	Violations []judge.Violation `json:"violations"`
	// Folder holds the nodes' logs and data. It is kept only after a violation.
	Folder string `json:"folder,omitempty"`

	occurrences []judge.Occurrence
}

// Fault is one injected fault and the recovery from it.
type Fault struct {
	Number   int       `json:"number"`
	Scenario string    `json:"scenario"`
	Nodes    []string  `json:"nodes"`
	Began    time.Time `json:"began"`
	Repaired time.Time `json:"repaired,omitzero"`
	// Outage says that no quorum was left, so the latencies count from the repair.
	Outage     bool     `json:"outage"`
	Successor  string   `json:"successor,omitempty"`
	NewLeader  *Latency `json:"new_leader_ms"`
	NextFiring *Latency `json:"next_firing_ms"`
	Takeover   *Latency `json:"takeover_ms"`
	// Runs counts what fell due between this fault and the next.
	Runs Tally `json:"runs"`

	// failure is what went wrong in the steps that a scenario need not check.
	failure error
}

// Latency is in milliseconds. A nil one is of something that did not need to happen.
type Latency int64

func latency(from, to time.Time) *Latency { return new(Latency(max(to.Sub(from).Milliseconds(), 0))) }

func (l *Latency) String() string {
	if l == nil {
		return "-"
	}
	return fmt.Sprintf("%.2fs", float64(*l)/1000)
}

// Tally counts occurrences by their fate. Expected is the sum of the others.
type Tally struct {
	Expected int `json:"expected"`
	Made     int `json:"made"`
	Missed   int `json:"missed"`
	Skipped  int `json:"skipped"`
	Lost     int `json:"lost"`
	Doubled  int `json:"doubled"`
}

func (t *Tally) add(fate judge.Fate) {
	t.Expected++
	switch fate {
	case judge.FateMade:
		t.Made++
	case judge.FateMissed:
		t.Missed++
	case judge.FateSkipped:
		t.Skipped++
	case judge.FateLost:
		t.Lost++
	case judge.FateDoubled:
		t.Doubled++
	}
}

// add takes in the faults of one cluster and the verdict on them. No cluster follows one that failed.
func (r *Report) add(faults []Fault, history judge.History, verdict judge.Verdict) {
	r.Ended, r.Attempts, r.occurrences = time.Now(), r.Attempts+len(history.Executions), append(r.occurrences, verdict.Occurrences...)
	r.Passed, r.Violations = len(verdict.Violations) == 0, append([]judge.Violation{}, verdict.Violations...)
	r.Files += len(history.Arrivals)
	r.Deliveries += len(history.Deliveries)
	for _, write := range history.Writes {
		if write.Run != "" {
			r.Writes++
		}
	}
	for _, o := range verdict.Occurrences {
		r.Runs.add(o.Fate)
		if next := sort.Search(len(faults), func(i int) bool { return faults[i].Began.After(o.At) }); next > 0 {
			faults[next-1].Runs.add(o.Fate)
		}
	}
	r.Faults = append(r.Faults, faults...)
}

// Summary is the figures behind the verdict, as a sentence.
func (r *Report) Summary() string {
	return fmt.Sprintf("%d runs were due: %d made, %d recorded as missed, %d as overlapping, %d lost, %d doubled. "+
		"The witness saw %d attempts, and %d files, %d webhooks and %d acknowledged writes were checked.",
		r.Runs.Expected, r.Runs.Made, r.Runs.Missed, r.Runs.Skipped, r.Runs.Lost, r.Runs.Doubled, r.Attempts, r.Files, r.Deliveries, r.Writes)
}
