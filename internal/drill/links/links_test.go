package links

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/localcluster"
)

func TestCutHoldsOneDirectionBackUntilItHeals(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	defer listener.Close()
	network := New()
	defer network.Close()
	address, err := network.Route(&localcluster.Node{ID: "a"}, &localcluster.Node{ID: "b", RaftAddr: listener.Addr().String()})
	must(err)

	network.Cut("b", "a")
	a, err := net.Dial("tcp", address)
	must(err)
	defer a.Close()
	b, err := listener.Accept()
	must(err)
	_, err = io.WriteString(a, "?")
	must(err)
	_, err = io.ReadFull(b, make([]byte, 1))
	must(err)
	_, err = io.WriteString(b, "answer")
	must(errors.Join(err, b.Close(), a.SetReadDeadline(time.Now().Add(100*time.Millisecond))))
	if got, err := io.ReadAll(a); len(got) > 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the cut passed %q, %v; want silence", got, err)
	}

	network.Heal()
	must(a.SetReadDeadline(time.Time{}))
	if got, err := io.ReadAll(a); string(got) != "answer" || err != nil {
		t.Errorf("after the healing came %q, %v", got, err)
	}
}
