package links

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/verify/localcluster"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// listen returns a node and its port.
func listen(t *testing.T, id string) (*localcluster.Node, net.Listener) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return &localcluster.Node{ID: id, RaftAddr: listener.Addr().String()}, listener
}

func newNetwork(t *testing.T) *Network {
	network := New()
	t.Cleanup(network.Close)
	return network
}

func dial(t *testing.T, address string) net.Conn {
	conn, err := net.Dial("tcp", address)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func accept(t *testing.T, listener net.Listener) net.Conn {
	conn, err := listener.Accept()
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

// send writes text and checks that it arrives.
func send(t *testing.T, from, to net.Conn, text string) {
	t.Helper()
	_, err := io.WriteString(from, text)
	must(t, err)
	_, err = io.ReadFull(to, make([]byte, len(text)))
	must(t, err)
}

// wantHeldUntilHealed sends a last text, which must arrive only after the healing.
func wantHeldUntilHealed(t *testing.T, network *Network, from, to net.Conn) {
	t.Helper()
	_, err := io.WriteString(from, "last")
	must(t, errors.Join(err, from.Close(), to.SetReadDeadline(time.Now().Add(100*time.Millisecond))))
	if got, err := io.ReadAll(to); len(got) > 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the cut passed %q, %v; want silence", got, err)
	}
	network.Heal()
	must(t, to.SetReadDeadline(time.Time{}))
	if got, err := io.ReadAll(to); string(got) != "last" || err != nil {
		t.Errorf("after the healing came %q, %v", got, err)
	}
}

func TestCutHoldsOneDirectionBackUntilItHeals(t *testing.T) {
	network := newNetwork(t)
	node, port := listen(t, "b")
	address, err := network.Route(&localcluster.Node{ID: "a"}, node)
	must(t, err)
	network.Cut("b", "a")
	a, b := dial(t, address), accept(t, port)
	send(t, a, b, "?")
	wantHeldUntilHealed(t, network, b, a)
}

func TestCutAfterPassesOnlyTheFirstBytes(t *testing.T) {
	network := newNetwork(t)
	node, port := listen(t, "b")
	address, err := network.Route(&localcluster.Node{ID: "a"}, node)
	must(t, err)
	made := network.CutAfter("a", "b", len("first"))
	a, b := dial(t, address), accept(t, port)
	send(t, a, b, "first")
	wantHeldUntilHealed(t, network, a, b)
	<-made
}

func TestANewNodeTakesTheLinksOfItsNamesake(t *testing.T) {
	network := newNetwork(t)
	peer, _ := listen(t, "a")
	old, oldPort := listen(t, "b")
	toB, err := network.Route(peer, old)
	must(t, err)
	fromOld, err := network.Route(old, peer)
	must(t, err)
	earlier := dial(t, toB)
	send(t, earlier, accept(t, oldPort), "?")

	replacement, newPort := listen(t, "b")
	_, err = network.Route(replacement, peer)
	must(t, err)
	send(t, dial(t, toB), accept(t, newPort), "?")
	for name, conn := range map[string]net.Conn{"to": earlier, "from": dial(t, fromOld)} {
		must(t, conn.SetReadDeadline(time.Now().Add(time.Minute)))
		if _, err := io.ReadAll(conn); err != nil {
			t.Errorf("a connection %s the old node was not ended: %v", name, err)
		}
	}
}
