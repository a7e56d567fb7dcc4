package raftnode

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/sleep"
)

// lane groups a peer's connections, so that one group can be cut or counted.
type lane string

const (
	inboundRaft  lane = "inbound"
	quickLane    lane = "quick" // heartbeats, votes and news of commits
	appendLane   lane = "append"
	snapshotLane lane = "snapshot"
	sharedLane   lane = "shared"
)

// port shares one TCP port between Raft and HTTP, and knows every open connection.
type port struct {
	node       *Node
	listener   net.Listener
	raftConns  *connQueue
	httpConns  *connQueue
	handshakes chan struct{}

	mu      sync.Mutex
	conns   map[*trackedConn]route // nil once closed
	dropped broadcast              // an inbound Raft connection closed
}

type route struct {
	peer string
	lane lane
}

func listen(n *Node) (*port, error) {
	listener, err := new(net.ListenConfig).Listen(n.ctx, "tcp", n.cfg.Bind)
	if err != nil {
		return nil, fmt.Errorf("open the peer port: %w", err)
	}
	return &port{
		node: n, listener: listener, raftConns: newConnQueue(listener.Addr()), httpConns: newConnQueue(listener.Addr()),
		handshakes: make(chan struct{}, limits.HandshakesInFlight), conns: map[*trackedConn]route{},
	}, nil
}

func (p *port) acceptAll() {
	for {
		raw, err := p.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			p.node.throttled.warn("cannot accept a connection", "error", err)
			sleep.AtMost(p.node.ctx, p.node.cfg.Timing.tick(), nil)
			continue
		}
		// Waiting, rather than hanging up, matters: a hang-up before the handshake is taken for death.
		p.handshakes <- struct{}{}
		p.node.loops.Go(func() {
			defer func() { <-p.handshakes }()
			p.welcome(p.track(raw, route{}))
		})
	}
}

func (p *port) welcome(raw *trackedConn) {
	var conn net.Conn = raw
	if config := p.node.cfg.TLS; config != nil {
		conn = tls.Server(raw, config)
	}
	_ = conn.SetDeadline(time.Now().Add(p.node.cfg.Timing.bulkRPC()))
	g, err := readFrame[greeting](conn)
	if err != nil {
		if !hungUp(err) && p.node.ctx.Err() == nil {
			p.node.throttled.warn("refused a connection", "from", raw.RemoteAddr().String(), "reason", err)
		}
		_ = raw.Close()
		return
	}
	answer := p.node.answer(g)
	if err := writeFrame(conn, answer); err != nil || answer.Refusal != "" || g.Purpose == forStatus {
		_ = raw.Close()
		return
	}
	_ = conn.SetDeadline(time.Time{})
	if g.Purpose == forHTTP {
		p.httpConns.push(hiddenTLS{conn})
		return
	}
	p.reroute(raw, route{g.From, inboundRaft})
	p.node.reconnect.raise() // the peer may be a new process
	p.raftConns.push(conn)
}

// connect greets a second time if the other node requires a format that this one reads but has not reached yet.
func (p *port) connect(ctx context.Context, address string, g greeting, via lane) (net.Conn, reply, error) {
	conn, answer, err := p.greet(ctx, address, g, via)
	if g.Version < answer.Needs && answer.Needs <= p.node.cfg.Format {
		g.Version = answer.Needs
		return p.greet(ctx, address, g, via)
	}
	return conn, answer, err
}

func (p *port) greet(ctx context.Context, address string, g greeting, via lane) (net.Conn, reply, error) {
	if p.node.ctx.Err() != nil {
		return nil, reply{}, ErrClosed
	}
	ctx, cancel := context.WithTimeout(ctx, p.node.cfg.Timing.quickRPC())
	defer cancel()
	defer context.AfterFunc(p.node.ctx, cancel)()
	tcp, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, reply{}, err
	}
	raw := p.track(tcp, route{g.To, via})
	var conn net.Conn = raw
	if config := p.node.cfg.TLS; config != nil {
		conn = tls.Client(raw, config)
	}
	keep := context.AfterFunc(ctx, func() { _ = raw.Close() })
	var answer reply
	err = writeFrame(conn, g)
	if err == nil {
		answer, err = readFrame[reply](conn)
	}
	switch {
	case !keep():
		err = ctx.Err()
	case err == nil:
		err = refusalOf(g, answer)
	}
	if err != nil {
		_ = raw.Close()
		return nil, answer, err
	}
	return conn, answer, nil
}

func (p *port) track(conn net.Conn, r route) *trackedConn {
	tracked := &trackedConn{Conn: conn, port: p}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conns == nil {
		_ = conn.Close()
	} else {
		p.conns[tracked] = r
	}
	return tracked
}

func (p *port) reroute(conn *trackedConn, r route) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, open := p.conns[conn]; open {
		p.conns[conn] = r
	}
}

func (p *port) on(r route) []*trackedConn {
	p.mu.Lock()
	defer p.mu.Unlock()
	var found []*trackedConn
	for conn, its := range p.conns {
		if its == r {
			found = append(found, conn)
		}
	}
	return found
}

func (p *port) cut(r route) {
	for _, conn := range p.on(r) {
		_ = conn.Close()
	}
}

func (p *port) close() {
	_ = p.listener.Close()
	p.mu.Lock()
	conns := p.conns
	p.conns = nil
	p.mu.Unlock()
	for conn := range conns {
		_ = conn.Conn.Close()
	}
	_ = p.raftConns.Close()
	_ = p.httpConns.Close()
}

type trackedConn struct {
	net.Conn
	port *port
}

func (c *trackedConn) Close() error {
	p := c.port
	p.mu.Lock()
	r := p.conns[c]
	delete(p.conns, c)
	p.mu.Unlock()
	if r.lane == inboundRaft {
		p.dropped.wake()
		if leader, _ := p.node.Leader(); leader == r.peer {
			p.node.suspicion.raise()
		}
	}
	return c.Conn.Close()
}

// connQueue is a listener that is fed with connections whose handshake is done.
type connQueue struct {
	addr   net.Addr
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newConnQueue(addr net.Addr) *connQueue {
	return &connQueue{addr: addr, conns: make(chan net.Conn), closed: make(chan struct{})}
}

func (q *connQueue) push(conn net.Conn) {
	select {
	case q.conns <- conn:
	case <-q.closed:
		_ = conn.Close()
	}
}

func (q *connQueue) Accept() (net.Conn, error) {
	select {
	case conn := <-q.conns:
		return conn, nil
	case <-q.closed:
		return nil, net.ErrClosed
	}
}

func (q *connQueue) Close() error {
	q.once.Do(func() { close(q.closed) })
	return nil
}

func (q *connQueue) Addr() net.Addr { return q.addr }
