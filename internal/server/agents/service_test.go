package agents

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/agent/protocol"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// rig is a leader with one agent, over a log that commits at once.
type rig struct {
	t       *testing.T
	machine *fsm.Machine
	index   uint64
	service *Service
	replica *protocol.Replica
}

var (
	sender = command.Agent{Node: "db", Hash: "hash"}
	boot   = model.NewBoot(1, 1)
)

func newRig(t *testing.T) *rig {
	r := &rig{t: t, machine: fsm.New(), replica: protocol.NewReplica(boot)}
	r.commit(command.Command{BeginTerm: &command.BeginTerm{Leader: "n1"}})
	r.service = New(Config{Machine: r.machine, Log: r, FirstIndex: 1, IsMember: func(string) bool { return false }, Clock: time.Now})
	go r.service.Run(t.Context())
	r.commit(command.Command{CreateAPIToken: &command.CreateAPIToken{Token: model.APIToken{Name: "db", Hash: sender.Hash, Role: model.AgentRole}}})
	r.report(protocol.Item{Renew: &command.Renew{Node: "db", Boot: boot, Profile: model.Profile{Slots: 9, Lease: 30 * time.Second, Format: command.Format}}})
	bundle, err := workflow.Parse("w.yaml", []byte("{name: w, env: {A: b}, tasks: [{name: a, command: echo}], schedule: {overlap: allow}}"))
	r.must(err)
	r.commit(command.Command{Apply: &command.Apply{Workflows: []command.Put{{Definition: bundle.Workflows[0]}}}})
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) Propose(_ context.Context, commands ...command.Command) ([]command.Outcome, error) {
	encoded, err := commands[0].Encode()
	r.must(err)
	entry, err := command.Join(command.Format, model.TimeOf(time.Now()), []command.Encoded{encoded})
	r.must(err)
	r.index++
	return r.machine.Apply(r.index, entry)
}

func (*rig) Sync(context.Context) error { return nil }

func (r *rig) commit(c command.Command) {
	r.t.Helper()
	outcomes, err := r.Propose(r.t.Context(), c)
	r.must(err)
	r.must(outcomes[0].Err())
}

func (r *rig) start() {
	r.commit(command.Command{Start: &command.Start{Workflow: "default/w", Revision: 1}})
}

func (r *rig) report(item protocol.Item) {
	answer, err := r.service.Report(r.t.Context(), sender, &protocol.Report{Items: []protocol.Item{item}})
	r.must(err)
	r.must(r.replica.Take(answer))
}

func (r *rig) poll() *protocol.Answer {
	answer, err := r.service.Poll(r.t.Context(), sender, new(r.replica.Poll()))
	r.must(err)
	return answer
}

func TestAnAgentIsInContactWhileItPollsAndRenews(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		want := func(after time.Duration, contact bool, when string) {
			time.Sleep(after)
			synctest.Wait()
			if r.service.InContact("db") != contact {
				t.Errorf("%s, contact is not %t", when, contact)
			}
		}
		poll := func() context.CancelFunc {
			ctx, hangUp := context.WithCancel(t.Context())
			go func() { _, _ = r.service.Poll(ctx, sender, new(r.replica.Poll())) }()
			return hangUp
		}
		want(3*time.Second, false, "with no poll")
		hangUp := poll()
		want(10*time.Second, true, "during a poll")
		hangUp()
		want(0, false, "once its connection has closed")
		poll()
		want(13*time.Second, false, "when two renewals are missing")
	})
}

func TestOnlyWhatIsSentCountsAsOffered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.start()
		first := r.index
		if unseen := r.service.Unseen("db"); unseen > first {
			t.Errorf("before any poll, the agent may have seen up to %d", unseen)
		}
		r.must(r.replica.Take(r.poll()))
		if unseen := r.service.Unseen("db"); unseen != first+1 {
			t.Errorf("it was sent the attempt of entry %d, and cannot have seen %d", first, unseen)
		}
		r.start()
		if answer := r.poll(); len(answer.New) != 1 || len(answer.Inputs) != 0 {
			t.Errorf("want only the new attempt, without the inputs that the agent has: %+v", answer)
		}

		r.commit(command.Command{BeginTerm: &command.BeginTerm{Leader: "n2"}})
		if _, err := r.service.Answer(sender, &protocol.Poll{Boot: boot}); !errors.Is(err, requests.ErrNotLeader) {
			t.Errorf("a deposed leader answers with %v", err)
		}
	})
}

func TestALateAnswerBringsBackNoAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.start()
		late := r.poll()
		r.report(protocol.Item{Finish: &command.Finish{Task: model.TaskRef{Run: 1}, Token: 1, Result: command.Succeeded}})
		r.must(r.replica.Take(late))
		if held := r.replica.Poll().Attempts; len(late.New) != 1 || len(held) > 0 {
			t.Errorf("the agent was sent %d attempts, and holds %v", len(late.New), held)
		}
	})
}
