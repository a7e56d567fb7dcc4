package drill

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/verify/drill/judge"
	"github.com/reprise/reprise/internal/verify/drill/witness"
)

const (
	// patience bounds every wait. It is far above what a working cluster needs, so that a
	// busy machine makes the figures worse and not the verdict.
	patience      = time.Minute
	pollInterval  = 20 * time.Millisecond
	writeInterval = 250 * time.Millisecond
	// skipsInterval is short enough that a schedule cannot push a record out of those kept.
	skipsInterval = 10 * time.Second
	// leadIn lets a counted canary make its first runs before the fault.
	leadIn = 500 * time.Millisecond
)

// trial loads a cluster with canaries and gathers the evidence. It injects nothing.
type trial struct {
	api     *client.Client
	witness *witness.Witness
	folder  string
	binary  string
	// sinceFormat2 says that the cluster began in a format that has agents, reloads and all the canaries.
	sinceFormat2 bool
	// inbox is a folder that every node sees, and hookSecret a secret that every node has.
	inbox, hookSecret string
	// Each of these is written by one loop of keepBusy.
	arrivals, deliveries []judge.Arrival
	// disksIntact is that of judge.History.
	disksIntact bool
	// nodes returns a client for each node alone. It is nil for a cluster that the drill did not start.
	nodes func() map[string]*client.Client
	// skew is how far the nodes' clocks may be from this one.
	skew time.Duration

	mu     sync.Mutex
	specs  []judge.Spec
	writes []judge.Write
	// These are the periods of judge.History.
	outages, punctual, unbroken []judge.Period
	differing                   map[string]time.Time
	// skips holds each workflow's records by their first occurrence.
	skips map[string]map[int64]judge.Skip
}

// until polls done, and fails with what it was waiting for when patience runs out.
func until(ctx context.Context, what string, done func(context.Context) bool) error {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !done(limited) {
		if sleep.For(limited, pollInterval) != nil {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return fmt.Errorf("waited %s for %s", patience, what)
		}
	}
	return nil
}

// untilAnswered repeats a request until it is answered. Its writes share one idempotency key.
func untilAnswered(ctx context.Context, what string, request func(context.Context) error) error {
	var last error
	err := until(client.WithIdempotencyKey(ctx, rand.Text()), what, func(ctx context.Context) bool {
		last = request(ctx)
		return last == nil || client.StatusOf(last)/100 == 4
	})
	return errors.Join(err, last)
}

func (t *trial) path(name string) string { return t.folder + "/" + name }

// store sees an apply through in spite of an interruption, or it could arrive after the canaries were deleted.
func (t *trial) store(ctx context.Context, text string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return untilAnswered(context.WithoutCancel(ctx), "the canaries to be stored", func(ctx context.Context) error {
		_, err := t.api.Apply(ctx, []client.File{{Name: "canaries.yaml", Data: []byte(text)}}, nil)
		return err
	})
}

func (t *trial) load(ctx context.Context, canaries []canary) error {
	text := ""
	for _, c := range canaries {
		text += t.document(c)
	}
	if err := t.store(ctx, text); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range canaries {
		c.Name, c.Stored = t.path(c.Name), time.Now().Add(t.skew)
		for i, task := range c.tasks {
			if i > 0 || len(c.Items) == 0 {
				c.Tasks = append(c.Tasks, task.name)
			}
		}
		t.specs = append(t.specs, c.Spec)
	}
	return nil
}

// loadSinceFormat2 stores the canaries that the first format lacks, unless the cluster begins in that.
func (t *trial) loadSinceFormat2(ctx context.Context, now time.Time) error {
	var cluster *client.Cluster
	err := untilAnswered(ctx, "the cluster's format", func(ctx context.Context) (err error) {
		cluster, err = t.api.Cluster(ctx)
		return err
	})
	if err != nil || cluster.Format == command.FirstFormat {
		return err
	}
	t.sinceFormat2 = true
	return t.load(ctx, slices.Concat([]canary{fanOutCanary(now), keepingCanary(now)}, arrivalCanaries(), t.datedCanaries()))
}

