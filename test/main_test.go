// Package test runs the real binary: clusters of server processes that are killed,
// frozen and restarted while they run real commands.
package test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// binary is the path of the reprise executable that TestMain built.
var binary string

func TestMain(m *testing.M) {
	// The tests mostly wait, for elections and leases, so more can run than there are cores.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	flag.Parse()
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) error {
	dir, err := os.MkdirTemp("", "reprise-test-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "reprise")
	if output, err := exec.Command("go", "build", "-o", binary, "../cmd/reprise").CombinedOutput(); err != nil {
		return fmt.Errorf("build reprise: %w\n%s", err, output)
	}
	m.Run() // its result becomes the exit code when TestMain returns
	return nil
}
