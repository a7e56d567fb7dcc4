package history

import (
	"bytes"
	"errors"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/codec"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

func FuzzWhatPassesTheCheckCanBeRestored(f *testing.F) {
	s := sim.Unchecked(f)
	s.Apply(plain)
	id, machine := s.Start("w"), fsm.New()
	for i, entry := range s.Log() {
		_, err := machine.Apply(uint64(i)+1, entry)
		s.Must(err)
	}
	var run *model.Run
	machine.Read(func(view fsm.View) { run = view.Run(id) })
	stored, err := recordOf(run, 1)
	s.Must(err)
	stored.Revision, err = pack(run.Revision)
	var archive bytes.Buffer
	s.Must(errors.Join(err, codec.NewEncoder(&archive).Encode([]record{*stored}), codec.NewEncoder(&archive).Encode([]record{})))
	_, err = Check(bytes.NewReader(archive.Bytes()), machine)
	s.Must(err)
	f.Add(archive.Bytes())
	f.Fuzz(func(t *testing.T, archive []byte) {
		if _, err := Check(bytes.NewReader(archive), machine); err == nil {
			must(t, Restore(bytes.NewReader(archive), machine, t.TempDir()))
		}
	})
}
