package fsm_test

import (
	"bytes"
	"log/slog"
	"testing"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/exec/reconciler"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
	"github.com/reprise/reprise/scheduler"
)

func snapshotOf(t testing.TB, m *fsm.Machine) []byte {
	var buffer bytes.Buffer
	if _, err := m.Snapshot().WriteTo(&buffer); err != nil {
		t.Fatal(err)
	}
	return buffer.Bytes()
}

// samples returns states from the recorded logs, each with the entry that came next: the first that sets some field of a command.
func samples(t testing.TB) (states, entries [][]byte) {
	const longestLog, largestEntry = 900, 8 << 10
	seen := map[string]bool{}
	for _, r := range readRecordings(t, recordingsFile(recordedFormat)) {
		m := fsm.New()
		for i, entry := range r.Entries[:min(len(r.Entries), longestLog)] {
			if len(entry) > largestEntry {
				break
			}
			known := len(seen)
			for _, name := range fieldsSetIn(t, entry) {
				seen[name] = true
			}
			if len(seen) > known {
				states, entries = append(states, snapshotOf(t, m)), append(entries, entry)
			}
			_, err := m.Apply(uint64(i)+1, entry)
			must(t, err)
		}
	}
	return states, entries
}

type silentPeers struct{}

func (silentPeers) InContact(string) bool { return true }
func (silentPeers) Unseen(string) uint64  { return 0 }

// exercise does to a state much of what a cluster would, and requires it to stay storable.
func exercise(t *testing.T, m *fsm.Machine) {
	loop, now := scheduler.New(m, silentPeers{}, slog.New(slog.DiscardHandler)), sim.Epoch.Add(time.Minute)
	for round, act := range []func(model.RunID) command.Command{
		sim.Recover, func(id model.RunID) command.Command { return sim.Restart(id, "") }, sim.Cancel, sim.Recover, sim.Abort, sim.Recover,
	} {
		elapsed := time.Duration(round*round) * time.Second
		commands, _ := loop.Pass(now.Add(elapsed), elapsed)
		m.Read(func(view fsm.View) {
			for r := range view.Runs(0) {
				commands = append(commands, act(r.ID))
				for i := range r.Tasks {
					view.Waiting(r, i)
				}
			}
			for _, node := range view.Nodes() {
				commands = append(commands, command.Command{Forget: &command.Forget{Node: node.ID}})
				for _, a := range reconciler.NewReconciler(node.ID, node.Boot).Reconcile(reconciler.ViewOf(view), true).Begin {
					commands = append(commands, command.Command{Finish: &command.Finish{Task: a.Task, Token: model.FencingToken(a.Token), Result: command.Result(a.Token % 7)}})
				}
			}
		})
		encoded := make([]command.Encoded, len(commands))
		for i := range commands {
			var err error
			encoded[i], err = commands[i].Encode()
			if err != nil {
				t.Fatal(err)
			}
		}
		entry, err := command.Join(command.Format, model.TimeOf(now.Add(elapsed)), encoded)
		if err == nil {
			_, err = m.Apply(uint64(1000+round), entry)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	snapshotOf(t, m)
}

func FuzzApply(f *testing.F) {
	states, entries := samples(f)
	for i, entry := range entries {
		f.Add(uint8(i), entry)
	}
	f.Fuzz(func(t *testing.T, state uint8, entry []byte) {
		m := fsm.New()
		if err := m.Restore(bytes.NewReader(states[int(state)%len(states)])); err != nil {
			t.Fatal(err)
		}
		if _, err := m.Apply(999, entry); err != nil {
			t.Skip("the node halts")
		}
		if err := fsm.New().Restore(bytes.NewReader(snapshotOf(t, m))); err != nil {
			t.Fatalf("the entry left a state that cannot be restored: %v", err)
		}
		exercise(t, m)
	})
}

func FuzzRestore(f *testing.F) {
	states, _ := samples(f)
	for _, state := range states {
		f.Add(state)
	}
	f.Fuzz(func(t *testing.T, snapshot []byte) {
		if m := fsm.New(); m.Restore(bytes.NewReader(snapshot)) == nil {
			exercise(t, m)
		}
	})
}

// Random changes of bytes mostly break the encoding, so this changes each byte that holds a small number.
func TestASnapshotWithAWrongNumberIsRefusedOrHarmless(t *testing.T) {
	s := sim.New(t)
	s.Run(`[{name: w, tasks: [{name: a, workflow: c}, {name: b, command: 1h}, {name: d, command: 1h}]},
		{name: c, suspend_on_error: true, tasks: [{name: a, command: fail}]}]`)
	m := fsm.New()
	for i, entry := range s.Log() {
		_, err := m.Apply(uint64(i)+1, entry)
		s.Must(err)
	}
	sound, refused := snapshotOf(t, m), 0
	for at, b := range sound {
		for _, wrong := range []byte{b - 1, b + 1} {
			if b > 23 && b != 0xf5 { // 0xf5 is true
				continue
			}
			damaged := bytes.Clone(sound)
			damaged[at] = wrong
			if m.Restore(bytes.NewReader(damaged)) != nil {
				refused++
			} else {
				exercise(t, m)
			}
		}
	}
	s.Is(refused > 0, "true")
	s.Says(m.Restore(bytes.NewReader(sound[:len(sound)-1])), "unexpected EOF")
}
