package proposer

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

const (
	// stragglers is the wait for the other nodes once a majority has answered.
	stragglers = 25 * time.Millisecond
	// rollCall is the wait when a missing answer could change a decision.
	rollCall   = time.Second
	retryPause = 100 * time.Millisecond
)

// Hold serves one term of office, until ctx ends. Once the term is open it calls lead,
// and waits for that to return too.
func (o *Office) Hold(ctx context.Context, lead func()) {
	defer o.vouched.Store(nil)
	for o.open(ctx) != nil {
		if !pause(ctx, retryPause) {
			return
		}
	}
	var leading sync.WaitGroup
	defer leading.Wait()
	leading.Go(lead)
	o.serve(ctx)
}

// open commits the term's first entry: who was heard, and the results that they hold.
func (o *Office) open(ctx context.Context) error {
	greetings := o.vouchForClock(ctx)
	if greetings == nil {
		return ctx.Err()
	}
	takeOffice := &command.TakeOffice{
		Leader: o.Raft.ID(), Heard: map[string]model.Boot{}, ClusterID: strings.ToLower(rand.Text()[:10]),
	}
	commands := []command.Command{{TakeOffice: takeOffice}}
	for _, g := range greetings {
		takeOffice.Heard[g.node] = g.Boot
		if len(commands) < mostEarlyResults {
			commands = append(commands, g.Unreported...)
		}
	}
	encoded, err := encode(commands)
	if err == nil {
		_, err = o.write(ctx, encoded)
	}
	return err
}

// mostEarlyResults keeps the first entry within its limit; the rest come the usual way.
const mostEarlyResults = 300

// greeting is what a node tells a new leader.
type greeting struct {
	Boot       model.Boot        `cbor:"1,keyasint"`
	Clock      model.Time        `cbor:"2,keyasint"`
	Unreported []command.Command `cbor:"3,keyasint,omitempty"`

	node  string
	voter bool
	// ahead is how far its clock is certainly ahead of this node's, or behind if negative.
	ahead time.Duration
}

func (o *Office) greeting() greeting {
	return greeting{Boot: o.Boot, Clock: model.TimeOf(o.Clock()), Unreported: o.Unreported()}
}

// callRoll greets the members. It returns nil unless a majority of the voters answers.
func (o *Office) callRoll(ctx context.Context) []greeting {
	ctx, cancel := context.WithTimeout(ctx, rollCall)
	defer cancel()
	members, voters := o.Raft.Members(), 0
	answers := make(chan *greeting, len(members))
	for _, member := range members {
		if member.Voter {
			voters++
		}
		go func() { answers <- o.greet(ctx, member.ID, member.Voter) }()
	}
	var heard []greeting
	var enough <-chan time.Time
	votersHeard := 0
	for range members {
		select {
		case <-enough:
			return heard
		case g := <-answers:
			if g == nil {
				continue
			}
			if heard = append(heard, *g); g.voter {
				votersHeard++
			}
		}
		if enough == nil && votersHeard > voters/2 && clocksAgree(heard) && o.anySurvivor(heard) {
			enough = time.After(stragglers)
		}
	}
	if votersHeard <= voters/2 {
		return nil
	}
	return heard
}

func (o *Office) greet(ctx context.Context, node string, voter bool) *greeting {
	g := &greeting{}
	if node == o.Raft.ID() {
		*g = o.greeting()
	} else {
		sent := o.Clock()
		if o.call(ctx, node, greetPath, struct{}{}, g) != nil {
			return nil
		}
		g.ahead = max(g.Clock.Std().Sub(o.Clock()), 0) + min(g.Clock.Std().Sub(sent), 0)
	}
	g.node, g.voter = node, voter
	return g
}

// anySurvivor reports whether the answers already rule out a cold start.
func (o *Office) anySurvivor(heard []greeting) (found bool) {
	o.Machine.Read(func(view fsm.View) {
		for _, g := range heard {
			node := view.Node(g.node)
			found = found || node != nil && node.Boot == g.Boot
		}
	})
	return found
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
