package node

import (
	"context"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/store/output"
	"github.com/reprise/reprise/raftnode"
)

const tidyEvery = 2 * time.Second

// sharesBlobs reports whether every node knows of copies, and of what the log says about them.
func (n *Node) sharesBlobs() (shares bool) {
	n.machine.Read(func(view fsm.View) { shares = view.Format() > command.FirstFormat })
	return shares
}

// Group has the voters hold the copies, so that the work of comparing them does not grow
// with the square of the workers. A lone voter has the workers.
func (c cluster) Group() output.Group {
	members := c.raft.Members()
	if voters := slices.DeleteFunc(slices.Clone(members), func(m raftnode.Member) bool { return !m.Voter }); len(voters) > 1 {
		members = voters
	}
	// Each turns first to the next in the order of ids, which spreads the copies.
	next := max(slices.IndexFunc(members, func(m raftnode.Member) bool { return m.ID > c.config.ID }), 0)
	group := output.Group{Self: c.config.ID, Shares: c.sharesBlobs()}
	c.machine.Read(func(view fsm.View) {
		group.ID = view.ClusterID()
		for _, member := range slices.Concat(members[next:], members[:next]) {
			peer := output.Peer{ID: member.ID}
			if node := view.Node(member.ID); node != nil {
				peer.Boot, peer.Up = uint64(node.Boot), node.Reachable
			}
			if member.ID != group.Self {
				group.Peers = append(group.Peers, peer)
			}
		}
	})
	return group
}

// Needs judges a file by the run that kept it, and by the restarts that have taken it over.
func (c cluster) Needs(ctx context.Context, files []output.KeptFile) ([]output.Need, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.QuorumWait)
	defer cancel()
	if err := c.raft.Sync(ctx); err != nil {
		return nil, err
	}
	var needs []output.Need
	c.machine.Read(func(view fsm.View) { needs = needsIn(view, files) })

	runs, blobs := make([]model.RunID, len(files)), make([]string, len(files))
	for i, file := range files {
		runs[i], blobs[i] = model.RunID(file.Run), file.Name()
	}
	kept, err := c.history.Kept(ctx, runs)
	if err != nil {
		return nil, err
	}
	takenOver, err := c.history.TakenOver(ctx, blobs)
	if err != nil {
		return nil, err
	}
	for i := range files {
		if kept[runs[i]] || takenOver[i] {
			needs[i] = max(needs[i], output.Wanted)
		}
	}
	return needs, nil
}

func needsIn(view fsm.View, files []output.KeptFile) []output.Need {
	takenOver := map[string]output.Need{}
	for r := range view.Runs(0) {
		if r.Source != 0 {
			for _, file := range r.Files {
				takenOver[file.Blob] = max(takenOver[file.Blob], needOf(view, r))
			}
		}
	}
	needs := make([]output.Need, len(files))
	for i, file := range files {
		needs[i] = max(takenOver[file.Name()], needOf(view, view.Run(model.RunID(file.Run))))
	}
	return needs
}

// needOf counts a child as recoverable while a run above it is.
func needOf(view fsm.View, r *model.Run) output.Need {
	if r == nil {
		return output.Unneeded
	}
	for ; r != nil && r.State != model.RunSucceeded; r = view.Run(r.Parent) {
		if !r.State.Ended() || r.Recoverable {
			return output.Needed
		}
	}
	return output.Wanted
}

// FindOutput looks for the copies of an attempt's output.
func (c cluster) FindOutput(ctx context.Context, attempt model.Attempt) (output.Place, error) {
	origin := attempt.Node
	if c.isAgent(origin) { // which cannot be asked
		origin = c.config.ID
	}
	return c.runner.Outputs().FindCopy(ctx, origin, uint64(attempt.Token), attempt.Printed.Bytes())
}

// ReadFile gives use the content of a kept file.
func (c cluster) ReadFile(ctx context.Context, file model.File, use func(io.Reader) error) error {
	return c.runner.Outputs().ReadKept(ctx, output.Blob{Name: file.Blob, Length: file.Size, Sum: file.Sum}, use)
}

// tidyRunFolders removes a run's folder once the run has ended.
func (n *Node) tidyRunFolders(ctx context.Context) {
	for wait := tidyEvery; sleep.For(ctx, wait) == nil; {
		wait = tidyEvery
		if !n.executor.Leased() { // the replica may be behind
			continue
		}
		if err := n.runner.TidyRunFolders(n.endedAmong); err != nil {
			n.logger.Warn("the folder of an ended run could not be removed", "error", err)
			wait = time.Minute
		}
	}
}

func (n *Node) endedAmong(runs []string) (ended []string) {
	n.machine.Read(func(view fsm.View) {
		for _, run := range runs {
			id, err := strconv.ParseUint(run, 10, 64)
			if r := view.Run(model.RunID(id)); err == nil && (r == nil || r.State.Ended()) {
				ended = append(ended, run)
			}
		}
	})
	return ended
}
