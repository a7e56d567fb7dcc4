package proposer

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/raftnode"
)

const (
	// lateGreetingWait is the wait for the other nodes once a majority has answered.
	lateGreetingWait = 25 * time.Millisecond
	// greetingWait is the wait when a missing answer could change a decision.
	greetingWait = time.Second
	retryPause   = 100 * time.Millisecond
)

// ServeTerm serves one term as leader, from the election until ctx ends. Once the term is open it calls lead,
// and waits for that to return too.
func (p *Proposer) ServeTerm(ctx context.Context, awaitTerm func() (raftnode.Term, error), lead func(raftnode.Term)) {
	defer p.verified.Store(nil)
	greetings := p.verifyClock(ctx) // meanwhile Raft commits the earlier terms
	term, err := awaitTerm()
	if err != nil {
		return
	}
	for greetings == nil || p.open(ctx, greetings) != nil {
		if sleep.For(ctx, retryPause) != nil {
			return
		}
		greetings = p.verifyClock(ctx)
	}
	var leading sync.WaitGroup
	defer leading.Wait()
	leading.Go(func() { lead(term) })
	p.serve(ctx)
}

// open commits the term's first entry: who was heard, and the results that they hold.
func (p *Proposer) open(ctx context.Context, greetings []greeting) error {
	beginTerm := &command.BeginTerm{
		Leader: p.Raft.ID(), Heard: map[string]model.Boot{}, ClusterID: strings.ToLower(rand.Text()[:10]),
	}
	commands := []command.Command{{BeginTerm: beginTerm}}
	for _, g := range greetings {
		beginTerm.Heard[g.node] = g.Boot
		if len(commands) < mostEarlyResults {
			commands = append(commands, g.Unreported...)
		}
	}
	encoded, err := encode(commands)
	if err == nil {
		_, err = p.write(ctx, encoded)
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

func (p *Proposer) greeting() greeting {
	return greeting{Boot: p.Boot, Clock: model.TimeOf(p.Clock()), Unreported: p.Unreported()}
}

// greetMembers greets the members. It returns nil unless a majority of the voters answers.
func (p *Proposer) greetMembers(ctx context.Context) []greeting {
	ctx, cancel := context.WithTimeout(ctx, greetingWait)
	defer cancel()
	members, voters := p.Raft.Members(), 0
	answers := make(chan *greeting, len(members))
	for _, member := range members {
		if member.Voter {
			voters++
		}
		go func() { answers <- p.greet(ctx, member.ID, member.Voter) }()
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
			heard = append(heard, *g)
			if g.voter {
				votersHeard++
			}
		}
		if enough == nil && votersHeard > voters/2 && clocksAgree(heard) && p.anySurvivor(heard) {
			enough = time.After(lateGreetingWait)
		}
	}
	if votersHeard <= voters/2 {
		return nil
	}
	return heard
}

func (p *Proposer) greet(ctx context.Context, node string, voter bool) *greeting {
	g := &greeting{}
	if node == p.Raft.ID() {
		*g = p.greeting()
	} else {
		sent := p.Clock()
		if p.call(ctx, node, greetPath, struct{}{}, g) != nil {
			return nil
		}
		g.ahead = max(g.Clock.Std().Sub(p.Clock()), 0) + min(g.Clock.Std().Sub(sent), 0)
	}
	g.node, g.voter = node, voter
	return g
}

// anySurvivor reports whether the answers already rule out a cold start.
func (p *Proposer) anySurvivor(heard []greeting) (found bool) {
	p.Machine.Read(func(view fsm.View) {
		for _, g := range heard {
			node := view.Node(g.node)
			found = found || node != nil && node.Boot == g.Boot
		}
	})
	return found
}
