package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/reprise/reprise/internal/store/disk"
)

// Path is the route of a node's own output, which every build has. Package node serves it.
const Path = "/output"

// ErrArchive means that the archive could not be asked for an output. The node's log has the cause.
var ErrArchive = errors.New("the archive cannot be read")

// Place is where an attempt's output can be read.
type Place struct {
	// Node is empty for the archive.
	Node string
	// Length is how much of the output is there.
	Length int64
}

// FindCopy returns the place that has the most of an output, and stops at one that has all that was printed,
// which may be unknown and is then negative. The Length is zero if none has any. The error is that of a place
// that could not be asked.
func (s *Store) FindCopy(ctx context.Context, origin string, token uint64, printed int64) (best Place, failure error) {
	group := s.group()
	if !group.Shares {
		return best, nil
	}
	nodes := append(group.up(), group.Self)
	if !slices.Contains(nodes, origin) && !slices.ContainsFunc(group.Peers, func(p Peer) bool { return p.ID == origin }) {
		nodes = append(nodes, origin) // a worker holds only its own
	}
	asking, enough := context.WithCancel(ctx)
	defer enough()
	var mu sync.Mutex
	var answers sync.WaitGroup
	for _, node := range nodes {
		answers.Go(func() {
			length, err := s.heldBy(asking, group, node, token)
			mu.Lock()
			defer mu.Unlock()
			failure = errors.Join(failure, err)
			if length > best.Length {
				best = Place{node, length}
			}
			if length == printed {
				enough()
			}
		})
	}
	answers.Wait()
	if s.archive == nil || best.Length > 0 && best.Length >= printed {
		return best, failure
	}
	length, err := s.heldByArchive(ctx, token)
	if err != nil {
		s.logger.Warn("output could not be read from the archive", "error", err)
		return best, errors.Join(failure, ErrArchive)
	}
	if length > best.Length {
		best = Place{Length: length}
	}
	return best, failure
}

func (s *Store) heldBy(ctx context.Context, group Group, node string, token uint64) (int64, error) {
	if node == group.Self {
		return s.held(token)
	}
	response, err := s.call(ctx, shortSilence, http.MethodGet, node, heldPath+strconv.FormatUint(token, 10), nil)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	var length int64
	_, err = fmt.Fscan(response.Body, &length)
	return length, err
}

// CopyFrom is Copy on another node, or in the archive if node is empty.
func (s *Store) CopyFrom(ctx context.Context, w io.Writer, node string, token uint64, offset int64, follow bool) error {
	if node == "" {
		return s.copyArchived(ctx, w, token, offset)
	}
	silence := longSilence
	if follow {
		silence = 0
	}
	response, err := s.call(ctx, silence, http.MethodGet, node, fmt.Sprintf("%s?token=%d&offset=%d&follow=%t", Path, token, offset, follow), nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return disk.Copy(w, response.Body)
}
