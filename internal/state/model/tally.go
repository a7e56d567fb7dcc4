package model

import "github.com/reprise/reprise/internal/state/codec"

// Counts by state or reason are stored as arrays. The lengths that the first format
// wrote are fixed here, and a later constant takes room only once it has been counted,
// so adding one changes neither an older format's snapshot nor its digest. The decoder
// fills the rest of a short array with zeros.
const (
	firstRunStates   = 12
	firstSkipReasons = 4
)

// ByRunState is a count for each RunState.
type ByRunState [RunStates]int64

// MarshalCBOR implements cbor.Marshaler.
func (c ByRunState) MarshalCBOR() ([]byte, error) { return marshalCounts(c[:], firstRunStates) }

// BySkipReason is a count for each SkipReason.
type BySkipReason [SkipReasons]int64

// MarshalCBOR implements cbor.Marshaler.
func (c BySkipReason) MarshalCBOR() ([]byte, error) { return marshalCounts(c[:], firstSkipReasons) }

func marshalCounts(counts []int64, atLeast int) ([]byte, error) {
	for len(counts) > atLeast && counts[len(counts)-1] == 0 {
		counts = counts[:len(counts)-1]
	}
	return codec.Marshal(counts)
}
