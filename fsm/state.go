package fsm

import (
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// state is everything that a replica knows.
//
// A snapshot shares the workflow and run records instead of copying them. Each record
// therefore carries the generation in which it was made, and editWorkflow and editRun
// copy one that a snapshot may still be reading. Transitions get records only from those two.
type state struct {
	header
	workflows       sortedMap[model.WorkflowID, *workflowRecord]
	runs            sortedMap[model.RunID, *runRecord]
	outbox          sortedMap[uint64, model.Delivery]
	endings         sortedMap[uint64, ending]
	gatherings      sortedMap[uint64, model.Gathering]
	datedEvents     sortedMap[string, datedEvent]
	idempotency     sortedMap[string, command.IdempotencyRecord]
	calendars       sortedMap[string, *workflow.Calendar]
	pools           sortedMap[string, *workflow.Pool]
	nodes           sortedMap[string, *model.Node]
	zones           sortedMap[string, model.Zone]
	past            pastRevisions
	folderDocuments sortedMap[string, model.Folder]
	// staged is the first parts of a large apply.
	staged []*command.Stage

	apiTokens, apiTokensByHash  sortedMap[string, *model.APIToken]
	trail                       sortedMap[uint64, model.AuditRecord]
	auditChanges, auditRefusals sortedSet[uint64]

	indexes
	generation uint64
	recent     changeRing

	// These live only for the length of one entry.
	index       uint64
	previousNow model.Time
	touched     []model.RunID
	grown       []model.WorkflowID
	leaving     []*model.Run
	justEnded   []model.RunEnd
	laps        laps
	effort
}

// header is the part of the state that is not a collection.
type header struct {
	ClusterID    string             `cbor:"1,keyasint"`
	Now          model.Time         `cbor:"2,keyasint"`
	LastWorkflow model.WorkflowID   `cbor:"3,keyasint"`
	LastRun      model.RunID        `cbor:"4,keyasint"`
	LastToken    model.FencingToken `cbor:"5,keyasint"`
	LastSpan     uint64             `cbor:"6,keyasint"`
	LastDelivery uint64             `cbor:"7,keyasint"`
	LastChange   uint64             `cbor:"8,keyasint"`
	Totals       model.Totals       `cbor:"9,keyasint"`
	Terms        []model.Term       `cbor:"10,keyasint,omitempty"`
	SafeMode     bool               `cbor:"11,keyasint,omitempty"`
	// Guarded lasts from the first API token on, so that losing the last does not open the cluster.
	Guarded   bool   `cbor:"20,keyasint,omitempty"`
	LastAudit uint64 `cbor:"21,keyasint,omitempty"`
	// Cold lasts from a cold start to the first renewal, so that an election in between
	// is not taken for a second one.
	Cold         bool   `cbor:"12,keyasint,omitempty"`
	LastBatch    uint64 `cbor:"70,keyasint,omitempty"`
	LastArrival  uint64 `cbor:"90,keyasint,omitempty"`
	LastRevision uint64 `cbor:"110,keyasint,omitempty"`
	LastFolder   uint64 `cbor:"111,keyasint,omitempty"`
	// CalendarEdits is replaced, never changed.
	CalendarEdits []calendarEdit `cbor:"71,keyasint,omitempty"`
	// Format is zero for the first. A snapshot has it in its opening.
	Format uint32 `cbor:"-"`
}

type workflowRecord struct {
	model.Workflow
	generation uint64
	listed     workflowListing
	history    ownHistory
}

type runRecord struct {
	model.Run
	generation uint64
	bytes      int
	// level is zero unless the run is alive.
	level level
	// These last until the run's next review.
	touched, overgrown bool
	// fanOuts lists, in order, the for_each tasks whose items have changed.
	fanOuts []int
}

func newState() *state {
	return &state{
		workflows:       newMap[model.WorkflowID, *workflowRecord](),
		runs:            newMap[model.RunID, *runRecord](),
		outbox:          newMap[uint64, model.Delivery](),
		endings:         newMap[uint64, ending](),
		gatherings:      newMap[uint64, model.Gathering](),
		datedEvents:     newMap[string, datedEvent](),
		effort:          effort{stepsOf: map[model.WorkflowID]int{}},
		idempotency:     newMap[string, command.IdempotencyRecord](),
		calendars:       newMap[string, *workflow.Calendar](),
		pools:           newMap[string, *workflow.Pool](),
		nodes:           newMap[string, *model.Node](),
		past:            newPastRevisions(),
		folderDocuments: newMap[string, model.Folder](),
		zones:           newMap[string, model.Zone](),
		apiTokens:       newMap[string, *model.APIToken](),
		apiTokensByHash: newMap[string, *model.APIToken](),
		trail:           newMap[uint64, model.AuditRecord](),
		auditChanges:    newSet[uint64](),
		auditRefusals:   newSet[uint64](),
		indexes:         newIndexes(),
	}
}

func (s *state) editWorkflow(id model.WorkflowID) *workflowRecord {
	w, _ := s.workflows.Get(id)
	if w != nil && w.generation != s.generation {
		w = &workflowRecord{Workflow: w.Clone(), generation: s.generation, listed: w.listed, history: w.history}
		s.workflows.Set(id, w)
	}
	return w
}

// editPath returns the workflow at path, or nil if there is none or it was deleted.
func (s *state) editPath(path string) *workflowRecord {
	id, ok := s.paths.Get(path)
	if !ok {
		return nil
	}
	return s.editWorkflow(id)
}

func (s *state) editRun(id model.RunID) *runRecord {
	r, _ := s.runs.Get(id)
	if r != nil && r.generation != s.generation {
		r = &runRecord{Run: r.Clone(), generation: s.generation, bytes: r.bytes, level: r.level}
		s.runs.Set(id, r)
	}
	return r
}

// editTask returns the run that holds ref, or nil if there is no such task.
func (s *state) editTask(ref model.TaskRef) *runRecord {
	if r := s.editRun(ref.Run); r != nil && ref.Task >= 0 && ref.Task < len(r.Tasks) {
		return r
	}
	return nil
}

// term returns the present leader's record of what it restored.
func (s *state) term() *model.Term {
	if len(s.Terms) == 0 {
		return &model.Term{}
	}
	return &s.Terms[len(s.Terms)-1]
}

func noSuchWorkflow(path string) command.Outcome {
	return command.Refuse(command.NotFound, "there is no workflow %s", path)
}

func noSuchRun(id model.RunID) command.Outcome {
	return command.Refuse(command.NotFound, "there is no run %s; it may have left the history", id)
}
