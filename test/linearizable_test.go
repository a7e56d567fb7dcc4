package test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/drill"
	"github.com/reprise/reprise/internal/verify/localcluster"
	"github.com/reprise/reprise/workflow"
)

// access is a write of a register, or a read that returned value. Zero is "never written".
type access struct {
	write bool
	value int
}

var registerModel = porcupine.Model{
	Init: func() any { return 0 },
	Step: func(state, input, _ any) (bool, any) {
		a := input.(access)
		return a.write || a.value == state.(int), a.value
	},
}

// accessLog is the history of one register, which is the limit of a pool.
type accessLog struct {
	began time.Time
	last  atomic.Int64

	mu         sync.Mutex
	operations []porcupine.Operation
}

// unanswered is the end of a write that may take effect at any later time, or never.
const unanswered = math.MaxInt64

func (l *accessLog) perform(ctx context.Context, api *client.Client, write bool) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	a, call := access{write: write}, time.Since(l.began)
	var err error
	if write {
		a.value = int(l.last.Add(1))
		_, err = api.PutPool(ctx, workflow.Pool{Name: "register", Limit: a.value})
	} else {
		var pool *client.Pool
		pool, err = api.Pool(ctx, "register")
		if err == nil {
			a.value = pool.Limit
		} else if client.StatusOf(err) != http.StatusNotFound {
			return
		}
	}
	operation := porcupine.Operation{Input: a, Call: int64(call), Return: int64(time.Since(l.began))}
	if write && err != nil {
		operation.Return = unanswered
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.operations = append(l.operations, operation)
}

// linearizable leaves out the unanswered writes that nobody read. They could all be put
// last, so they cannot change the result, and each would double the search.
func linearizable(history []porcupine.Operation) porcupine.CheckResult {
	read := map[int]bool{}
	for _, operation := range history {
		if a := operation.Input.(access); !a.write {
			read[a.value] = true
		}
	}
	return porcupine.CheckOperationsTimeout(registerModel, slices.DeleteFunc(slices.Clone(history), func(o porcupine.Operation) bool {
		return o.Return == unanswered && !read[o.Input.(access).value]
	}), patience)
}

func TestRegisterModelRejectsStaleReads(t *testing.T) {
	write := func(value int, call, end int64) porcupine.Operation {
		return porcupine.Operation{Input: access{true, value}, Call: call, Return: end}
	}
	read := func(value int, call, end int64) porcupine.Operation {
		return porcupine.Operation{Input: access{false, value}, Call: call, Return: end}
	}
	for _, test := range []struct {
		name    string
		history []porcupine.Operation
		want    porcupine.CheckResult
	}{
		{"a read during a write", []porcupine.Operation{write(1, 0, 1), write(2, 2, 5), read(1, 3, 4)}, porcupine.Ok},
		{"a late unanswered write", []porcupine.Operation{write(1, 0, unanswered), write(2, 2, 3), read(1, 4, 5)}, porcupine.Ok},
		{"a stale read", []porcupine.Operation{write(1, 0, 1), write(2, 2, 3), read(1, 4, 5)}, porcupine.Illegal},
		{"a lost write", []porcupine.Operation{write(1, 0, 1), read(0, 2, 3)}, porcupine.Illegal},
		{"reads that go back", []porcupine.Operation{write(1, 0, unanswered), read(1, 1, 2), read(0, 3, 4)}, porcupine.Illegal},
	} {
		if got := linearizable(test.history); got != test.want {
			t.Errorf("%s is %s, want %s", test.name, got, test.want)
		}
	}
}

// load gives each node a reader of its own, which keeps asking it while it is cut off or
// deposed, and a client that both reads and writes.
func (l *accessLog) load(ctx context.Context, nodes []*localcluster.Node, clients *sync.WaitGroup) {
	for i, node := range nodes {
		for _, writeShare := range []float64{0, 0.5} {
			clients.Go(func() {
				for random := rand.New(rand.NewPCG(1, uint64(i))); breathe(ctx) == nil; {
					l.perform(ctx, node.Client(), random.Float64() < writeShare)
				}
			})
		}
	}
}

func TestAPIIsLinearizableUnderFaults(t *testing.T) {
	t.Parallel()
	log := &accessLog{began: time.Now()}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var clients sync.WaitGroup
	var once sync.Once
	var scenarios []drill.Scenario
	for _, scenario := range drill.Scenarios() {
		if slices.Contains([]string{"leader-freeze", "handover", "leader-cut", "all-kill"}, scenario.Name) {
			scenarios = append(scenarios, drill.Scenario{Name: scenario.Name, Inject: func(faultCtx context.Context, r *drill.Rig) error {
				once.Do(func() { log.load(ctx, r.Cluster.Nodes, &clients) })
				return scenario.Inject(faultCtx, r)
			}})
		}
	}
	// The clients stop with the last fault, before the cluster gives up its ports.
	report, err := drill.Run(t.Context(), drill.Options{Binary: binary, Scenarios: scenarios, Progress: func(fault drill.Fault) {
		if fault.Number == len(scenarios) {
			stop()
		}
	}})
	stop()
	clients.Wait()
	if err != nil || !report.Passed {
		t.Fatalf("the drill: %v, %+v", err, report)
	}
	valuesRead := map[int]bool{}
	for _, operation := range log.operations {
		if a := operation.Input.(access); !a.write {
			valuesRead[a.value] = true
		}
	}
	summary := fmt.Sprintf("%d operations, which read %d values", len(log.operations), len(valuesRead))
	if result := linearizable(log.operations); result != porcupine.Ok || len(valuesRead) < 10 {
		t.Fatalf("%s: %s", summary, result)
	}
	t.Log(summary)
}
