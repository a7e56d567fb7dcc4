package cli

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"syscall"
	"testing"
)

func TestTheDemoDoesWhatItsGuideSays(t *testing.T) {
	t.Parallel()
	demo := (&terminal{t: t}).background("", "demo", "--port", "0", "--restart-after", "1s")
	guide := demo.stdout
	guide.await("Ctrl-C stops")
	term := &terminal{t: t, flags: []string{"--server", guide.await(`REPRISE_SERVER=(\S+)`)[1]}}

	flaky := guide.await(`status (\d+) +# a task that failed`)[1]
	term.ok("wait", flaky)
	term.ok("status", flaky).shows("attempt 1 +failed", "attempt 2 +succeeded")
	suspended := guide.await(`recover (\d+)`)[1]
	term.fails(exitFailure, "wait", suspended).stdout.shows("State +suspended", "no rate for CHF")
	term.ok("recover", suspended, "--wait")
	asking := guide.await(`approve (\d+) review`)[1]
	term.background("", "wait", asking).stderr.await("asks: Publish 42 new prices")
	term.ok("approve", asking, "review", "--wait")

	load := term.background("", "wait", guide.await(`status (\d+) +# a nightly load`)[1])
	load.stderr.await("check-sources")
	leader := guide.await(`kill -9 (\d+) +# the leader, (\w+)`)
	pid, _ := strconv.Atoi(leader[1])
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	pids := guide.await(leader[2] + ` is started again; the pids are now n1 (\d+), n2 (\d+), n3 (\d+)`)[1:]
	load.exits(exitSuccess)

	demo.interrupt()
	if complaint := demo.exits(exitSuccess).stderr.String(); complaint != "" {
		t.Error(complaint)
	}
	for _, text := range pids {
		if pid, _ := strconv.Atoi(text); syscall.Kill(pid, 0) == nil {
			t.Errorf("process %d is left", pid)
		}
	}
	if _, err := os.Stat(guide.await(`(\S+)/n1/server.log`)[1]); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder is left: %v", err)
	}
}
