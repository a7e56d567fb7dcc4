package proposer

import (
	"strings"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/command"
)

// checkFormat keeps out of the log what the cluster's format lacks, since it would halt the older nodes.
func (p *Proposer) checkFormat(commands []command.Command) error {
	format := p.Machine.NextFormat(p.NewClusterFormat)
	for i := range commands {
		name := commands[i].NewerThan(format)
		if name == "" {
			continue
		}
		var members, awaited []string
		for _, member := range p.Raft.Members() {
			members = append(members, member.ID)
		}
		p.Machine.Read(func(view fsm.View) { awaited = view.NotReadyFor(command.Format, members) })
		if len(awaited) == 0 {
			return command.Refuse(command.Full, "%s needs format %d, to which the cluster is about to move; try again", name, command.Format).Err()
		}
		return command.Refuse(command.Conflict, "%s needs format %d, and the cluster has format %d: upgrade and start %s, without --hold-format",
			name, command.Format, format, strings.Join(awaited, ", ")).Err()
	}
	return nil
}
