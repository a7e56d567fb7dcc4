package localcluster

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// parentArgument makes the test binary a process that starts a child and never ends it.
const parentArgument = "be-a-parent"

func TestMain(m *testing.M) {
	if slices.Contains(os.Args, parentArgument) {
		child := exec.Command("sleep", "600")
		child.Stdout = os.Stdout
		p, err := startProcess(child)
		if err != nil {
			panic(err)
		}
		fmt.Println(child.Process.Pid)
		<-p.ended
		return
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAChildEndsWhenItsParentIsKilled(t *testing.T) {
	output, input, err := os.Pipe()
	must(t, err)
	defer output.Close()
	parent := exec.Command(os.Args[0], parentArgument)
	parent.Stdout = input
	must(t, parent.Start())
	input.Close()
	lines := bufio.NewReader(output)
	var child int
	_, err = fmt.Fscanln(lines, &child)
	must(t, err)
	must(t, parent.Process.Kill())
	_ = parent.Wait()

	// The child is the pipe's last writer.
	must(t, output.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := io.ReadAll(lines); err != nil {
		_ = syscall.Kill(child, syscall.SIGKILL)
		t.Fatalf("the child lives on: %v", err)
	}
}

func TestAReservedPortIsNotGivenAgain(t *testing.T) {
	first, err := ReservePort(0)
	must(t, err)
	defer first.Release()
	second, err := ReservePort(first.lock.LocalAddr().(*net.UDPAddr).Port)
	must(t, err)
	defer second.Release()
	if first.Address() == second.Address() {
		t.Errorf("%s was given twice", first.Address())
	}
}

func TestANodeThatCannotStartIsReportedWithItsLog(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	// echo prints its arguments and ends.
	echo, err := exec.LookPath("echo")
	must(t, err)
	_, err = Start(ctx, Config{
		Binary: echo, Nodes: 2,
		Route:   func(from, to *Node) (string, error) { return from.ID + "-to-" + to.ID, nil },
		Prepare: func(n *Node) { n.Flags = append(n.Flags, "--extra") },
	})
	if err == nil || !strings.Contains(err.Error(), "n1 is not running") || !strings.Contains(err.Error(), ",n2=n1-to-n2 --extra") {
		t.Errorf("got %v", err)
	}
}
