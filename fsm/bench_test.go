package fsm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/verify/sim"
)

// shapes gives the keys of task i of a graph whose first task is t0.
var shapes = []struct {
	name string
	task func(i int) string
	// join, if set, is the keys of a last task that needs all the others.
	join string
}{
	{"chain", func(i int) string { return fmt.Sprintf("needs: t%d, command: ok", i-1) }, ""},
	{"conditions", func(i int) string {
		return fmt.Sprintf("needs: t%[1]d, when: tasks.t%[1]d.succeeded, command: ok", i-1)
	}, ""},
	{"outputs", func(i int) string { return fmt.Sprintf("needs: t%d, command: n=1", i-1) }, ""},
	{"fan", func(int) string { return "needs: t0, command: ok" }, "command: ok"},
	{"fan-any", func(int) string { return "needs: t0, when: vars.v == 0, command: ok" }, "join: any, when: tasks.LAST.succeeded, command: ok"},
	{"sets", func(int) string { return "needs: t0, set: {v: vars.v + 1}" }, "command: ok"},
	{"children", func(i int) string { return fmt.Sprintf("needs: t%d, workflow: child", i-1) }, ""},
}

func graphOf(tasks int, task func(int) string, join string) string {
	lines, names := []string{"- {name: t0, set: {v: 0}}"}, []string{}
	for i := 1; i < tasks-1; i++ {
		names = append(names, fmt.Sprint("t", i))
		lines = append(lines, fmt.Sprintf("- {name: t%d, %s}", i, task(i)))
	}
	if join != "" {
		lines = append(lines, fmt.Sprintf("- {name: end, needs: [%s], %s}", strings.Join(names, ", "), strings.ReplaceAll(join, "LAST", names[len(names)-1])))
	}
	return "{name: child, tasks: [{name: a, raise: e}]}\n---\nname: w\nvariables: {v: 0}\ntasks:\n" + strings.Join(lines, "\n")
}

func TestAThousandTasksRunInEveryShape(t *testing.T) {
	for _, shape := range shapes {
		s := sim.Unchecked(t)
		s.Is(s.Get(s.Run(graphOf(1_000, shape.task, shape.join))).State, "succeeded")
	}
}

// BenchmarkRun shows a run's cost for each task, on three replicas, which must not grow with the graph.
func BenchmarkRun(b *testing.B) {
	for _, shape := range shapes {
		for _, tasks := range []int{1_000, 10_000} {
			b.Run(fmt.Sprint(shape.name, "/", tasks), func(b *testing.B) {
				s := sim.Unchecked(b)
				s.Apply(graphOf(tasks, shape.task, shape.join))
				for b.Loop() {
					s.Is(s.Get(s.Start("w")).State, "succeeded")
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*tasks), "µs/task")
			})
		}
	}
}
