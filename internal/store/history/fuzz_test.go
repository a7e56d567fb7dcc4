package history

import (
	"bytes"
	"errors"
	"testing"
	"time"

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

func FuzzAnyQuestionOfAPeerFindsOnlyWhatMatches(f *testing.F) {
	g := newGroup(f, "n1")
	g.Apply(`{name: w, tags: [x], params: {region: eu}, tasks: [{name: a, command: ok then fail then ok}]}`)
	g.runMany("w", 12)
	n := g.follower("n1")
	n.holds(12)
	for _, q := range []question{
		{Counts: true, Queries: []query{{Limit: 5, Before: 9, Filter: Filter{Tags: []string{"x"}, Params: map[string]string{"region": "eu"}}}}},
		{Queries: []query{{Limit: 5, Detail: Whole, Filter: Filter{States: []model.RunState{model.RunFailed}, Date: "2027-03-01", Since: 1}}}},
		{Queries: []query{{IDs: []model.RunID{3, 40}}}},
		{Step: &position{AfterBatch: 1, After: 2}},
	} {
		encoded, err := codec.Marshal(q)
		must(f, err)
		f.Add(encoded)
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var q question
		if codec.Unmarshal(encoded, &q) != nil {
			return
		}
		q.Through = 0 // or it would wait for that batch
		_, err := n.askNode(t.Context(), "n1", &q)
		must(t, err)
		for _, asked := range q.Queries {
			runs, _, err := n.Find(t.Context(), asked.Filter, asked.Before, 20, Whole)
			must(t, err)
			for _, r := range runs {
				if !asked.Filter.Matches(r) {
					t.Errorf("%+v finds run %s", asked.Filter, r.ID)
				}
			}
		}
	})
}

func FuzzTheTimesOfAFilterAreInOrderAndItsDateReadsBack(f *testing.F) {
	f.Add("2h", "2027-03-01", "2027-3-1")
	f.Add("2027-02-01 08:00", "2027-03-01T10:00:00+02:00", "")
	now := sim.Epoch.Add(time.Hour)
	f.Fuzz(func(t *testing.T, since, until, date string) {
		var first, again Filter
		if first.SetTimes(since, until, date, now) != nil {
			return
		}
		if until != "" && (first.Until == 0 || first.Until < first.Since) {
			t.Errorf("since %q and until %q give %d and %d", since, until, first.Since, first.Until)
		}
		if err := again.SetTimes("", "", first.Date, now); err != nil || again.Date != first.Date {
			t.Errorf("the date %q gives %q, and that gives %q, %v", date, first.Date, again.Date, err)
		}
	})
}
