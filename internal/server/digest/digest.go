// Package digest notices a replica whose state has parted from the others'.
//
// Equal logs should give equal states, so a difference means a bug or faulty memory. Each
// node hashes its snapshot after the same entries, and the leader compares the hashes.
package digest

import (
	"crypto/sha256"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/reprise/reprise/internal/state/codec"
)

// Path is where a node serves its digests to the leader.
const Path = "/digests"

const (
	// kept is enough that nodes which skip some digests still have one in common.
	kept = 16
	// hashingDelay lets tasks start first: a digest falls due at a round time, as most schedules do.
	hashingDelay = 500 * time.Millisecond
)

// digest is the hash of a replica's snapshot after one entry.
type digest struct {
	Index uint64            `cbor:"1,keyasint"`
	Sum   [sha256.Size]byte `cbor:"2,keyasint"`
}

// Recent holds a replica's latest digests. The zero value is ready to use.
type Recent struct {
	hashing sync.Mutex
	mu      sync.Mutex
	digests []digest
}

// Take hashes a snapshot in the background, unless the one before is still being hashed.
// It must be called between the entry at index and the next.
func (r *Recent) Take(index uint64, snapshot func() io.WriterTo) {
	if !r.hashing.TryLock() {
		return
	}
	state := snapshot()
	time.AfterFunc(hashingDelay, func() {
		defer r.hashing.Unlock()
		hash := sha256.New()
		if _, err := state.WriteTo(hash); err != nil {
			return // the next real snapshot fails too, and says why
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.digests = append(r.digests[max(len(r.digests)-kept+1, 0):], digest{index, [sha256.Size]byte(hash.Sum(nil))})
	})
}

func (r *Recent) list() []digest {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.digests)
}

// ServeHTTP answers the leader.
func (r *Recent) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	_ = codec.NewEncoder(w).Encode(r.list()) // a leader that hears nothing asks again
}
