package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"github.com/prometheus/common/expfmt"
	prommodel "github.com/prometheus/common/model"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/localcluster"
	"github.com/reprise/reprise/workflow"
)

const workflowsPerApply = 10_000

type repriseSystem struct {
	*localcluster.Cluster
	witness *witness
	// debug holds each node's --pprof-addr.
	debug map[string]*localcluster.Port
}

func (b *bench) withReprise(ctx context.Context, measure func(*repriseSystem) error) error {
	return b.withConfig(ctx, localcluster.Config{}, measure)
}

func (b *bench) withConfig(ctx context.Context, config localcluster.Config, measure func(*repriseSystem) error) error {
	return b.withSeed(ctx, config, func(*localcluster.Cluster) error { return nil }, measure)
}

// withSeed lets seed fill the nodes' folders before they start.
func (b *bench) withSeed(ctx context.Context, config localcluster.Config, seed func(*localcluster.Cluster) error, measure func(*repriseSystem) error) (err error) {
	if config.Binary, err = filepath.Abs(b.binary); err != nil {
		return err
	}
	config.Flags = slices.Concat(config.Flags, b.flags)
	s := &repriseSystem{witness: b.witness, debug: map[string]*localcluster.Port{}}
	var reserving error
	config.Prepare = func(node *localcluster.Node) {
		port, err := localcluster.ReservePort(0)
		reserving = errors.Join(reserving, err)
		if err == nil {
			s.debug[node.ID], node.Flags = port, append(node.Flags, "--pprof-addr", port.Address())
		}
	}
	if s.Cluster, err = localcluster.New(config); err != nil {
		return err
	}
	if err = errors.Join(reserving, seed(s.Cluster)); err == nil {
		err = s.StartAll()
	}
	if err == nil {
		err = s.WaitReady(ctx)
	}
	if b.witness.take(); err != nil {
		return errors.Join(err, s.close())
	}
	return errors.Join(measure(s), s.close())
}

func (s *repriseSystem) close() error {
	for _, port := range s.debug {
		port.Release()
	}
	return s.Close()
}

func jobName(id int) string { return fmt.Sprintf("job-%07d", id) }

func (s *repriseSystem) workflow(j job) *workflow.Workflow {
	w := &workflow.Workflow{
		Name:     jobName(j.id),
		Schedule: &workflow.Schedule{Cron: "* * * * * *", Overlap: workflow.OverlapAllow},
		Tasks:    []workflow.Task{{Name: "call", HTTP: &workflow.HTTP{URL: s.witness.url(j.id)}}},
	}
	if !j.at.IsZero() {
		w.Schedule = &workflow.Schedule{At: workflow.Moment(j.at.UTC().Format(time.RFC3339))}
	}
	if j.manual {
		w.Schedule.Cron = ""
	}
	if j.shell {
		w.Tasks[0].HTTP, w.Tasks[0].Command = nil, &workflow.Command{Shell: s.witness.command(j.id)}
	}
	return w
}

func (s *repriseSystem) define(ctx context.Context, jobs []job) error {
	return s.defineAs(ctx, jobs, func(*workflow.Workflow, job) {})
}

func (s *repriseSystem) defineAs(ctx context.Context, jobs []job, adjust func(*workflow.Workflow, job)) error {
	for some := range slices.Chunk(jobs, workflowsPerApply) {
		workflows := make([]*workflow.Workflow, len(some))
		for i, j := range some {
			workflows[i] = s.workflow(j)
			adjust(workflows[i], j)
		}
		if err := s.apply(ctx, workflows...); err != nil {
			return err
		}
	}
	return nil
}

func (s *repriseSystem) apply(ctx context.Context, workflows ...*workflow.Workflow) error {
	data, err := json.Marshal(workflows)
	if err == nil {
		_, err = s.Client().Apply(ctx, []client.File{{Name: "bench.json", Data: data}}, nil)
	}
	return err
}

func (s *repriseSystem) defineChain(ctx context.Context, steps int) error {
	return s.apply(ctx, s.chain(steps))
}

func (s *repriseSystem) chain(steps int) *workflow.Workflow {
	w := &workflow.Workflow{Name: jobName(0), Schedule: &workflow.Schedule{Overlap: workflow.OverlapAllow}}
	for i := range steps {
		w.Tasks = append(w.Tasks, workflow.Task{Name: fmt.Sprint("step", i), HTTP: &workflow.HTTP{URL: s.witness.url(i)}})
		if i > 0 {
			w.Tasks[i].Needs = []string{w.Tasks[i-1].Name}
		}
	}
	return w
}

func (s *repriseSystem) start(ctx context.Context, id int) error {
	_, err := s.Client().Start(ctx, jobName(id), nil)
	return err
}

// elections returns how many leaders have followed the first.
func (s *repriseSystem) elections(ctx context.Context) (int, error) {
	cluster, err := s.Client().Cluster(ctx)
	if err != nil {
		return 0, err
	}
	return len(cluster.Terms) - 1, nil
}

func get(ctx context.Context, url string, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	return read(response.Body)
}

func discard(body io.Reader) error {
	_, err := io.Copy(io.Discard, body)
	return err
}

// usage is what a node's process has taken of the machine.
type usage struct{ cpuSeconds, residentBytes, heapBytes float64 }

func usageOf(ctx context.Context, node *localcluster.Node) (u usage, err error) {
	err = get(ctx, node.URL+"/metrics", func(body io.Reader) error {
		parser := expfmt.NewTextParser(prommodel.UTF8Validation)
		families, err := parser.TextToMetricFamilies(body)
		for name, into := range map[string]*float64{
			"process_cpu_seconds_total": &u.cpuSeconds, "process_resident_memory_bytes": &u.residentBytes,
			"go_memstats_heap_alloc_bytes": &u.heapBytes,
		} {
			if metrics := families[name].GetMetric(); len(metrics) == 1 {
				*into = metrics[0].GetCounter().GetValue() + metrics[0].GetGauge().GetValue()
			} else {
				err = errors.Join(err, errors.New("no metric "+name))
			}
		}
		return err
	})
	return u, err
}

// liveHeap collects a node's garbage and returns what is left.
func (s *repriseSystem) liveHeap(ctx context.Context, node *localcluster.Node) (float64, error) {
	if err := get(ctx, "http://"+s.debug[node.ID].Address()+"/debug/pprof/heap?gc=1", discard); err != nil {
		return 0, err
	}
	u, err := usageOf(ctx, node)
	return u.heapBytes, err
}
