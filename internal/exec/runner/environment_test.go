package runner

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/state/scope"
	"github.com/reprise/reprise/workflow"
)

// runWithOutputs returns a run whose tasks t0, t1 and so on each gave v.
func runWithOutputs(tasks int, v string) *model.Run {
	r := &model.Run{Revision: &model.Revision{Definition: &workflow.Workflow{}}}
	for i := range tasks {
		r.Definition().Tasks = append(r.Definition().Tasks, workflow.Task{Name: fmt.Sprint("t", i)})
		r.Tasks, r.Producers = append(r.Tasks, model.Task{Outputs: map[string]string{"v": v}}), append(r.Producers, i)
	}
	return r
}

func TestTheEnvironmentTakesWhatFitsAndTheFolderHasAll(t *testing.T) {
	r := newRunner(t, Config{})
	a := attemptOf(script(`echo ${#t0_v} ${#t1_v} ${#t19_v} $(ls "$REPRISE_INPUTS" | wc -l) $(wc -c < "$REPRISE_INPUTS/t1.json")`))
	a.Task.Needs, a.Values = []string{"t0"}, scope.ValuesOf(runWithOutputs(20, strings.Repeat("x", 60_000)))
	expect(t, r.Run(t.Context(), a), Succeeded, "")
	want := "reprise: the environment has no room for 3 of the outputs, such as t3_v; all are in $REPRISE_INPUTS\n60000 0 60000 20 60009\n"
	if got := printed(t, r, a); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestARunsInputsAreWrittenOnceFollowItAndAreRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all inputFolders
		s, r := &scratch{dir: t.TempDir()}, runWithOutputs(3, "old")
		update := func(token uint64, values *scope.Values) *inputFolder {
			folder, release := all.use("r1")
			defer release()
			if _, err := folder.update(s, nil, token, values.Outputs()); err != nil {
				t.Fatal(err)
			}
			return folder
		}
		older := scope.ValuesOf(r)
		folder := update(1, older)
		before, _ := os.Stat(folder.fileOf("t0"))
		r.Tasks[1].Outputs, r.Producers = map[string]string{"v": "new"}, r.Producers[:2]
		update(3, scope.ValuesOf(r))
		update(2, older)
		if after, _ := os.Stat(folder.fileOf("t0")); !os.SameFile(before, after) {
			t.Error("unchanged outputs were written again")
		}
		if got, _ := os.ReadFile(folder.fileOf("t1")); string(got) != `{"v":"new"}`+"\n" {
			t.Errorf("t1 has %q", got)
		}
		if _, err := os.Stat(folder.fileOf("t2")); err == nil {
			t.Error("outputs that were taken back are still there")
		}
		time.Sleep(2 * inputsLinger)
		if left, _ := os.ReadDir(s.dir); len(left) > 0 {
			t.Errorf("%v is left", left)
		}
	})
}

func TestTemplatesCannotMultiplyAValueWithoutBound(t *testing.T) {
	r := newRunner(t, Config{Runners: map[string]string{"r": "true"}})
	for _, args := range [][]string{{strings.Repeat("${t0_v}", 500_000)}, strings.Fields(strings.Repeat("${t0_v} ", 500_000))} {
		a := attemptOf(workflow.Task{Mapping: &workflow.Mapping{Runner: "r", Args: args}})
		a.Values = scope.ValuesOf(runWithOutputs(1, strings.Repeat("x", 60_000)))
		expect(t, r.Run(t.Context(), a), WorkflowError, "more than the limit")
	}
}

func BenchmarkACommandAfterFiftyThousandOutputs(b *testing.B) {
	w, r := newRunner(b, Config{}), runWithOutputs(500, "")
	for i := range r.Tasks {
		for key := range 99 {
			r.Tasks[i].Outputs[fmt.Sprint("k", key)] = "1"
		}
	}
	b.ReportAllocs()
	for b.Loop() {
		a := attemptOf(workflow.Task{Command: &workflow.Command{Args: []string{"true"}}})
		a.Values = scope.ValuesOf(r)
		if result := w.Run(b.Context(), a); result.Outcome != Succeeded {
			b.Fatal(result.Message)
		}
	}
}
