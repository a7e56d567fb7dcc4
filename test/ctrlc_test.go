package test

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func TestDemoLeavesNothingAfterCtrlC(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	temporary := t.TempDir()
	demo := exec.CommandContext(ctx, binary, "demo", "--port", "0")
	demo.Env = append(os.Environ(), "TMPDIR="+temporary)
	output, err := demo.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	demo.Stderr = demo.Stdout
	if err := demo.Start(); err != nil {
		t.Fatal(err)
	}
	var printed string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		printed += lines.Text() + "\n"
		if strings.Contains(lines.Text(), "export REPRISE_SERVER=") {
			if err := demo.Process.Signal(os.Interrupt); err != nil {
				t.Error(err)
			}
		}
	}
	nodes := regexp.MustCompile(`(?m)^\s*n\d\s+(\d+)\s+http`).FindAllStringSubmatch(printed, -1)
	if err := demo.Wait(); err != nil || len(nodes) != 3 || !strings.HasSuffix(printed, "Stopping...\nStopped.\n") {
		t.Fatalf("%v:\n%s", err, printed)
	}
	for _, node := range nodes {
		if pid, _ := strconv.Atoi(node[1]); syscall.Kill(pid, 0) == nil {
			t.Errorf("process %d outlived the demo", pid)
		}
	}
	if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v (%v)", left, err)
	}
}
