// Package built gives a package of tests the real binary, and that of the last release.
package built

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const program = "github.com/reprise/reprise/cmd/reprise"

// dir holds what is built, for as long as the tests run.
var dir string

// Main is the body of a TestMain. It builds reprise, stores its path in binary and runs the tests.
func Main(m *testing.M, binary *string) {
	if err := buildAndRun(m, binary); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M, binary *string) (err error) {
	dir, err = os.MkdirTemp("", "reprise-test-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	*binary = filepath.Join(dir, "reprise")
	if err := run(".", "go", "build", "-o", *binary, program); err != nil {
		return err
	}
	m.Run() // its result becomes the exit code when TestMain returns
	return nil
}

func run(folder, name string, args ...string) error {
	cmd := exec.Command(name, args...)
	cmd.Dir = folder
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}
