package pmcmd

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/reprise/reprise/client"
)

// Exit is one of pmcmd's exit codes.
type Exit int

const (
	exitSuccess           Exit = 0
	exitUnreachable       Exit = 1
	exitNotFound          Exit = 2
	exitRunFailed         Exit = 3
	exitUsage             Exit = 4
	exitInternal          Exit = 5
	exitStopFailed        Exit = 6
	exitBadPassword       Exit = 7
	exitNotPermitted      Exit = 8
	exitTimedOut          Exit = 9
	exitRecoveryFailed    Exit = 12
	exitUserEmpty         Exit = 13
	exitPasswordEmpty     Exit = 14
	exitUserMissing       Exit = 15
	exitPasswordMissing   Exit = 16
	exitParamFileMissing  Exit = 17
	exitParamFileUnusable Exit = 18
	exitNotUnique         Exit = 22
	exitCanceled          Exit = 25
)

// A failure is an error that knows its exit code.
type failure struct {
	error
	code Exit
}

func failf(code Exit, format string, args ...any) error {
	return failure{fmt.Errorf(format, args...), code}
}

// exitFor returns the code for an error. Refused is the code for a request that the
// cluster understood and turned down.
func exitFor(err error, refused Exit) Exit {
	if known, ok := errors.AsType[failure](err); ok {
		return known.code
	}
	switch status := client.StatusOf(err); {
	case errors.Is(err, client.ErrOutcomeUnknown):
		return exitTimedOut
	case errors.Is(err, context.Canceled):
		return exitCanceled
	case errors.Is(err, client.ErrUnreachable), status >= http.StatusBadGateway:
		return exitUnreachable
	case status == http.StatusUnauthorized:
		return exitBadPassword
	case status == http.StatusForbidden:
		return exitNotPermitted
	case status == http.StatusNotFound:
		return exitNotFound
	case status == http.StatusInternalServerError:
		return exitInternal
	}
	return refused
}
