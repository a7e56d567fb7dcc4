package protocol

import (
	"bytes"
	"errors"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/reprise/reprise/internal/exec/reconciler"
	"github.com/reprise/reprise/internal/exec/runner"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

func encode(t testing.TB, message any) []byte {
	data, err := Marshal(message)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func FuzzAnAgentBeginsOnlyWhatItsNewestAnswerAssigns(f *testing.F) {
	lease := Lease{Boot: 1, Leased: true, Reachable: true}
	assigning := Answer{
		Status: Status{Index: 5, Format: command.Format, Lease: lease, Attempts: map[model.FencingToken]AttemptStatus{7: {Task: model.TaskRef{Run: 3}}}},
		New:    []Attempt{{Attempt: runner.Attempt{Token: 7}, Inputs: 9}}, Checkpoints: map[model.FencingToken]string{7: "41"},
		Inputs: map[uint64]cbor.RawMessage{9: encode(f, Inputs{Env: map[string]string{"A": "b"}, Files: []model.File{{Name: "a"}}})},
	}
	withdrawing := Answer{Status: Status{Index: 6, Format: command.Format, Lease: lease}}
	f.Add(encode(f, assigning), encode(f, assigning))
	f.Add(encode(f, assigning), encode(f, withdrawing))
	f.Add(encode(f, withdrawing), encode(f, assigning))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		replica := NewReplica(1)
		var newest Status
		for _, data := range [][]byte{first, second} {
			var answer Answer
			if Unmarshal(data, &answer) != nil || replica.Take(&answer) != nil {
				return
			}
			if answer.Status.Index >= newest.Index {
				newest = answer.Status
			}
			for token := range replica.Poll().Attempts {
				if _, assigned := newest.Attempts[token]; !assigned {
					t.Errorf("it holds attempt %d under %+v", token, newest)
				}
			}
			replica.Read(func(view reconciler.View) {
				for _, begun := range reconciler.NewReconciler("a1", 1).Reconcile(view, true).Begin {
					if status, assigned := newest.Attempts[model.FencingToken(begun.Token)]; !assigned || status.Task != begun.Task || newest.Lease.Boot != 1 {
						t.Errorf("it begins attempt %d of %v under %+v", begun.Token, begun.Task, newest)
					}
				}
			})
		}
	})
}

// A reported command that the log could not read back would halt every server.
func FuzzWhatAnAgentReportsFitsTheLog(f *testing.F) {
	task := model.TaskRef{Run: 3}
	f.Add(encode(f, ReportOf([]command.Command{
		{Renew: &command.Renew{Node: "a1", Boot: 1, Profile: model.Profile{Slots: 1, Labels: map[string]string{"a": "b"}}}},
		{Save: &command.Save{Task: task, Token: 7, Checkpoint: "41"}},
		{Finish: &command.Finish{Task: task, Token: 7, Tail: "\xff", Outputs: map[string]string{"rows": "5"}, Files: []model.File{{Name: "a"}}}},
		{Expire: &command.Expire{Node: "a1"}},
	})))
	f.Fuzz(func(t *testing.T, data []byte) {
		var report Report
		if Unmarshal(data, &report) != nil {
			return
		}
		for _, item := range report.Items {
			sent := command.Command{Renew: item.Renew, Expire: item.Expire, Finish: item.Finish, Save: item.Save}
			encoded, err := sent.Encode()
			if err != nil {
				continue // the report is refused
			}
			joined, badJoin := command.Join(command.Format, 1, []command.Encoded{encoded})
			entry, badEntry := command.Decode(joined)
			if err := errors.Join(badJoin, badEntry); err != nil {
				t.Fatal(err)
			}
			if read := ReportOf(entry.Commands).Items[0]; !bytes.Equal(encode(t, read), encode(t, item)) {
				t.Errorf("%x was read from the log as %x", encode(t, item), encode(t, read))
			}
		}
	})
}
