package model

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/reprise/reprise/workflow"
)

// Mark stands for one version of one file, or for one delivery of a webhook.
type Mark uint64

// MarkOf returns the mark of what the text describes. Nobody can choose two texts with a given mark.
func MarkOf(description []byte) Mark {
	sum := sha256.Sum256(description)
	return Mark(binary.BigEndian.Uint64(sum[:]))
}

// Marks is a set that never changes. It is in sorted parts, so that a larger set can share most of them.
type Marks [][]Mark

const markParts = 64

// Has reports whether mark is in the set.
func (m Marks) Has(mark Mark) (found bool) {
	if len(m) == markParts {
		_, found = slices.BinarySearch(m[mark%markParts], mark)
	}
	return found
}

// Len counts the marks.
func (m Marks) Len() (count int) {
	for _, part := range m {
		count += len(part)
	}
	return count
}

// With returns the set with more marks.
func (m Marks) With(marks ...Mark) Marks {
	if len(marks) == 0 {
		return m
	}
	var added [markParts][]Mark
	for _, mark := range marks {
		added[mark%markParts] = append(added[mark%markParts], mark)
	}
	larger := make(Marks, markParts)
	copy(larger, m)
	for i, part := range added {
		if len(part) > 0 {
			slices.Sort(part)
			larger[i] = union(larger[i], slices.Compact(part))
		}
	}
	return larger
}

func union(many, few []Mark) []Mark {
	all := make([]Mark, 0, len(many)+len(few))
	for _, mark := range few {
		at, found := slices.BinarySearch(many, mark)
		all, many = append(all, many[:at]...), many[at:]
		if !found {
			all = append(all, mark)
		}
	}
	return append(all, many...)
}

// Arrivals is what a workflow remembers of its files and webhooks. It is replaced, never changed.
//
// A mark is forgotten at the end of the round after its own. In each round the nodes report again the
// files that are still there, so only what is gone is forgotten.
type Arrivals struct {
	Round   uint32 `cbor:"1,keyasint,omitempty"`
	Current Marks  `cbor:"2,keyasint,omitempty"`
	Earlier Marks  `cbor:"3,keyasint,omitempty"`
	// Days counts the days of this round on which anything was reported, so that an outage is one day.
	// The last of them began at DayBegan. Runs counts the runs that the round has made.
	Days     int  `cbor:"4,keyasint,omitempty"`
	DayBegan Time `cbor:"5,keyasint,omitempty"`
	Runs     int  `cbor:"6,keyasint,omitempty"`
	// Since holds when each pattern of a file trigger was first applied.
	Since map[string]Time `cbor:"7,keyasint,omitempty"`
	// Watchers holds the latest word of each node that looks for the files.
	Watchers map[string]WatcherState `cbor:"8,keyasint,omitempty"`
}

// Knows reports whether a file or a delivery needs no further run. Nil knows none.
func (a *Arrivals) Knows(mark Mark) bool {
	return a != nil && (a.Current.Has(mark) || a.Earlier.Has(mark))
}

// Len counts the marks of both rounds. Nil has none.
func (a *Arrivals) Len() int {
	if a == nil {
		return 0
	}
	return a.Current.Len() + a.Earlier.Len()
}

// WatcherState is what one node says of a workflow's file triggers.
type WatcherState struct {
	// Waiting counts the finished files for whose runs there is no room.
	Waiting int    `cbor:"1,keyasint,omitempty"`
	Problem string `cbor:"2,keyasint,omitempty"`
}

// Watch is all that a node is told in order to serve one workflow's file triggers.
type Watch struct {
	Workflow WorkflowID
	Path     string
	Revision uint32
	Triggers []workflow.Trigger
	Arrivals *Arrivals
	// Room is how many runs this node may ask for now.
	Room int
	// Stranded holds the file of each live run whose node can take no tasks.
	Stranded map[RunID]string
}
