package output

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/reprise/reprise/internal/limits"
)

// An agent's store has the servers as its peers, and sends to them as a server would to a second
// node. It shares no file between outputs, because a server must know whose each blob is.

// forwardedSilence allows for a server that answers only when a second one has a large file too.
const forwardedSilence = 10 * time.Minute

// ErrNotOwn means that an agent has sent a blob that no attempt of its own can have made.
var ErrNotOwn = errors.New("it does not belong to an attempt of this agent")

// resumeForwarding sends what an earlier process could not. The attempts that kept files then have failed.
func (s *Store) resumeForwarding() {
	for _, e := range s.logs.list(anyEntry) {
		s.sendSoon([]string{e.Name})
	}
	for _, e := range s.kept.list(anyEntry) {
		s.Discard([]string{e.Name})
	}
}

func (s *Store) sendSoon(names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = append(s.ended, names...)
}

func (s *Store) dropForwarded(names []string) {
	if !s.forwards {
		return
	}
	for _, name := range names {
		_ = s.shelfOf(name).remove(name, false) // one that stays is found again at the next start
	}
}

// Sender says which blobs an agent may send.
type Sender interface {
	// Printed reports whether the attempt with that token is or was the agent's.
	Printed(token uint64) (bool, error)
	// Keeps reports whether the file is of an attempt that the agent is running.
	Keeps(file KeptFile) (bool, error)
}

// ReceiveFromAgent stores what an agent's store sends, and returns once its kept files are on two nodes.
// Output that the agent may not send is dropped, or that of a long-gone attempt would hold up all the rest.
func (s *Store) ReceiveFromAgent(ctx context.Context, stream io.Reader, sender Sender) error {
	var ended, kept []string
	defer func() { s.sendSoon(ended) }()
	err := s.receive(tar.NewReader(stream), func(e *entry) (admitted bool, err error) {
		e.written = time.Now() // which decides what is deleted first
		if token, isLog := tokenOfLog(e.Name); isLog && e.bytes <= s.bounds.attemptBytes+trailerBytes {
			if admitted, err = sender.Printed(token); admitted && e.sealed {
				ended = append(ended, e.Name)
			}
			return admitted, err
		}
		if file, isKept := parseKept(e.Name); isKept && file.Number < limits.KeptFiles && e.bytes <= limits.KeptBytes {
			if admitted, err = sender.Keeps(file); admitted || err != nil {
				kept = append(kept, e.Name)
				return admitted, err
			}
		}
		return false, ErrNotOwn
	})
	if err != nil || len(kept) == 0 {
		return err
	}
	return s.Secure(ctx, kept)
}

func tokenOfLog(name string) (token uint64, ok bool) {
	_, err := fmt.Sscanf(name, "%d"+logSuffix, &token)
	return token, err == nil && logName(token) == name
}

func parseKept(name string) (file KeptFile, ok bool) {
	_, err := fmt.Sscanf(name, keptFormat, &file.Run, &file.Token, &file.Number)
	return file, err == nil && file.Number >= 0 && file.Name() == name
}
