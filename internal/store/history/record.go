package history

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/reprise/reprise/internal/state/codec"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// Summary is what is read of an archived run without unpacking it.
type Summary struct {
	ID          model.RunID      `cbor:"1,keyasint"`
	Batch       uint64           `cbor:"2,keyasint"`
	Workflow    model.WorkflowID `cbor:"3,keyasint"`
	Revision    uint32           `cbor:"4,keyasint"`
	Folder      string           `cbor:"5,keyasint"`
	State       model.RunState   `cbor:"6,keyasint"`
	ScheduledAt model.Time       `cbor:"7,keyasint"`
	CreatedAt   model.Time       `cbor:"8,keyasint"`
	StartedAt   model.Time       `cbor:"9,keyasint,omitempty"`
	EndedAt     model.Time       `cbor:"10,keyasint"`
	ExpiresAt   model.Time       `cbor:"11,keyasint"`
	Occurrence  bool             `cbor:"12,keyasint,omitempty"`
	Restarted   bool             `cbor:"13,keyasint,omitempty"`
	Terms       []term           `cbor:"14,keyasint"`
	// Bulk is that of the run, and Parts the number of its parts.
	Bulk  int `cbor:"15,keyasint,omitempty"`
	Parts int `cbor:"16,keyasint,omitempty"`
	// Bytes is about what it takes in the file.
	Bytes int `cbor:"17,keyasint"`
}

// expiry returns the first whole second at which the run has expired.
func (s *Summary) expiry() uint64 { return (uint64(s.ExpiresAt) + 999) / 1000 }

// check requires s to be the summary of r in what it is stored and counted by.
func (s *Summary) check(r *model.Run) error {
	if !s.State.Ended() || s.State != r.State || s.ID != r.ID || s.Workflow != r.Workflow || s.Folder == "" {
		return fmt.Errorf("archived run %s has not ended, or its summary is that of another", s.ID)
	}
	return nil
}

// record is a run as it is stored, sent to a peer and put in a backup. All but its summary is packed.
type record struct {
	Summary Summary `cbor:"1,keyasint"`
	Run     []byte  `cbor:"2,keyasint,omitempty"`
	// Revision is left out if an earlier record of a list has it.
	Revision []byte `cbor:"3,keyasint,omitempty"`
	// Parts are sent after the list of records. Outline says that they are left out.
	Parts   [][]byte `cbor:"-"`
	Outline bool     `cbor:"4,keyasint,omitempty"`
}

type revisionKey struct {
	workflow model.WorkflowID
	number   uint32
}

func (s *Summary) revision() revisionKey { return revisionKey{s.Workflow, s.Revision} }

func (k revisionKey) bytes() []byte { return key(uint64(k.workflow), uint64(k.number)) }

// bytesBesideRun is about what a run's summary, keys and place in the indexes take.
const bytesBesideRun = 300

// recordOf packs a run, without its revision.
func recordOf(r *model.Run, batch uint64) (*record, error) {
	folder, _ := workflow.SplitPath(r.Path)
	outline, parts := divide(r)
	stored := &record{Parts: make([][]byte, len(parts)), Summary: Summary{
		ID: r.ID, Batch: batch, Workflow: r.Workflow, Revision: r.RevisionNumber, Folder: folder, State: r.State,
		ScheduledAt: r.ScheduledAt, CreatedAt: r.CreatedAt, StartedAt: r.StartedAt, EndedAt: r.EndedAt, ExpiresAt: r.ExpiresAt(),
		Occurrence: r.IsForOccurrence(), Restarted: r.RestartedAs != 0, Terms: storedTerms(r), Bulk: r.Bulk(), Parts: len(parts),
	}}
	var err error
	stored.Run, err = pack(outline)
	stored.Summary.Bytes = len(stored.Run) + bytesBesideRun
	for i := 0; i < len(parts) && err == nil; i++ {
		stored.Parts[i], err = pack(&parts[i])
		stored.Summary.Bytes += len(stored.Parts[i])
	}
	return stored, err
}

// unpacker makes runs from the records of one list, taken in order.
type unpacker map[revisionKey]*model.Revision

func (u unpacker) run(stored *record) (*model.Run, error) {
	key := stored.Summary.revision()
	if u[key] == nil {
		revision := &model.Revision{}
		if err := unpack(stored.Revision, revision); err != nil {
			return nil, fmt.Errorf("the definition of archived run %s: %w", stored.Summary.ID, err)
		}
		if revision.Definition == nil {
			return nil, fmt.Errorf("archived run %s has no definition", stored.Summary.ID)
		}
		revision.Link()
		u[key] = revision
	}
	r := &model.Run{Revision: u[key], Path: u[key].Definition.Path()}
	err := unpack(stored.Run, r)
	if err == nil {
		err = fillIn(r, stored.Parts)
	}
	if err != nil {
		return nil, fmt.Errorf("archived run %s: %w", stored.Summary.ID, err)
	}
	return r, nil
}

// The options are valid, so neither can fail.
var (
	packer = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(256<<10))
		return encoder
	})
	depacker = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(1<<30))
		return decoder
	})
)

// worthPacking is the size from which zstd gains more than it costs.
const worthPacking = 512

// zstdMagic begins a frame, and no CBOR map.
var zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}

func pack[T any](value *T) ([]byte, error) {
	encoded, err := codec.Marshal(value)
	if len(encoded) < worthPacking {
		return encoded, err
	}
	return packer().EncodeAll(encoded, nil), err
}

func unpack[T any](stored []byte, into *T) (err error) {
	if bytes.HasPrefix(stored, zstdMagic) {
		if stored, err = depacker().DecodeAll(stored, nil); err != nil {
			return err
		}
	}
	return codec.Unmarshal(stored, into)
}

var (
	errDamaged = errors.New("the archive is damaged")
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// checksum covers the key too, so that a value under the wrong one is noticed. Bolt checks neither.
func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value)
}

func seal(key, value []byte) []byte {
	return binary.BigEndian.AppendUint32(value[:len(value):len(value)], checksum(key, value))
}

func unseal(key, sealed []byte) ([]byte, error) {
	end := len(sealed) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(sealed[end:]) != checksum(key, sealed[:end]) {
		return nil, fmt.Errorf("%w: record %x is missing or fails its checksum", errDamaged, key)
	}
	return sealed[:end], nil
}

// key joins numbers so that keys sort as the numbers do.
func key(numbers ...uint64) []byte {
	joined := make([]byte, 0, 8*len(numbers))
	for _, n := range numbers {
		joined = binary.BigEndian.AppendUint64(joined, n)
	}
	return joined
}

// numberAt returns one of the numbers of a key.
func numberAt(key []byte, i int) uint64 { return binary.BigEndian.Uint64(key[8*i:]) }
