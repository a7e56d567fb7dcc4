// Package links puts a proxy between each pair of local nodes, so that a drill can cut the
// network with no privilege.
//
// A cut is a black hole, as a pulled cable is: bytes and hang-ups are held back, and arrive
// late once it heals. Refusing connections would tell a node that its peer had died.
package links

import (
	"context"
	"net"
	"sync"

	"github.com/reprise/reprise/internal/localcluster"
)

type direction struct{ from, to string }

// Network is the proxies of one cluster.
type Network struct {
	ctx   context.Context
	close context.CancelFunc

	mu sync.Mutex
	// cuts holds channels that are closed at the healing.
	cuts map[direction]chan struct{}
}

// New returns a network with no links. Call Close when done with it.
func New() *Network {
	ctx, cancel := context.WithCancel(context.Background())
	return &Network{ctx: ctx, close: cancel, cuts: map[direction]chan struct{}{}}
}

// Close ends every proxy and connection.
func (n *Network) Close() { n.close() }

// Route starts the proxy through which one node dials another. It suits localcluster.Config.
func (n *Network) Route(from, to *localcluster.Node) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(n.ctx, func() { listener.Close() })
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go n.connect(caller, direction{from.ID, to.ID}, to.RaftAddr)
		}
	}()
	return listener.Addr().String(), nil
}

// Cut holds back all that one node sends to another, whichever of them dialed.
func (n *Network) Cut(from, to string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if way := (direction{from, to}); n.cuts[way] == nil {
		n.cuts[way] = make(chan struct{})
	}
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

func (n *Network) connect(caller net.Conn, out direction, address string) {
	defer caller.Close()
	back := direction{out.to, out.from}
	n.pass(out)
	callee, err := new(net.Dialer).DialContext(n.ctx, "tcp", address)
	if err != nil {
		n.pass(back)
		return
	}
	defer context.AfterFunc(n.ctx, func() { caller.Close(); callee.Close() })()
	var both sync.WaitGroup
	both.Go(func() { n.carry(caller, callee, out) })
	n.carry(callee, caller, back)
	both.Wait()
}

func (n *Network) carry(source, sink net.Conn, way direction) {
	defer sink.Close()
	buffer := make([]byte, 16<<10)
	for {
		size, readErr := source.Read(buffer)
		n.pass(way)
		if _, err := sink.Write(buffer[:size]); err != nil || readErr != nil {
			return
		}
	}
}