// start asks for a run and notes the answer. It returns "" if there was none.
func (t *trial) start(ctx context.Context, name string) string {
	t.mu.Lock()
	serial := len(t.writes) + 1
	t.writes = append(t.writes, judge.Write{Workflow: t.path(name), Serial: serial, Sent: time.Now()})
	t.mu.Unlock()
	run, err := t.api.Start(ctx, t.path(name), &client.StartOptions{Params: map[string]string{"serial": strconv.Itoa(serial)}})
	if err != nil {
		return ""
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.writes[serial-1].Run, t.writes[serial-1].Acknowledged = string(run.ID), time.Now()
	return string(run.ID)
}

// keepBusy makes writes, and collects what the cluster would forget, until stop is called.
func (t *trial) keepBusy(ctx context.Context) (stop func()) {
	uninterrupted := ctx
	ctx, cancel := context.WithCancel(ctx)
	var loops sync.WaitGroup
	// The judge counts on the whole of a round, so stop lets it finish.
	feed := func(interval time.Duration, round func(ctx context.Context, serial int)) {
		for serial := 1; t.sinceFormat2 && sleep.For(ctx, interval) == nil; serial++ {
			round(uninterrupted, serial)
		}
	}
	loops.Go(func() { feed(arrivalInterval, t.dropFile) })
	loops.Go(func() { feed(arrivalInterval, t.deliver) })
	loops.Go(func() { feed(dateInterval, t.startDate) })
	loops.Go(func() {
		for sleep.For(ctx, writeInterval) == nil {
			t.start(ctx, receiptName)
		}
	})
	loops.Go(func() {
		for sleep.For(ctx, writeInterval) == nil {
			t.noteDiffering(ctx)
		}
	})
	loops.Go(func() {
		for sleep.For(ctx, skipsInterval) == nil {
			for _, spec := range t.loaded() {
				if spec.Kind == judge.Repeating && spec.Times == 0 {
					_, _ = t.readSchedule(ctx, spec) // the next round makes up for a failure
				}
			}
		}
	})
	return func() { cancel(); loops.Wait() }
}

// noteDiffering keeps what the leader has found by comparing the replicas, which its successor will not know.
func (t *trial) noteDiffering(ctx context.Context) {
	cluster, err := t.api.Cluster(ctx)
	if err != nil {
		return // the next round makes up for it
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, node := range cluster.Nodes {
		if _, known := t.differing[node.ID]; node.Differs && !known {
			t.differing[node.ID] = time.Now()
		}
	}
}

func (t *trial) loaded() []judge.Spec {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.specs)
}

// awaitFiring returns when the witness first heard of a tick that fell due after since.
func (t *trial) awaitFiring(ctx context.Context, since time.Time) (heard time.Time, err error) {
	err = until(ctx, "a schedule to fire", func(context.Context) bool {
		for _, e := range t.witness.Executions(since) {
			if e.Workflow == t.path(tickName) && e.ScheduledAt.After(since) {
				heard = e.Started
				return true
			}
		}
		return false
	})
	return heard, err
}

// readSchedule returns the workflow without its runs, and with every skip record seen so far.
func (t *trial) readSchedule(ctx context.Context, spec judge.Spec) (judge.Workflow, error) {
	schedule, err := t.api.Schedule(ctx, spec.Name, nil)
	if client.StatusOf(err) == http.StatusNotFound {
		return judge.Workflow{Spec: spec, Gone: true}, nil
	} else if err != nil {
		return judge.Workflow{}, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.skips[spec.Name] == nil {
		t.skips[spec.Name] = map[int64]judge.Skip{}
	}
	for _, skip := range schedule.Skipped {
		t.skips[spec.Name][skip.First.UnixNano()] = judge.Skip{First: skip.First, Last: skip.Last, Count: int(skip.Count), Reason: skip.Reason}
	}
	w := judge.Workflow{Spec: spec, RunsMade: int(schedule.RunsMade), Finished: schedule.State == client.ScheduleFinished}
	for _, skip := range t.skips[spec.Name] {
		w.Skips = append(w.Skips, skip)
	}
	return w, nil
}

func (t *trial) readWorkflow(ctx context.Context, spec judge.Spec) (judge.Workflow, error) {
	w, err := t.readSchedule(ctx, spec)
	if err != nil || w.Gone {
		return w, err
	}
	for run, err := range t.api.Runs(ctx, &client.RunsOptions{Workflow: spec.Name, PageOptions: client.PageOptions{Limit: 500}}) {
		if err != nil {
			return w, err
		}
		if len(spec.Items) > 0 {
			items, err := t.api.ListItems(ctx, run.ID, run.Tasks[0].Name, nil)
			if err != nil {
				return w, err
			}
			run.Tasks = append(run.Tasks, items.Items...)
		}
		w.Runs = append(w.Runs, recordOf(run))
	}
	if t.nodes == nil {
		return w, nil
	}
	w.Copies = map[string]map[string]string{}
	for node, api := range t.nodes() {
		w.Copies[node] = map[string]string{}
		for run, err := range api.Runs(ctx, &client.RunsOptions{Workflow: spec.Name, PageOptions: client.PageOptions{Limit: 500}}) {
			if err != nil {
				return w, err
			}
			w.Copies[node][string(run.ID)] = string(run.State)
		}
	}
	return w, nil
}

func recordOf(run client.Run) judge.Run {
	record := judge.Run{
		ID: string(run.ID), Date: run.Date, ScheduledAt: run.ScheduledAt, State: string(run.State), Ended: run.State.Ended(),
		CatchUp: run.Trigger == "catch_up", File: run.File, Successes: map[string]uint64{},
	}
	record.Serial, _ = strconv.Atoi(run.Params["serial"]) // a scheduled run has none
	for _, task := range run.Tasks {
		if i := slices.IndexFunc(task.Attempts, func(a client.Attempt) bool { return a.State == client.TaskSucceeded }); i >= 0 {
			record.Successes[task.Name] = task.Attempts[i].Token
		}
	}
	return record
}

// conclude judges all that was due until now, once the cluster has caught up or has had
// every chance to. The background work must have been stopped.
func (t *trial) conclude(ctx context.Context, healed time.Time) (judge.History, judge.Verdict, error) {
	t.noteDiffering(ctx)
	history := judge.History{
		Horizon: time.Now(), Healed: healed, Writes: t.writes, Arrivals: t.arrivals, Deliveries: t.deliveries, DisksIntact: t.disksIntact,
		Outages: t.outages, Punctual: t.punctual, Unbroken: t.unbroken, Differing: t.differing,
	}
	// A loaded machine can need minutes for a backlog, so patience counts from the last time that something settled.
	fewest, progressed := math.MaxInt, history.Horizon
	fetched := map[string]leftBehind{}
	for {
		history.Workflows = nil
		for _, spec := range t.specs {
			var w judge.Workflow
			if err := untilAnswered(ctx, "the record of "+spec.Name, func(ctx context.Context) (err error) {
				w, err = t.readWorkflow(ctx, spec)
				return err
			}); err != nil {
				return history, judge.Verdict{}, err
			}
			t.addLeftBehind(ctx, &w, fetched)
			history.Workflows = append(history.Workflows, w)
		}
		// The witness is asked last, so it has heard all that the cluster can claim.
		history.Executions = t.witness.Executions(time.Time{})
		verdict := judge.Judge(history)
		if len(verdict.Violations) < fewest {
			fewest, progressed = len(verdict.Violations), time.Now()
		}
		if !verdict.Unsettled || time.Since(progressed) > patience {
			return history, verdict, nil
		}
		if err := sleep.For(ctx, writeInterval); err != nil {
			return history, verdict, err
		}
	}
}
