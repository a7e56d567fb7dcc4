package fsm_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// applyAs applies one entry of a format, and returns the outcome of its last command.
func applyAs(t *testing.T, m *fsm.Machine, format uint32, commands ...command.Command) command.Outcome {
	t.Helper()
	encoded := make([]command.Encoded, len(commands))
	for i := range commands {
		var err error
		encoded[i], err = commands[i].Encode()
		must(t, err)
	}
	entry, err := command.Join(format, 1, encoded)
	must(t, err)
	outcomes, err := m.Apply(1, entry)
	must(t, err)
	return outcomes[len(outcomes)-1]
}

func reportFormat(node string, format uint32) command.Command {
	return command.Command{Renew: &command.Renew{Node: node, Boot: 1, Profile: model.Profile{Lease: time.Minute, Format: format}}}
}

func formatOf(m *fsm.Machine) (format uint32) {
	m.Read(func(v fsm.View) { format = v.Format() })
	return format
}

func TestANewClusterTakesTheFormatOfItsFirstEntry(t *testing.T) {
	for first := uint32(command.FirstFormat); first <= command.Format; first++ {
		m, restored := fsm.New(), fsm.New()
		applyAs(t, m, m.NextFormat(first), reportFormat("n1", first))
		applyAs(t, m, command.Format, reportFormat("n1", command.Format))
		must(t, restored.Restore(bytes.NewReader(snapshotOf(t, m))))
		if formatOf(m) != first || formatOf(restored) != first || m.NextFormat(command.Format) != first {
			t.Errorf("it began in format %d, has %d, and %d once restored", first, formatOf(m), formatOf(restored))
		}
	}
}

func TestTheFormatRisesOnlyWhenEveryMemberIsReady(t *testing.T) {
	both, stopping := []string{"n1", "n2"}, reportFormat("n2", 2)
	stopping.Renew.Profile.Stopping = true
	for name, c := range map[string]struct {
		before []command.Command
		raise  command.RaiseFormat
		want   uint32
	}{
		"all ready":            {[]command.Command{reportFormat("n2", 2)}, command.RaiseFormat{To: 2, Members: both}, 2},
		"one is old or holds":  {[]command.Command{reportFormat("n2", 1)}, command.RaiseFormat{To: 2, Members: both}, 1},
		"one has not reported": {nil, command.RaiseFormat{To: 2, Members: both}, 1},
		"one is stopping":      {[]command.Command{stopping}, command.RaiseFormat{To: 2, Members: both}, 1},
		"one is out of reach": {
			[]command.Command{reportFormat("n2", 2), {LoseContact: &command.LoseContact{Node: "n2", Renewals: 1}}},
			command.RaiseFormat{To: 2, Members: both}, 1,
		},
		"no member is named":  {nil, command.RaiseFormat{To: 2}, 1},
		"an unknown format":   {[]command.Command{reportFormat("n1", 200)}, command.RaiseFormat{To: 200, Members: both[:1]}, 1},
		"back to a lower one": {[]command.Command{{RaiseFormat: &command.RaiseFormat{To: 2, Members: both[:1]}}}, command.RaiseFormat{To: 1, Members: both[:1]}, 2},
	} {
		m := fsm.New()
		applyAs(t, m, 1, append([]command.Command{reportFormat("n1", 2)}, c.before...)...)
		applyAs(t, m, 1, command.Command{RaiseFormat: &c.raise})
		if formatOf(m) != c.want {
			t.Errorf("%s: the format is %d, want %d", name, formatOf(m), c.want)
		}
	}
}
