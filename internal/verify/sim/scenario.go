package sim

import (
	"context"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// Lease is the lease of a scenario's nodes, n1 to n3. Each has Slots slots, the runner
// "load" and the label name, which holds its id. What they allow is in grants.
const (
	Lease = 30 * time.Second
	Slots = 4
)

// Scenario is a cluster that a test drives. Every step goes on until the cluster is at rest.
// Workflows are named without their folder if it is the default, and a task's command is a
// script: see scriptOf.
type Scenario struct {
	t testing.TB
	c *cluster
	// upset disturbs the cluster between steps, in a way that must change nothing.
	upset func()
}

// New returns an undisturbed scenario.
func New(t testing.TB) *Scenario { return InFormat(t, command.Format) }

// InFormat is New for a cluster that stays in the given format.
func InFormat(t testing.TB, format uint32) *Scenario {
	return &Scenario{t: t, c: newCluster(Lease, Slots, format, t.Fatalf), upset: func() {}}
}

// Unchecked is New without the checker and the record of attempts, for measurements.
func Unchecked(t testing.TB) *Scenario {
	s := New(t)
	s.c.checker = nil
	return s
}

// Play runs a story three times: undisturbed, with the leader restored from a
// snapshot after every entry but a renewal, and with a new leader after every step.
func Play(t *testing.T, story func(s *Scenario)) {
	t.Helper()
	play := func(name string, prepare func(s *Scenario, c *cluster)) {
		t.Run(name, func(t *testing.T) {
			s := New(t)
			prepare(s, s.c)
			story(s)
			s.c.compareReplicas(s.c.nodes)
		})
	}
	play("undisturbed", func(*Scenario, *cluster) {})
	play("restored", func(_ *Scenario, c *cluster) {
		c.send = func(commands ...command.Command) ([]command.Outcome, error) {
			outcomes := c.commit(commands...)
			if commands[0].Renew == nil && c.leader != c.nodes[2] {
				c.leader.restore(c.leader.snapshot(), c.leader.applied)
			}
			return outcomes, nil
		}
	})
	play("failing over", func(s *Scenario, _ *cluster) { s.upset = s.handOver })
}

func (s *Scenario) handOver() {
	if c := s.c; c.leader != nil {
		voters := c.connected()
		for i, n := range voters {
			if n == c.leader {
				c.elect(voters[(i+1)%len(voters)])
				break
			}
		}
		c.settle()
	}
}

func (s *Scenario) rest() {
	s.c.electIfPossible()
	s.c.settle()
	s.upset()
}

func (s *Scenario) duration(text string) time.Duration {
	s.t.Helper()
	d, err := time.ParseDuration(text)
	s.Must(err)
	return d
}

// Must ends the test if err is not nil.
func (s *Scenario) Must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Wait lets a duration pass.
func (s *Scenario) Wait(d string) {
	s.t.Helper()
	s.c.advance(s.duration(d))
	s.rest()
}

// Stall lets time pass while no node does anything.
func (s *Scenario) Stall(d string) { s.c.pass(s.duration(d)) }

// StepClock moves the wall clock alone, forward or back.
func (s *Scenario) StepClock(d string) {
	s.c.wall = s.c.wall.Add(s.duration(d))
	s.rest()
}

// Leaderless lets the nodes run on without a leader, and then elects one.
func (s *Scenario) Leaderless(d string) {
	s.c.leader = nil
	s.Wait(d)
}

// Outage kills every node, and starts them again after d but for those that stay down.
func (s *Scenario) Outage(d string, stayDown ...string) {
	for _, n := range s.c.nodes {
		n.crash()
	}
	s.Stall(d)
	for _, n := range s.c.nodes {
		n.start()
	}
	for _, id := range stayDown {
		s.c.node(id).crash()
	}
	s.rest()
}

// Kill ends a node and its tasks.
func (s *Scenario) Kill(id string) {
	s.c.node(id).crash()
	s.rest()
}

// Boot starts a node that was killed.
func (s *Scenario) Boot(id string) {
	s.c.node(id).start()
	s.rest()
}

// Replace cuts a node off for good, and starts another with its id and an empty folder.
func (s *Scenario) Replace(id string) {
	s.c.node(id).replace()
	s.rest()
}

// Cut parts a node from the others, or joins it again.
func (s *Scenario) Cut(id string, cut bool) {
	s.c.node(id).cut = cut
	s.rest()
}

// Lag keeps the log from a follower until it next renews its lease.
func (s *Scenario) Lag(id string) { s.c.node(id).lagging = true }

// Meanwhile lets d pass between the planning of the next request and its commit, and then does also.
func (s *Scenario) Meanwhile(d string, also ...command.Command) {
	s.c.meanwhile = func() {
		if s.c.advance(s.duration(d)); len(also) > 0 {
			s.c.commit(also...)
		}
	}
}

// Ask makes a request of the leader's request service.
func (s *Scenario) Ask(request func(context.Context, *requests.Service) error) error {
	err := request(impatient, s.c.requests)
	s.rest()
	return err
}

var operator = requests.Caller{By: "operator"}

// Try commits a command, under its own Key and Request if it has them.
func (s *Scenario) Try(c command.Command) (command.Outcome, error) {
	outcome, err := s.c.requests.Order(impatient, requests.Caller{Key: c.Key, Request: c.Request, By: operator.By}, c)
	s.rest()
	return outcome, err
}

// Do commits a command that must succeed.
func (s *Scenario) Do(c command.Command) command.Outcome {
	s.t.Helper()
	outcome, err := s.Try(c)
	s.Must(err)
	return outcome
}

// TryApply applies the documents of a file.
func (s *Scenario) TryApply(file string, dryRun bool) (*client.ApplyReport, error) {
	bundle, err := workflow.Parse("scenario.yaml", []byte(file))
	if err != nil {
		return nil, err
	}
	report, err := s.c.requests.Apply(impatient, operator, bundle, requests.ApplyOptions{DryRun: dryRun})
	s.rest()
	return report, err
}

// Apply applies a file that must be accepted.
func (s *Scenario) Apply(file string) *client.ApplyReport {
	s.t.Helper()
	report, err := s.TryApply(file, false)
	s.Must(err)
	return report
}

// Schedule applies the workflow w, with the given schedule keys and one task, a.
func (s *Scenario) Schedule(keys, script string) {
	s.t.Helper()
	s.Apply("{name: w, schedule: {" + keys + "}, tasks: [{name: a, command: " + script + "}]}")
}

// TryStart starts a manual run.
func (s *Scenario) TryStart(name string, params map[string]string) (model.RunID, error) {
	id, err := s.c.requests.Start(impatient, operator, pathOf(name), params)
	s.rest()
	return id, err
}

// StartFrom starts a run that begins at a task.
func (s *Scenario) StartFrom(name, task string) (model.RunID, error) {
	id, err := s.c.requests.StartWith(impatient, operator, pathOf(name), client.StartOptions{From: task})
	s.rest()
	return id, err
}

// Start starts a manual run that must be accepted.
func (s *Scenario) Start(name string) model.RunID {
	s.t.Helper()
	id, err := s.TryStart(name, nil)
	s.Must(err)
	return id
}

// Run applies a file and starts its workflow w.
func (s *Scenario) Run(file string) model.RunID {
	s.t.Helper()
	s.Apply(file)
	return s.Start("w")
}

// Pause pauses a schedule.
func (s *Scenario) Pause(name string) {
	s.t.Helper()
	s.Do(command.Command{Pause: &command.Pause{Workflow: pathOf(name)}})
}

// Resume resumes a schedule.
func (s *Scenario) Resume(name string) {
	s.t.Helper()
	s.Must(s.c.requests.Resume(impatient, operator, pathOf(name)))
	s.rest()
}

// Reset resets a schedule.
func (s *Scenario) Reset(name string) {
	s.t.Helper()
	s.Must(s.c.requests.Reset(impatient, operator, pathOf(name)))
	s.rest()
}

// Backfill queues the occurrences between two times, counted from Epoch.
func (s *Scenario) Backfill(name, from, to string, force bool) error {
	moment := func(d string) string { return Epoch.Add(s.duration(d)).Format(time.RFC3339) }
	_, err := s.c.requests.Backfill(impatient, operator, pathOf(name), client.BackfillRequest{From: moment(from), To: moment(to), Force: force})
	s.rest()
	return err
}

// Cancel returns the command that cancels a run.
func Cancel(id model.RunID) command.Command { return command.Command{Stop: &command.Stop{Run: id}} }

// Abort returns the command that aborts a run.
func Abort(id model.RunID) command.Command {
	return command.Command{Stop: &command.Stop{Run: id, Abort: true}}
}

// Recover returns the command that recovers a run.
func Recover(id model.RunID) command.Command {
	return command.Command{Recover: &command.Recover{Run: id}}
}

// Restart returns the command that restarts a run. From is a task, "--cold" or empty.
func Restart(id model.RunID, from string) command.Command {
	if from == "--cold" {
		return command.Command{Restart: &command.Restart{Run: id, Cold: true}}
	}
	return command.Command{Restart: &command.Restart{Run: id, From: from}}
}

// Delete returns the command that deletes a workflow.
func Delete(name string) command.Command {
	return command.Command{Delete: &command.Delete{Workflow: pathOf(name)}}
}
