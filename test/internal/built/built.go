// Package built gives a package of tests the real binary.
package built

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Main is the body of a TestMain. It builds reprise, stores its path in binary and runs the tests.
func Main(m *testing.M, binary *string) {
	if err := buildAndRun(m, binary); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M, binary *string) error {
	dir, err := os.MkdirTemp("", "reprise-test-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	*binary = filepath.Join(dir, "reprise")
	if output, err := exec.Command("go", "build", "-o", *binary, "github.com/reprise/reprise/cmd/reprise").CombinedOutput(); err != nil {
		return fmt.Errorf("build reprise: %w\n%s", err, output)
	}
	m.Run() // its result becomes the exit code when TestMain returns
	return nil
}
