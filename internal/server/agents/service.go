// Package agents is the leader's side of the agents' protocol. Every request of an agent ends up
// here, so that the leader knows of an agent what Raft tells it of a server: whether it is in
// contact, and which attempts it may have heard of.
package agents

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/agent/protocol"
	"github.com/reprise/reprise/internal/exec/reconciler"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

const (
	// contactGrace is how long an agent may take to poll again.
	contactGrace = 2 * time.Second
	// bytesPerReport is the size that counts as one more report.
	bytesPerReport = 64 << 10
	// roundsPerLease is how often the routine renewals of all agents are written, together.
	roundsPerLease = 60
	// restPerScan keeps the search for news to a tenth of a core, however often the state changes.
	restPerScan = 9
)

// Config is what a Service is made of.
type Config struct {
	Machine *fsm.Machine
	Log     requests.Log
	// FirstIndex is that of the term's first entry. Earlier leaders may have told of anything before it.
	FirstIndex uint64
	// IsMember reports whether an id is that of a server, which may not have taken a lease yet.
	IsMember func(id string) bool
	Clock    func() time.Time
}

// Service serves the agents for one term. Its errors are like those of requests.Service.
type Service struct {
	Config
	term model.Term
	over chan struct{}

	// mu is taken under the state's lock, and never the other way round.
	mu       sync.Mutex
	contacts map[string]*contact
	waiting  map[*waiter]struct{}
}

// contact is what the leader has seen of one agent in this term.
type contact struct {
	until time.Time
	// offered is the last log index of whose attempts the agent may have been told.
	offered        uint64
	reports, polls *rate.Limiter
	// poll is its open poll, or nil.
	poll *waiter
}

// waiter is a poll that has had no news.
type waiter struct {
	from command.Agent
	poll *protocol.Poll
	news chan struct{}
}

// New returns the Service of a leader that has just opened its term.
func New(config Config) *Service {
	s := &Service{Config: config, over: make(chan struct{}), contacts: map[string]*contact{}, waiting: map[*waiter]struct{}{}}
	s.Machine.Read(func(view fsm.View) { s.term = termOf(view) })
	return s
}

func termOf(view fsm.View) model.Term {
	last := view.Terms()[len(view.Terms())-1]
	return model.Term{Leader: last.Leader, Began: last.Began}
}

// read holds both locks.
func (s *Service) read(read func(fsm.View)) {
	s.Machine.Read(func(view fsm.View) {
		s.mu.Lock()
		defer s.mu.Unlock()
		read(view)
	})
}

func (s *Service) contactOf(id string) *contact {
	if s.contacts[id] == nil {
		const burst = 1 + limits.AgentReportBytes/bytesPerReport
		s.contacts[id] = &contact{reports: rate.NewLimiter(limits.AgentReportRate, burst), polls: rate.NewLimiter(limits.AgentReportRate, burst)}
	}
	return s.contacts[id]
}

// payer returns the contact against whose rates a request counts. A token's agents that have no id yet share one.
func (s *Service) payer(view fsm.View, from command.Agent) *contact {
	if NodeOf(view, from) == nil {
		return s.contactOf("token " + from.Hash)
	}
	return s.contactOf(from.Node)
}

// hear counts an agent as in contact until it should be heard again. While it polls, that is at its next renewals.
func (s *Service) hear(c *contact, lease time.Duration) {
	c.until = s.Clock().Add(contactGrace)
	if c.poll != nil {
		c.until = c.until.Add(lease / 3)
	}
}

// InContact reports whether an agent would hear of a new attempt at once.
func (s *Service) InContact(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.contacts[id] != nil && s.Clock().Before(s.contacts[id].until)
}

// Offered returns the last log index of whose attempts an agent may have been told in this term.
func (s *Service) Offered(id string) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.contacts[id]; c != nil {
		return c.offered
	}
	return 0
}

// Unseen returns the first log index of whose attempts an agent cannot have been told.
func (s *Service) Unseen(id string) uint64 { return max(s.Offered(id)+1, s.FirstIndex) }

// Run ends the polls for which there is news, and all of them once ctx ends. One
// goroutine looks for all, or each entry would wake every poll.
func (s *Service) Run(ctx context.Context) {
	defer close(s.over)
	for ctx.Err() == nil {
		changed, began := s.Machine.Changed(), time.Now()
		s.read(func(view fsm.View) {
			for w := range s.waiting {
				if hasNews(view, NodeOf(view, w.from), w.poll) {
					close(w.news)
					delete(s.waiting, w)
				}
			}
		})
		_ = sleep.For(ctx, min(restPerScan*time.Since(began), 100*time.Millisecond))
		select {
		case <-ctx.Done():
		case <-changed:
		}
	}
}

