package supervisor

import (
	"bufio"
	"encoding/gob"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync/atomic"
	"syscall"
)

const modeArgument = "__supervisor"

var mainWasOffered atomic.Bool

func requested() bool { return len(os.Args) == 2 && os.Args[1] == modeArgument }

func init() {
	// Linux gives orphans to the first thread. As long as that thread starts no
	// command, its list of children is the list of orphans, and short.
	if requested() {
		runtime.LockOSThread()
	}
}

// MainIfRequested turns the process into the supervisor, never to return, if it was
// started as one. Call it first in main, and in TestMain.
func MainIfRequested() {
	mainWasOffered.Store(true)
	if !requested() {
		return
	}
	failure := make(chan error)
	go func() { failure <- supervise() }()
	if err := <-failure; err != nil {
		fmt.Fprintln(os.Stderr, "reprise supervisor:", err)
		os.Exit(1)
	}
	// Unlike os.Exit, this does not linger under the race detector.
	syscall.Exit(0)
}

func supervise() error {
	// Caught rather than ignored, because commands would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	// The decoders share one buffer, so that none reads ahead into the next one's stream.
	fromServer, toServer := bufio.NewReader(inheritedPipe(requestsFD)), inheritedPipe(eventsFD)
	requests, events := gob.NewDecoder(fromServer), gob.NewEncoder(toServer)
	var config Config
	if err := requests.Decode(&config); err != nil {
		return fmt.Errorf("only a server can start a supervisor: %w", err)
	}
	k, err := newKeeper(config, events)
	if err != nil {
		return events.Encode(greeting{Error: err.Error()})
	}
	if err := events.Encode(greeting{Identity: k.claim.identity}); err != nil {
		return err
	}
	for {
		var batch []request
		if requests.Decode(&batch) != nil {
			k.shutDown()
			return k.claim.release()
		}
		k.handle(batch)
		if endsInDetach(batch) {
			k.changeServer(requests, gob.NewEncoder(toServer))
			requests = gob.NewDecoder(fromServer)
		}
	}
}

func inheritedPipe(fd int) *os.File {
	syscall.CloseOnExec(fd)
	_ = syscall.SetNonblock(fd, true) // a bad descriptor shows at the first read
	return os.NewFile(uintptr(fd), "pipe between server and supervisor")
}
