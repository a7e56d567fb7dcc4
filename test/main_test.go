// Package test runs the real binary: clusters of server processes that are killed,
// frozen and restarted while they run real commands.
package test

import (
	"flag"
	"os"
	"os/signal"
	"syscall"
	"testing"

	"github.com/reprise/reprise/test/internal/built"
)

// binary is the path of the reprise executable that TestMain built.
var binary string

func TestMain(m *testing.M) {
	// The tests mostly wait, for elections and leases, so more can run than there are cores.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	flag.Parse()
	// Under nohup the servers would inherit an ignored SIGHUP. They do not inherit a caught one.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	built.Main(m, &binary)
}
