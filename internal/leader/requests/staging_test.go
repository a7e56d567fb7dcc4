package requests_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// slowLog is a log of format 1, whose state machine lets a cycle in. As in the real one, a
// proposal that its caller gives up stays in flight, and is committed before the next.
type slowLog struct {
	machine *fsm.Machine
	// hangUp is called while a proposal is in flight.
	hangUp   func()
	inFlight []command.Encoded
	index    uint64
}

func (l *slowLog) Sync(context.Context) error { return nil }

func (l *slowLog) Propose(ctx context.Context, commands ...command.Command) ([]command.Outcome, error) {
	encoded, err := commands[0].Encode()
	if err != nil {
		return nil, err
	}
	l.inFlight = append(l.inFlight, encoded)
	l.hangUp()
	if ctx.Err() != nil {
		return nil, requests.ErrUnknownOutcome
	}
	entry, err := command.Join(command.FirstFormat, model.TimeOf(time.Now()), l.inFlight)
	if err != nil {
		return nil, err
	}
	l.inFlight, l.index = nil, l.index+1
	outcomes, err := l.machine.Apply(l.index, entry)
	if err != nil {
		return nil, err
	}
	return outcomes[len(outcomes)-1:], nil
}

func TestACallerWhoHangsUpLetsNoCycleIn(t *testing.T) {
	log := &slowLog{machine: fsm.New(), hangUp: func() {}}
	service := requests.New(log.machine, log, time.Now)
	apply := func(ctx context.Context, file string) error {
		bundle, err := workflow.Parse("w.yaml", []byte(file))
		if err != nil {
			t.Fatal(err)
		}
		_, err = service.Apply(ctx, requests.Caller{}, bundle, requests.ApplyOptions{})
		return err
	}
	const tasks = "tasks: [{name: t, command: ok}]"
	if err := apply(t.Context(), "[{name: a, "+tasks+"}, {name: b, "+tasks+"}]"); err != nil {
		t.Fatal(err)
	}

	impatient, hangUp := context.WithCancel(t.Context())
	log.hangUp = hangUp
	_ = apply(impatient, "{name: a, trigger: b, "+tasks+"}") // nobody is left to hear the answer
	if err := apply(t.Context(), "{name: b, trigger: a, "+tasks+"}"); err == nil || !strings.Contains(err.Error(), "cycle") {
		t.Errorf("the apply that closes the cycle got %v", err)
	}
}
