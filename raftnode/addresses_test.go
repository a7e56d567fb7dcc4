package raftnode

import (
	"maps"
	"os"
	"slices"
	"testing"
)

// listedCluster is a cluster whose nodes all list the same addresses, as users' do. Each address is a proxy.
type listedCluster struct {
	*cluster
	at    map[string]*proxy
	lists map[string]map[string]string // the Peers of each node
	joins map[string]bool
}

func startListed(t *testing.T, format uint32) *listedCluster {
	c := &listedCluster{at: map[string]*proxy{}, lists: map[string]map[string]string{}, joins: map[string]bool{}}
	c.cluster = newCluster(t, 3, func(cfg *Config) { cfg.Peers, cfg.Join, cfg.Format = c.lists[cfg.ID], c.joins[cfg.ID], format })
	for _, id := range c.ids {
		c.lists[id] = map[string]string{}
	}
	for _, id := range c.ids {
		c.move(id, c.ids...)
	}
	c.start(c.ids...)
	c.converge()
	return c
}

// move gives a node a new address, and puts that in the lists of some nodes.
func (c *listedCluster) move(id string, told ...string) {
	c.at[id] = newProxy(c.t)
	for _, other := range told {
		c.lists[other][id] = c.at[id].address()
	}
}

func (c *listedCluster) start(ids ...string) {
	for _, id := range ids {
		m := open(c.t, c.config(id))
		must(c.t, m.RequireFormat(m.cfg.Format))
		c.at[id].point(m.port.listener.Addr().String())
		c.up[id] = m
	}
}

func (c *listedCluster) stop(ids ...string) {
	for _, id := range ids {
		c.at[id].point("")
		must(c.t, c.up[id].Close())
		delete(c.up, id)
	}
}

func (c *listedCluster) join(id string) {
	c.t.Helper()
	must(c.t, onLeader(c.cluster, func(leader member) error { return leader.AddMember(deadline(c.t), id, c.at[id].address(), true) }))
}

// wantFound checks that every node stores and dials the present address of every other.
func (c *listedCluster) wantFound() {
	c.t.Helper()
	c.write(1)
	c.converge()
	for from, m := range c.up {
		for to, other := range c.up {
			eventually(c.t, from+" to store the address of "+to, func() bool {
				s, _ := m.serverOf(to)
				return s.Address == c.at[to].address()
			})
			eventually(c.t, from+" to reach "+to, func() bool {
				status, err := m.ask(deadline(c.t), to, "")
				return err == nil && status.Folder == other.folder.identity().Folder
			})
		}
	}
}

func TestNodeRemovedAndAddedAtANewAddressIsFoundDespiteOldLists(t *testing.T) {
	t.Parallel()
	c := startListed(t, 1)
	must(t, onLeader(c.cluster, func(leader member) error { return leader.RemoveMember(deadline(t), "n3") }))
	delete(c.up, "n3") // it stays at its address, and answers
	must(t, os.Rename(c.config("n3").Dir, t.TempDir()+"/old"))
	c.move("n3", "n3")
	c.joins["n3"] = true
	c.start("n3")
	c.join("n3")
	c.wantFound()

	c.stop(c.ids...)
	c.start("n1", "n2")
	_, err := c.up["n1"].ask(deadline(t), "n3", "")
	wantError(t, err, c.at["n3"].address()) // the removed node does not stand in for it
	c.start("n3")
	c.wantFound()
	c.stop("n2")
	must(t, os.RemoveAll(c.config("n2").Dir))
	c.start("n2")
	c.wantFound()
}

func TestMovedMemberIsFoundOnceItIsAddedAgain(t *testing.T) {
	t.Parallel()
	c := startListed(t, 1)
	c.stop("n3")
	c.move("n3")
	c.start("n3") // even its own list is out of date
	c.join("n3")
	c.wantFound()

	must(t, onLeader(c.cluster, func(leader member) error { return leader.Handover(deadline(t), "n3") }))
	_, newcomer := joiner(t, "n4")
	must(t, onLeader(c.cluster, func(leader member) error { return leader.AddMember(deadline(t), "n4", newcomer.Address(), false) }))
	c.wantFound()
}

func TestLaterMemberThatMovedIsFoundByNodesThatRestartWithOldLists(t *testing.T) {
	t.Parallel()
	c := startListed(t, 1)
	c.lists["n4"], c.joins["n4"] = maps.Clone(c.lists["n1"]), true
	c.move("n4", c.ids...)
	c.move("n4", "n4")
	c.start("n4")
	c.join("n4")
	c.stop(c.ids...)
	c.start(c.ids...)
	c.wantFound()
}

func TestMovesAreStoredWithoutBeingAskedFor(t *testing.T) {
	t.Parallel()
	c := startListed(t, 2)
	first := maps.Clone(c.at)
	c.stop("n3")
	c.move("n3", "n3")
	c.start("n3")
	c.wantFound()

	c.stop(c.ids...)
	for _, id := range c.ids {
		c.move(id, c.ids...)
	}
	c.start(c.ids...)
	c.wantFound()

	c.stop(c.ids...)
	c.at = first // back to the addresses that were replaced
	for _, list := range c.lists {
		for id := range list {
			list[id] = first[id].address()
		}
	}
	c.start(c.ids...)
	c.wantFound()
}

func TestListedRouteHoldsAloneForANodeThatHasNotMoved(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, nil)
	c.proxies[[2]string{"n1", "n2"}].set(refusing)
	_, err := c.up["n1"].ask(deadline(t), "n2", "")
	wantError(t, err, "unreachable")
	if got := c.up["n1"].addressesOf("n2"); !slices.Equal(got, []string{c.config("n1").Peers["n2"]}) {
		t.Errorf("n1 dials %v", got)
	}
}
