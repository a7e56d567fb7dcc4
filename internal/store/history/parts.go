package history

import (
	"fmt"
	"maps"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/reprise/reprise/internal/state/model"
)

// A large run is packed, stored and sent as an outline and some parts. The collector cannot interrupt
// the copying of one large buffer, so every goroutine of the node would wait for it. And a list of
// runs needs only their outlines.

// partBytes is the bulk from which a run is divided, and about that of a part.
const partBytes = 1 << 20

// part holds the tasks that follow those of the part before, or some events.
type part struct {
	Tasks  []model.Task                 `cbor:"1,keyasint,omitempty"`
	Events map[string]map[string]string `cbor:"2,keyasint,omitempty"`
}

// divide returns r itself and no parts if it is small.
func divide(r *model.Run) (outline *model.Run, parts []part) {
	if r.Bulk() <= partBytes {
		return r, nil
	}
	filled := 0
	partFor := func(bytes int) *part {
		if filled += bytes; filled > partBytes || len(parts) == 0 {
			parts, filled = append(parts, part{Events: map[string]map[string]string{}}), bytes
		}
		return &parts[len(parts)-1]
	}
	outline = new(*r)
	outline.Tasks, outline.Events = slices.Clone(r.Tasks), nil
	for i := range outline.Tasks {
		t := &outline.Tasks[i]
		p := partFor(t.Bulk())
		p.Tasks = append(p.Tasks, *t)
		t.Attempts, t.Outputs, t.Checkpoint, t.Set = nil, nil, "", nil
		if item := t.Item; item != nil {
			t.Item = &model.Item{Of: item.Of, Number: item.Number}
		}
	}
	for name, data := range r.Events {
		partFor(model.BulkOf(data)).Events[name] = data
	}
	return outline, parts
}

// fillIn makes an outline whole.
func fillIn(outline *model.Run, packed [][]byte) error {
	tasks := outline.Tasks
	for _, stored := range packed {
		var p part
		if err := unpack(stored, &p); err != nil {
			return err
		}
		if tasks = tasks[copy(tasks, p.Tasks):]; outline.Events == nil {
			outline.Events = p.Events
		} else {
			maps.Copy(outline.Events, p.Events)
		}
	}
	return nil
}

// hasParts reports whether parts belong with a record.
func (r *record) hasParts() bool { return r.Summary.Parts > 0 && r.Run != nil && !r.Outline }

func partKey(id model.RunID, i int) []byte { return key(uint64(id), uint64(i)) }

// writeParts sends the parts of records that have just been sent.
func writeParts(to *cbor.Encoder, records []record) error {
	for i := range records {
		for _, packed := range records[i].Parts {
			if err := to.Encode(packed); err != nil {
				return err
			}
		}
	}
	return nil
}

// sendParts is writeParts for records whose parts are still on disk. Each is read when it is sent, so that
// the peer hears of a slow disk in time, and a slow peer holds no transaction open.
func (h *History) sendParts(to *cbor.Encoder, records []record) error {
	for _, r := range records {
		for i := 0; r.hasParts() && i < r.Summary.Parts; i++ {
			var packed []byte
			err := h.try(func(s *store) error {
				return s.view(func(t *tx) (err error) {
					packed, err = t.part(&r.Summary, i)
					return err
				})
			})
			if err == nil {
				err = to.Encode(packed)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// part returns one of a run that an earlier transaction found.
func (t *tx) part(of *Summary, i int) ([]byte, error) {
	if t.has(of.ID) {
		now, err := t.summary(of.ID)
		if err != nil {
			return nil, err
		}
		if now.Batch == of.Batch {
			return copyOf(t.parts, partKey(of.ID, i))
		}
	}
	return nil, fmt.Errorf("run %s has changed or gone", of.ID)
}

// readParts reads what writeParts wrote.
func readParts(from *cbor.Decoder, records []record) error {
	for i := range records {
		for r := &records[i]; r.hasParts() && len(r.Parts) < r.Summary.Parts; {
			var packed []byte
			if err := from.Decode(&packed); err != nil {
				return err
			}
			r.Parts = append(r.Parts, packed)
		}
	}
	return nil
}
