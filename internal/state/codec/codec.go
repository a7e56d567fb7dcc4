// Package codec is the one CBOR dialect of the log, of snapshots and of the calls between nodes.
package codec

import (
	"io"

	"github.com/fxamacker/cbor/v2"
)

// Raw is a value that is already encoded.
type Raw = cbor.RawMessage

const mostElements = 1 << 24

// Keys are sorted so that equal states give equal bytes. Invalid UTF-8 is let through
// because a task's output may hold any bytes, and an entry that could be written but
// not read would halt every node.
var (
	encoding = must(cbor.EncOptions{Sort: cbor.SortBytewiseLexical}.EncMode())
	decoding = must(cbor.DecOptions{
		ExtraReturnErrors: cbor.ExtraDecErrorUnknownField,
		UTF8:              cbor.UTF8DecodeInvalid,
		FieldNameMatching: cbor.FieldNameMatchingCaseSensitive,
		MaxArrayElements:  mostElements,
		MaxMapPairs:       mostElements,
	}.DecMode())
)

func must[T any](mode T, err error) T {
	if err != nil {
		panic(err)
	}
	return mode
}

// Marshal encodes v.
func Marshal(v any) ([]byte, error) { return encoding.Marshal(v) }

// Unmarshal decodes data into v, refusing fields that v lacks.
func Unmarshal(data []byte, v any) error { return decoding.Unmarshal(data, v) }

// NewEncoder writes a sequence of values.
func NewEncoder(w io.Writer) *cbor.Encoder { return encoding.NewEncoder(w) }

// NewDecoder reads a sequence of values.
func NewDecoder(r io.Reader) *cbor.Decoder { return decoding.NewDecoder(r) }
