package scheduler

import (
	"time"

	"github.com/reprise/reprise/internal/state/command"
)

// seenRenewal is when this leader first saw a node's latest renewal. The holder counts from
// when it sent that renewal, which was earlier, so it always gives up first. A new leader
// has no sightings, and so starts every wait afresh.
type seenRenewal struct {
	renewals uint64
	at       time.Duration
}

// margin covers clocks that run at different rates, and the time that killing takes.
func margin(lease time.Duration) time.Duration { return 500*time.Millisecond + lease/50 }

func (p *pass) watchLeases() {
	for _, node := range p.view.Nodes() {
		if !node.Leased {
			delete(p.leases, node.ID)
			continue
		}
		seen := p.leases[node.ID]
		if seen.renewals != node.Renewals {
			seen = seenRenewal{renewals: node.Renewals, at: p.elapsed}
			p.leases[node.ID] = seen
		}
		left := seen.at + node.Profile.Lease + margin(node.Profile.Lease) - p.elapsed
		switch {
		case left <= 0:
			p.logger.Warn("a node's lease has run out", "node", node.ID, "attempts", len(node.Attempts))
			p.propose(command.Command{Expire: &command.Expire{Node: node.ID, Renewals: node.Renewals, Unseen: p.peers.Unseen(node.ID)}})
		case node.Reachable && !p.peers.InContact(node.ID):
			p.propose(command.Command{LoseContact: &command.LoseContact{Node: node.ID, Renewals: node.Renewals}})
		default:
			p.wakeIn(left)
		}
	}
}
