package history

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// BenchmarkWrite writes five seconds of 5,000 one-task workflows that run each second.
func BenchmarkWrite(b *testing.B) {
	const workflows, seconds = 5_000, 5
	s, err := openStore(filepath.Join(b.TempDir(), FileName), false)
	if err != nil {
		b.Fatal(err)
	}
	defer s.db.Close()
	revision := &model.Revision{Number: 1, Definition: &workflow.Workflow{Tasks: []workflow.Task{{Name: "a"}}}}
	next := batch{runs: make([]*model.Run, workflows*seconds)}
	for i := range next.runs {
		next.runs[i] = &model.Run{
			ID: model.RunID(1 + i), Workflow: model.WorkflowID(1 + i%workflows), Path: fmt.Sprint("default/w", i%workflows),
			Revision: revision, State: model.RunSucceeded, Tasks: []model.Task{{Attempts: []model.Attempt{{Node: "n1"}}}},
		}
	}
	for b.Loop() {
		next.number++
		if err := s.append("bench", []batch{next}, next.number); err != nil {
			b.Fatal(err)
		}
		for _, r := range next.runs {
			r.ID += workflows * seconds
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(next.runs)), "ns/run")
}
