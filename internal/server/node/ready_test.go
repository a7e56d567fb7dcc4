package node

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

func TestANodeThatWaitsOutALeaseSaysSo(t *testing.T) {
	t.Parallel()
	config := Defaults()
	config.DataDir, config.HTTPAddr, config.Logger = t.TempDir(), "127.0.0.1:0", slog.New(slog.DiscardHandler)
	config.HoldFormat = true // in format 1 any boot may take the lease
	config.Lease = time.Hour
	n, err := Start(config)
	must(t, err)
	defer func() { must(t, n.Close()) }()
	until(t, "the node is ready", func() bool { return n.Ready() == nil })

	var renew command.Renew
	n.machine.Read(func(view fsm.View) {
		node := view.Node(config.ID)
		folder, _ := node.Boot.Folder()
		renew = command.Renew{Node: node.ID, Boot: model.NewBoot(folder+1, 1), Replaces: node.Boot, Renewals: node.Renewals, Profile: node.Profile}
	})
	outcomes, err := n.proposer.Propose(t.Context(), command.Command{Renew: &renew})
	must(t, err)
	must(t, outcomes[0].Err())
	if err := n.Ready(); err == nil || !strings.Contains(err.Error(), "another data folder holds this node's lease") {
		t.Errorf("got %v", err)
	}
}
