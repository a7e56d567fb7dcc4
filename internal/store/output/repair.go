package output

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/sleep"
)

const (
	// repairDelay lets a node that only restarts come back before its blobs are copied.
	repairDelay = 5 * time.Second
	repairEvery = 10 * time.Minute
	// sweepEvery is how often kept files are judged, which needs no other node's list.
	sweepEvery = time.Minute
	// repairBatch bounds what one failure sets back.
	repairBatch = 1_000
)

// inventory is what a node holds. Damaged blobs are left out.
type inventory struct {
	// Sealed has the length of each sealed blob, and Live the names of those that the node is writing.
	Sealed map[string]int64
	Live   map[string]bool
	// Horizons has the oldestWanted of each shelf, by the suffix of its names.
	Horizons map[string]time.Time

	node string
}

func (s *Store) serveInventory(w http.ResponseWriter, _ *http.Request) {
	own := inventory{
		Sealed: map[string]int64{}, Live: map[string]bool{},
		Horizons: map[string]time.Time{logSuffix: s.logs.oldestWanted(), packSuffix: s.packs.oldestWanted(), keptSuffix: s.kept.oldestWanted()},
	}
	for _, writer := range s.writers() {
		own.Live[writer.name] = true
	}
	for _, shelf := range s.shelves() {
		for _, e := range shelf.list(func(e *entry) bool { return e.sealed && !e.damaged }) {
			own.Sealed[e.Name] = e.Length
		}
	}
	_ = gob.NewEncoder(w).Encode(own) // it fails only if the peer has gone
}

func (s *Store) inventoryOf(ctx context.Context, node string) (*inventory, error) {
	response, err := s.call(ctx, longSilence, http.MethodGet, node, blobsPath, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	theirs := &inventory{node: node}
	return theirs, gob.NewDecoder(response.Body).Decode(theirs)
}

func (i *inventory) has(b Blob) bool {
	length, sealed := i.Sealed[b.Name]
	return i.Live[b.Name] || sealed && length >= b.Length
}

// wants reports whether the node would not delete a blob at once.
func (i *inventory) wants(e entry) bool {
	return e.written.After(i.Horizons[filepath.Ext(e.Name)].Add(time.Second)) // a copy's time is rounded
}

func (s *Store) askForRepair() {
	select {
	case s.repairDue <- struct{}{}:
	default:
	}
}

func (s *Store) keepRepairing(ctx context.Context) {
	repairs, sweeps := time.Tick(repairEvery), time.Tick(sweepEvery)
	s.askForRepair()
	for delay := repairDelay; ; {
		select {
		case <-ctx.Done():
			return
		case <-sweeps:
			_, _ = s.sweep(ctx) // without a quorum the files stay
			continue
		case <-repairs:
		case <-s.repairDue:
		}
		if sleep.For(ctx, delay) != nil {
			return
		}
		err := s.repair(ctx)
		if err == nil || ctx.Err() != nil {
			delay = repairDelay
			continue
		}
		s.logger.Warn("some output or kept files have no second copy yet", "count", s.single.Load(), "error", err)
		delay = min(2*delay, sweepEvery)
		s.askForRepair()
	}
}

// repair fetches each damaged blob again, and sends to a peer each blob that no peer has.
func (s *Store) repair(ctx context.Context) error {
	group := s.group()
	if !s.seals(group) {
		s.single.Store(0)
		return nil
	}
	needed, failure := s.sweep(ctx)
	var peers []*inventory
	for _, node := range group.up() {
		theirs, err := s.inventoryOf(ctx, node)
		if err == nil {
			peers = append(peers, theirs)
		}
		failure = errors.Join(failure, err)
	}
	var single []entry
	for _, shelf := range s.shelves() {
		for _, e := range shelf.list(anyEntry) {
			switch {
			case e.damaged:
				failure = errors.Join(failure, s.fetchAgain(ctx, e, peers))
			case slices.ContainsFunc(peers, func(theirs *inventory) bool { return theirs.Live[e.Name] }):
			case !e.sealed && s.seal(e.Name) != nil:
			case len(group.Peers) > 0 && !slices.ContainsFunc(peers, func(theirs *inventory) bool { return theirs.has(e.Blob) }):
				single = append(single, e)
			}
		}
	}
	return errors.Join(failure, s.makeUp(ctx, single, needed, peers))
}

// makeUp sends blobs to the first peer that takes them, the newest first.
func (s *Store) makeUp(ctx context.Context, single []entry, needed map[string]bool, peers []*inventory) (failure error) {
	wanted := func(theirs *inventory, e entry) bool { return needed[e.Name] || theirs.wants(e) }
	single = slices.DeleteFunc(single, func(e entry) bool {
		return len(peers) > 0 && !slices.ContainsFunc(peers, func(theirs *inventory) bool { return wanted(theirs, e) })
	})
	slices.SortStableFunc(single, func(a, b entry) int { return b.written.Compare(a.written) })
	s.single.Store(int64(len(single)))
	for _, theirs := range peers {
		var left []entry
		for batch := range slices.Chunk(single, repairBatch) {
			var names []string
			var others []entry
			for _, e := range batch {
				if wanted(theirs, e) {
					names = append(names, e.Name)
				} else {
					others = append(others, e)
				}
			}
			if err := s.sendSealed(ctx, theirs.node, names); err != nil {
				left, failure = append(left, batch...), err
				continue
			}
			left = append(left, others...)
			s.single.Add(-int64(len(names)))
		}
		single = left
	}
	if len(single) == 0 {
		return nil
	}
	return failure
}

// fetchAgain does nothing if no peer has the blob.
func (s *Store) fetchAgain(ctx context.Context, damaged entry, peers []*inventory) (err error) {
	for _, theirs := range peers {
		if _, has := theirs.Sealed[damaged.Name]; !has {
			continue
		}
		err = s.fetch(ctx, theirs.node, damaged)
		if err == nil {
			s.logger.Info("a damaged copy was replaced", "blob", damaged.Name, "from", theirs.node)
			return nil
		}
	}
	return err
}

func (s *Store) fetch(ctx context.Context, node string, damaged entry) error {
	response, err := s.call(ctx, longSilence, http.MethodGet, node, blobsPath+damaged.Name, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	e, _ := parseFileName(response.Header.Get(sealHeader))
	if e.Name != damaged.Name || !e.sealed {
		return fmt.Errorf("node %s did not give %s", node, damaged.Name)
	}
	e.bytes, e.written = response.ContentLength, damaged.written
	return s.receiveSealed(e, response.Body)
}
