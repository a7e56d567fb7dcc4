// Package links puts a proxy between each pair of local nodes, so that a drill can cut the
// network with no privilege.
//
// A cut is a black hole, as a pulled cable is: bytes and hang-ups are held back, and arrive
// late once it heals. Refusing connections would tell a node that its peer had died.
package links

import (
	"context"
	"io"
	"net"
	"sync"
	"time"

	"github.com/reprise/reprise/internal/verify/localcluster"
)

type direction struct{ from, to string }

// machine is where a node runs. Its connections last only until it is unplugged.
type machine struct {
	address string
	plugged context.Context
	unplug  context.CancelFunc
}

// trap cuts a direction once one connection has carried so many bytes in it.
type trap struct {
	bytes  int
	sprung chan struct{}
}

// Network is the proxies of one cluster.
type Network struct {
	// Delay is how long bytes take from one node to another. It is set before the first Route.
	Delay time.Duration

	ctx   context.Context
	close context.CancelFunc

	mu sync.Mutex
	// cuts holds channels that are closed at the healing.
	cuts  map[direction]chan struct{}
	traps map[direction]trap
	// machines holds, by node id, the one that is plugged in.
	machines map[string]machine
}

// New returns a network with no links. Call Close when done with it.
func New() *Network {
	ctx, cancel := context.WithCancel(context.Background())
	return &Network{
		ctx: ctx, close: cancel,
		cuts: map[direction]chan struct{}{}, traps: map[direction]trap{}, machines: map[string]machine{},
	}
}

// Close ends every proxy and connection.
func (n *Network) Close() { n.close() }

// Route starts the proxy through which one node dials another. It suits localcluster.Config.
// A node that has the id of an earlier one takes its place, and the earlier one is cut off for good.
func (n *Network) Route(from, to *localcluster.Node) (string, error) {
	return n.route(from, to, func() string { return n.machineOf(to.ID).address })
}

// RouteToAPI starts the proxy through which an agent dials a server.
func (n *Network) RouteToAPI(from, to *localcluster.Node) (string, error) {
	return n.route(from, to, func() string { return to.HTTPAddr })
}

func (n *Network) route(from, to *localcluster.Node, address func() string) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(n.ctx, func() { listener.Close() })
	origin := n.plugIn(from)
	n.plugIn(to)
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go n.connect(caller, direction{from.ID, to.ID}, origin, address)
		}
	}()
	return listener.Addr().String(), nil
}

func (n *Network) plugIn(node *localcluster.Node) machine {
	n.mu.Lock()
	defer n.mu.Unlock()
	m, known := n.machines[node.ID]
	if known && m.address == node.RaftAddr {
		return m
	} else if known {
		m.unplug()
	}
	m.address = node.RaftAddr
	m.plugged, m.unplug = context.WithCancel(n.ctx)
	n.machines[node.ID] = m
	return m
}

func (n *Network) machineOf(id string) machine {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.machines[id]
}

// Cut holds back all that one node sends to another, whichever of them dialed.
func (n *Network) Cut(from, to string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.cut(direction{from, to})
}

func (n *Network) cut(way direction) {
	if n.cuts[way] == nil {
		n.cuts[way] = make(chan struct{})
	}
}

// CutAfter makes a cut in the middle of the first connection to carry more than so many
// bytes from one node to another, counted from its opening. It closes the channel then.
func (n *Network) CutAfter(from, to string, bytes int) <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	t := trap{bytes, make(chan struct{})}
	n.traps[direction{from, to}] = t
	return t.sprung
}

func (n *Network) spring(way direction, carried int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if t, set := n.traps[way]; set && carried > t.bytes {
		n.cut(way)
		close(t.sprung)
		delete(n.traps, way)
	}
}

// CallOffCuts calls off those that CutAfter has yet to make.
func (n *Network) CallOffCuts() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.traps)
}

// Heal ends every cut.
func (n *Network) Heal() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, healed := range n.cuts {
		close(healed)
	}
	clear(n.cuts)
}

// pass waits while way is cut.
func (n *Network) pass(way direction) {
	n.mu.Lock()
	healed := n.cuts[way]
	n.mu.Unlock()
	if healed != nil {
		select {
		case <-healed:
		case <-n.ctx.Done():
		}
	}
}

func (n *Network) connect(caller net.Conn, out direction, origin machine, address func() string) {
	defer caller.Close()
	back := direction{out.to, out.from}
	n.pass(out)
	target := n.machineOf(out.to)
	callee, err := new(net.Dialer).DialContext(origin.plugged, "tcp", address())
	if err != nil {
		n.pass(back)
		return
	}
	hangUp := func() { caller.Close(); callee.Close() }
	defer context.AfterFunc(origin.plugged, hangUp)()
	defer context.AfterFunc(target.plugged, hangUp)()
	var both sync.WaitGroup
	both.Go(func() { n.carry(caller, callee, out) })
	n.carry(callee, caller, back)
	both.Wait()
}

func (n *Network) carry(source net.Conn, sink io.WriteCloser, way direction) {
	if n.Delay > 0 {
		sink = newDelayed(sink, n.Delay)
	}
	defer sink.Close()
	buffer := make([]byte, 16<<10)
	for carried := 0; ; {
		size, readErr := source.Read(buffer)
		carried += size
		n.spring(way, carried)
		n.pass(way)
		if _, err := sink.Write(buffer[:size]); err != nil || readErr != nil {
			return
		}
	}
}
