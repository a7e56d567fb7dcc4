package fsm

import (
	"strconv"

	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// Format returns the format in which the cluster writes and applies its log.
func (v View) Format() uint32 { return max(v.s.Format, command.FirstFormat) }

// CommonFormat returns the oldest among the formats that the members have reported.
// A member that has reported none counts as the first.
func (v View) CommonFormat(members []string) (format uint32) {
	for i, id := range members {
		reads := uint32(command.FirstFormat)
		if node := v.Node(id); node != nil {
			reads = max(node.Profile.Format, command.FirstFormat)
		}
		if i == 0 || reads < format {
			format = reads
		}
	}
	return max(format, command.FirstFormat)
}

// NotReadyFor returns the members that keep the cluster from a format. One that is out of
// reach is among them whatever it last reported, since it may have gone back to an older build.
func (v View) NotReadyFor(format uint32, members []string) (ids []string) {
	for _, id := range members {
		if node := v.Node(id); node == nil || node.Profile.Format < format || !node.Reachable || node.Profile.Stopping {
			ids = append(ids, id)
		}
	}
	return ids
}

// NextFormat returns the format for the next entry: the cluster's, or ofNewCluster if it will be the first.
func (m *Machine) NextFormat(ofNewCluster uint32) (format uint32) {
	m.Read(func(v View) {
		format = v.Format()
		if v.s.Now == 0 {
			format = max(format, ofNewCluster)
		}
	})
	return format
}

// startInFormat gives a new cluster the format of its first entry.
func (s *state) startInFormat(format uint32) {
	if s.Now == 0 && format > command.FirstFormat {
		s.adoptFormat(format)
	}
}

func (s *state) raiseFormat(c *command.RaiseFormat) command.Outcome {
	v := View{s}
	if c.To <= v.Format() || c.To > command.Format || len(c.Members) == 0 || len(v.NotReadyFor(c.To, c.Members)) > 0 {
		return stale
	}
	s.adoptFormat(c.To)
	s.emit(model.Change{Kind: model.ChangeLeader, Subject: s.term().Leader, State: "format_" + strconv.Itoa(int(c.To))})
	return done
}
