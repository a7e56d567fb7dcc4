package fsm_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/codec"
	"github.com/reprise/reprise/internal/verify/sim"
)

func TestASnapshotHoldsALargeRunInSmallRecords(t *testing.T) {
	const tasks, outputBytes = 321, 1000
	var file strings.Builder
	for i := range tasks {
		fmt.Fprintf(&file, "{name: t%d, command: ok out=%s},", i, strings.Repeat("x", outputBytes))
	}
	s := sim.Unchecked(t)
	id := s.Run("{name: w, tasks: [" + file.String() + "]}")
	m := fsm.New()
	for i, entry := range s.Log() {
		_, err := m.Apply(uint64(i)+1, entry)
		s.Must(err)
	}
	s.Is(s.Get(id).State, "succeeded")
	written := snapshotOf(t, m)

	_, records, _ := bytes.Cut(written, []byte("\n"))
	var large int
	for decoder, record := codec.NewDecoder(bytes.NewReader(records[1:])), new(codec.Raw); decoder.Decode(record) == nil; {
		if len(*record) > tasks*outputBytes {
			large++
		}
	}
	s.Is(large, "1") // the definition
	s.Is(len(written) > 2*tasks*outputBytes, "true")

	restored := fsm.New()
	s.Must(restored.Restore(bytes.NewReader(written)))
	s.Is(bytes.Equal(snapshotOf(t, restored), written), "true")
}
