package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/reprise/reprise/internal/server/node"
)

const (
	// reloadVariable gives a reloadMessage to the check and to the new server.
	reloadVariable = "REPRISE_RELOAD"
	checkFlag      = "check"
	checkPassed    = "the settings are sound"
	checkTimeout   = 30 * time.Second
)

type reloadMessage struct {
	Predecessor *node.Predecessor
	// Stop passes on a SIGTERM that came too late to call the reload off.
	Stop bool
}

// takeReloadMessage returns the zero message at an ordinary start.
func takeReloadMessage() (message reloadMessage, err error) {
	text, found := os.LookupEnv(reloadVariable)
	if !found {
		return message, nil
	}
	if err := json.Unmarshal([]byte(text), &message); err != nil {
		return message, fmt.Errorf("%s is for the server's own use: %w", reloadVariable, err)
	}
	return message, os.Unsetenv(reloadVariable)
}

func (m reloadMessage) environment() []string {
	text, _ := json.Marshal(m) // it holds only plain values
	return append(os.Environ(), reloadVariable+"="+string(text))
}

// prepareReload returns the path of a binary that has passed the check, and to which the node can be left.
func prepareReload(ctx context.Context, n *node.Node) (string, error) {
	// By the name under which it was started, so that a link that has been moved is followed.
	binary, err := exec.LookPath(os.Args[0])
	if err != nil {
		return "", err
	}
	return binary, n.PrepareReload(ctx, func() error { return checkSuccessor(ctx, binary, n.AsPredecessor()) })
}

func checkSuccessor(ctx context.Context, binary string, predecessor node.Predecessor) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	check := exec.CommandContext(ctx, binary, slices.Concat(os.Args[1:], []string{"--" + checkFlag})...)
	check.Env, check.WaitDelay = reloadMessage{Predecessor: &predecessor}.environment(), time.Second
	output, err := check.CombinedOutput()
	said, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\nUsage:")
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("%s did not finish its check: %w", binary, ctx.Err())
	case err != nil:
		return fmt.Errorf("%s failed its check (%w): %.2000s", binary, err, said)
	case !strings.HasSuffix(said, checkPassed):
		return fmt.Errorf("%s does not answer --%s as a server does: %.200q", binary, checkFlag, said)
	}
	return nil
}

// replaceProcess leaves the node to the binary. It returns only with an error, and the
// commands then end with this process.
func replaceProcess(ctx context.Context, n *node.Node, binary string) error {
	predecessor, err := n.Leave()
	if err != nil {
		return err
	}
	// Unlike catching, ignoring lasts through the exec, until the new server is ready for a SIGHUP.
	signal.Ignore(syscall.SIGHUP)
	// From here a signal to stop ends the process, where it would otherwise be lost.
	signal.Reset(os.Interrupt, syscall.SIGTERM)
	environment := reloadMessage{Predecessor: &predecessor, Stop: ctx.Err() != nil}.environment()
	return errors.Join(fmt.Errorf("cannot run %s", binary), syscall.Exec(binary, os.Args, environment))
}