// Poll waits for news, and then answers.
func (s *Service) Poll(ctx context.Context, from command.Agent, poll *protocol.Poll) (*protocol.Answer, error) {
	var limiter *rate.Limiter
	s.read(func(view fsm.View) { limiter = s.payer(view, from).polls })
	if limiter.Wait(ctx) != nil {
		return nil, context.DeadlineExceeded
	}
	w := &waiter{from: from, poll: poll, news: make(chan struct{})}
	var polling *contact
	s.read(func(view fsm.View) {
		node := NodeOf(view, from)
		if node != nil && node.Boot == poll.Boot {
			polling = s.contactOf(node.ID)
			polling.poll = w
			s.hear(polling, node.Profile.Lease)
		}
		if s.waiting[w] = struct{}{}; hasNews(view, node, poll) {
			close(w.news)
			delete(s.waiting, w)
		}
	})
	select {
	case <-w.news:
	case <-s.over:
	case <-ctx.Done():
	case <-time.After(protocol.LongestPoll):
	}
	s.mu.Lock()
	delete(s.waiting, w)
	if polling != nil && polling.poll == w {
		polling.poll, polling.until = nil, time.Time{}
		if ctx.Err() == nil { // a killed agent's connection closes
			s.hear(polling, 0)
		}
	}
	s.mu.Unlock()
	select {
	case <-s.over:
		return nil, requests.ErrNotLeader
	case <-ctx.Done():
		return nil, ctx.Err()
	default:
		return s.Answer(from, poll)
	}
}

// Answer is Poll without the wait.
func (s *Service) Answer(from command.Agent, poll *protocol.Poll) (*protocol.Answer, error) {
	var answer *protocol.Answer
	var attempts []reconciler.Assignment
	s.read(func(view fsm.View) {
		if termOf(view) != s.term {
			return // the next leader must know of all that is offered in its term
		}
		node := NodeOf(view, from)
		answer = &protocol.Answer{Status: statusOf(view, node)}
		var index uint64
		if attempts, index = unsent(view, node, poll); index != 0 {
			c := s.contactOf(node.ID)
			c.offered = max(c.offered, index)
		}
	})
	if answer == nil {
		return nil, requests.ErrNotLeader
	}
	return answer, addAttempts(answer, attempts, poll.Inputs)
}

// Pace holds back a report of the given size while its sender is over its rate. It holds a
// routine renewal until the next round, so that idle agents cost a few entries a second between them.
func (s *Service) Pace(ctx context.Context, from command.Agent, report *protocol.Report, bytes int) error {
	var limiter *rate.Limiter
	var round time.Duration
	s.read(func(view fsm.View) {
		limiter = s.payer(view, from).reports
		if node := NodeOf(view, from); node != nil && len(report.Items) == 1 && isRoutine(node, report.Items[0].Renew) {
			round = node.Profile.Lease / roundsPerLease
		}
	})
	if limiter.WaitN(ctx, 1+bytes/bytesPerReport) != nil {
		return context.DeadlineExceeded
	}
	return sleep.For(ctx, time.Until(time.Now().Truncate(round).Add(round)))
}

func isRoutine(node *model.Node, renew *command.Renew) bool {
	return renew != nil && node.Reachable && renew.Boot == node.Boot &&
		renew.Profile.Stopping == node.Profile.Stopping && renew.Profile.LowDisk == node.Profile.LowDisk
}

// Report commits what an agent reports. Whether it may, the state machine decides.
func (s *Service) Report(ctx context.Context, from command.Agent, report *protocol.Report) (*protocol.Answer, error) {
	if len(report.Items) > limits.AgentReportItems || len(report.Runs) > limits.AgentRunsAsked {
		return nil, command.Refuse(command.Invalid, "a report has at most %d items and %d runs", limits.AgentReportItems, limits.AgentRunsAsked).Err()
	}
	if s.IsMember(from.Node) {
		return nil, command.Refuse(command.Conflict, "%s is the id of a server; choose another --node-id", from.Node).Err()
	}
	if at := slices.IndexFunc(report.Items, func(item protocol.Item) bool { return item.Renew != nil }); at >= 0 {
		defer s.expectLease(from, report.Items[at].Renew)()
	}
	answer := &protocol.Answer{}
	var err error
	if len(report.Items) > 0 {
		answer.Outcomes, err = s.Log.Propose(ctx, s.commandsOf(from, report.Items)...)
	} else if s.Log.Sync(ctx) != nil { // a deposed leader would call a new run ended
		err = requests.ErrNotLeader
	}
	if err != nil {
		return nil, err
	}
	s.Machine.Read(func(view fsm.View) {
		node := NodeOf(view, from)
		answer.Status, answer.Checkpoints, answer.Ended = statusOf(view, node), checkpointsOf(view, node, report.Items), endedAmong(view, node, report.Runs)
	})
	return answer, nil
}

// expectLease notes the contact before a renewal is committed, or the scheduler could find a
// new agent out of contact. The function that it returns undoes that for an id that got no lease.
func (s *Service) expectLease(from command.Agent, renew *command.Renew) (done func()) {
	s.read(func(view fsm.View) {
		if node := view.Node(from.Node); node == nil || !node.Leased || node.BelongsTo(from.Hash) {
			s.hear(s.contactOf(from.Node), min(renew.Profile.Lease, limits.LongestAgentLease))
		}
	})
	return func() {
		s.read(func(view fsm.View) {
			if view.Node(from.Node) == nil {
				delete(s.contacts, from.Node)
			}
		})
	}
}

// commandsOf takes the leader's word, not the agent's, on what the agent cannot have begun.
func (s *Service) commandsOf(from command.Agent, items []protocol.Item) []command.Command {
	unseen := s.Unseen(from.Node)
	commands := make([]command.Command, len(items))
	for i, item := range items {
		if item.Renew != nil {
			item.Renew.Unseen = unseen
		}
		if item.Expire != nil {
			item.Expire.Unseen = 0
		}
		commands[i] = command.Command{Agent: &from, Renew: item.Renew, Expire: item.Expire, Finish: item.Finish, Save: item.Save}
	}
	return commands
}
