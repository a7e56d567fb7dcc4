package fsm

import (
	"bufio"
	"io"
	"slices"

	"github.com/reprise/reprise/internal/state/codec"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// A snapshot is the magic, one byte of format, and a sequence of CBOR records that ends
// with an End record. Equal states give equal bytes.
const snapshotMagic = "reprise-state\n"

// tasksPerRecord keeps a record to a few megabytes. Go cannot interrupt the copying of a buffer, so one
// that held a whole large run would stop every goroutine at the next collection, long enough for an election.
const tasksPerRecord = 64

// record has one field set, except that a Run comes with its Revision the first time
// that a superseded one is used. Tasks belong to the next Run, ahead of its own.
type record struct {
	Header      *header                    `cbor:"1,keyasint,omitempty"`
	Node        *model.Node                `cbor:"2,keyasint,omitempty"`
	Calendar    *workflow.Calendar         `cbor:"3,keyasint,omitempty"`
	Pool        *workflow.Pool             `cbor:"4,keyasint,omitempty"`
	Workflow    *model.Workflow            `cbor:"5,keyasint,omitempty"`
	Run         *model.Run                 `cbor:"6,keyasint,omitempty"`
	Revision    *model.Revision            `cbor:"7,keyasint,omitempty"`
	Delivery    *model.Delivery            `cbor:"8,keyasint,omitempty"`
	Idempotency *command.IdempotencyRecord `cbor:"9,keyasint,omitempty"`
	APIToken    *model.APIToken            `cbor:"20,keyasint,omitempty"`
	Audit       *model.AuditRecord         `cbor:"21,keyasint,omitempty"`
	Staged      *command.Stage             `cbor:"30,keyasint,omitempty"`
	Past        *model.PastRevision        `cbor:"110,keyasint,omitempty"`
	Folder      *model.Folder              `cbor:"111,keyasint,omitempty"`
	Zone        *model.Zone                `cbor:"31,keyasint,omitempty"`
	Tasks       []model.Task               `cbor:"32,keyasint,omitempty"`
	Ending      *ending                    `cbor:"40,keyasint,omitempty"`
	Gathering   *model.Gathering           `cbor:"60,keyasint,omitempty"`
	DatedEvent  *datedEvent                `cbor:"61,keyasint,omitempty"`
	End         bool                       `cbor:"10,keyasint,omitempty"`
}

type snapshot struct {
	header      header
	splitsRuns  bool
	nodes       []model.Node
	calendars   []*workflow.Calendar
	pools       []*workflow.Pool
	folders     []model.Folder
	zones       []model.Zone
	staged      []*command.Stage
	workflows   sortedMap[model.WorkflowID, *workflowRecord]
	past        sortedMap[uint64, *model.PastRevision]
	runs        sortedMap[model.RunID, *runRecord]
	outbox      sortedMap[uint64, model.Delivery]
	endings     sortedMap[uint64, ending]
	gatherings  sortedMap[uint64, model.Gathering]
	datedEvents sortedMap[string, datedEvent]
	idempotency sortedMap[string, command.IdempotencyRecord]
	apiTokens   sortedMap[string, *model.APIToken]
	trail       sortedMap[uint64, model.AuditRecord]
}

// Snapshot captures the state in a time that does not depend on the number of workflows
// or runs. The result may be written while Apply goes on.
func (m *Machine) Snapshot() io.WriterTo {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.state
	s.generation++
	snap := &snapshot{
		header: s.header, calendars: s.calendars.Values(), pools: s.pools.Values(), zones: s.zones.Values(), staged: s.staged,
		workflows: share(s.workflows), runs: share(s.runs), outbox: share(s.outbox), idempotency: share(s.idempotency),
		apiTokens: share(s.apiTokens), trail: share(s.trail), endings: share(s.endings),
		gatherings: share(s.gatherings), datedEvents: share(s.datedEvents), past: share(s.past.bySeq), folders: s.folderDocuments.Values(),
	}
	snap.splitsRuns = s.rules().splitsRuns
	snap.header.Terms = slices.Clone(s.Terms)
	for _, node := range s.nodes.Values() {
		snap.nodes = append(snap.nodes, *node)
	}
	return snap
}

// WriteTo implements io.WriterTo.
func (snap *snapshot) WriteTo(w io.Writer) (int64, error) {
	counted := &countingWriter{w: w}
	buffered := bufio.NewWriterSize(counted, 256<<10)
	_, err := buffered.Write(append([]byte(snapshotMagic), byte(max(snap.header.Format, command.FirstFormat))))
	encoder := codec.NewEncoder(buffered)
	snap.each(func(r record) bool {
		if err == nil {
			err = encoder.Encode(&r)
		}
		return err == nil
	})
	if err == nil {
		err = buffered.Flush()
	}
	return counted.bytes, err
}

// each gives write the records, each after those that it refers to. Once write has
// returned false it may be called again, and must go on returning false.
func (snap *snapshot) each(write func(record) bool) {
	write(record{Header: &snap.header})
	for i := range snap.nodes {
		write(record{Node: &snap.nodes[i]})
	}
	for _, calendar := range snap.calendars {
		write(record{Calendar: calendar})
	}
	for _, pool := range snap.pools {
		write(record{Pool: pool})
	}
	for i := range snap.folders {
		write(record{Folder: &snap.folders[i]})
	}
	for i := range snap.zones {
		write(record{Zone: &snap.zones[i]})
	}
	for _, part := range snap.staged {
		write(record{Staged: part})
	}
	snap.workflows.Scan(func(_ model.WorkflowID, w *workflowRecord) bool { return write(record{Workflow: &w.Workflow}) })
	snap.past.Scan(func(_ uint64, r *model.PastRevision) bool { return write(record{Past: r}) })
	written := map[*model.Revision]bool{}
	snap.runs.Scan(func(_ model.RunID, r *runRecord) bool {
		next := record{Run: &r.Run}
		if snap.splitsRuns && len(r.Tasks) > tasksPerRecord {
			rest := r.Run
			for ; len(rest.Tasks) > tasksPerRecord; rest.Tasks = rest.Tasks[tasksPerRecord:] {
				write(record{Tasks: rest.Tasks[:tasksPerRecord]})
			}
			next.Run = &rest
		}
		if w, _ := snap.workflows.Get(r.Workflow); w.Revision != r.Revision && !written[r.Revision] {
			next.Revision, written[r.Revision] = r.Revision, true
		}
		return write(next)
	})
	snap.endings.Scan(func(_ uint64, e ending) bool { return write(record{Ending: &e}) })
	snap.gatherings.Scan(func(_ uint64, g model.Gathering) bool { return write(record{Gathering: &g}) })
	snap.datedEvents.Scan(func(_ string, e datedEvent) bool { return write(record{DatedEvent: &e}) })
	snap.outbox.Scan(func(_ uint64, d model.Delivery) bool { return write(record{Delivery: &d}) })
	snap.idempotency.Scan(func(_ string, r command.IdempotencyRecord) bool { return write(record{Idempotency: &r}) })
	snap.apiTokens.Scan(func(_ string, t *model.APIToken) bool { return write(record{APIToken: t}) })
	snap.trail.Scan(func(_ uint64, a model.AuditRecord) bool { return write(record{Audit: &a}) })
	write(record{End: true})
}

type countingWriter struct {
	w     io.Writer
	bytes int64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	c.bytes += int64(n)
	return n, err
}
