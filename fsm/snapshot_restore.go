package fsm

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/codec"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// Restore replaces the state with a snapshot's. If that fails, the state is unchanged.
func (m *Machine) Restore(r io.Reader) error {
	s, err := readSnapshot(bufio.NewReaderSize(r, 256<<10))
	if err != nil {
		return fmt.Errorf("reading the snapshot: %w", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state = s
	m.announce()
	return nil
}

func readSnapshot(r io.Reader) (*state, error) {
	opening := make([]byte, len(snapshotMagic)+1)
	if _, err := io.ReadFull(r, opening); err != nil || string(opening[:len(snapshotMagic)]) != snapshotMagic {
		return nil, errors.Join(errors.New("it is not a snapshot of Reprise"), err)
	}
	format := uint32(opening[len(snapshotMagic)])
	if format > command.Format {
		return nil, fmt.Errorf("it has format %d, and this build reads up to %d: upgrade this node", format, command.Format)
	}
	l := loader{state: newState(), superseded: map[revisionKey]*model.Revision{}}
	l.Format = format
	for decoder, n := codec.NewDecoder(r), 1; ; n++ {
		var next record
		err := decoder.Decode(&next)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err == nil && (n == 1) != (next.Header != nil) {
			err = errors.New("the header is out of place")
		}
		if err == nil && next.End {
			return l.state, nil
		}
		if err == nil {
			err = l.load(&next)
		}
		if err != nil {
			return nil, fmt.Errorf("record %d: %w", n, err)
		}
	}
}

type revisionKey struct {
	workflow model.WorkflowID
	number   uint32
}

// loader rebuilds a state and its indexes. It checks what the transitions rely on, so
// that damage shows here as an error and not later as a panic.
type loader struct {
	*state
	superseded map[revisionKey]*model.Revision
	// leadingTasks wait for the run that they belong to.
	leadingTasks []model.Task
}

func (l *loader) load(r *record) error {
	switch {
	case r.Header != nil:
		r.Header.Format = l.Format
		l.header = *r.Header
		l.recent.base = l.LastChange
		if max(uint64(l.LastRun), uint64(l.LastWorkflow)) > mostRuns || l.LastToken > mostTokens {
			return errors.New("a counter is out of range")
		}
	case r.Node != nil:
		r.Node.Attempts = map[model.FencingToken]model.TaskRef{}
		if _, twice := l.nodes.Set(r.Node.ID, r.Node); twice {
			return fmt.Errorf("node %s appears twice", r.Node.ID)
		}
	case r.Calendar != nil:
		l.calendars.Set(r.Calendar.Name, r.Calendar)
	case r.Pool != nil:
		l.pools.Set(r.Pool.Name, r.Pool)
	case r.Folder != nil && r.Folder.Definition != nil:
		l.folderDocuments.Set(r.Folder.Definition.Name, *r.Folder)
	case r.Zone != nil:
		return l.keepZone(*r.Zone)
	case r.Staged != nil:
		l.staged = append(l.staged, r.Staged)
	case r.Workflow != nil:
		return l.loadWorkflow(r.Workflow)
	case r.Past != nil:
		if _, twice := l.past.bySeq.Get(r.Past.Seq); twice || r.Past.Seq > l.LastRevision {
			return errors.New("an earlier revision appears twice or has a wrong number")
		}
		l.past.list(r.Past, true)
	case r.Tasks != nil:
		l.leadingTasks = append(l.leadingTasks, r.Tasks...)
	case r.Run != nil:
		if l.leadingTasks != nil {
			r.Run.Tasks, l.leadingTasks = slices.Concat(l.leadingTasks, r.Run.Tasks), nil
		}
		return l.loadRun(r.Run, r.Revision)
	case r.Ending != nil:
		l.endings.Set(r.Ending.Order, *r.Ending)
	case r.Gathering != nil:
		l.gatherings.Set(gatheringKey(r.Gathering.WorkflowDate), *r.Gathering)
	case r.DatedEvent != nil:
		l.listDatedEvent(*r.DatedEvent, true)
	case r.Delivery != nil:
		l.listDelivery(*r.Delivery, true)
	case r.Idempotency != nil:
		l.keepIdempotencyRecord(*r.Idempotency)
	case r.APIToken != nil:
		l.keepAPIToken(r.APIToken)
	case r.Audit != nil:
		l.keepAudit(*r.Audit)
	default:
		return errors.New("it is empty")
	}
	return nil
}

func link(revision *model.Revision) error {
	if revision == nil || revision.Definition == nil || len(revision.Definition.Tasks) > limits.TasksPerWorkflow {
		return errors.New("a definition is missing or too large")
	}
	revision.Link()
	return nil
}

func (l *loader) loadWorkflow(stored *model.Workflow) error {
	if err := link(stored.Revision); err != nil {
		return err
	}
	w := &workflowRecord{Workflow: *stored}
	w.Path = w.Definition().Path()
	_, twice := l.workflows.Set(w.ID, w)
	if twice || w.ID == 0 || w.ID > l.LastWorkflow || (View{l.state}).WorkflowOrDeleted(w.Path) != nil {
		return fmt.Errorf("workflow %s appears twice or has a wrong id", w.Path)
	}
	if !w.Deleted && w.Arrivals == nil && len(w.Definition().FileTriggers()) > 0 {
		return fmt.Errorf("workflow %s has no record of its files", w.Path)
	}
	if w.Deadlines != nil && w.Definition().Deadlines == nil {
		return fmt.Errorf("workflow %s keeps deadlines that it does not have", w.Path)
	}
	if w.Deleted {
		l.deleted[w.Path] = w.ID
	} else {
		l.listDefinition(w, true)
	}
	l.relist(w)
	return nil
}

func (l *loader) loadRun(stored *model.Run, revision *model.Revision) error {
	w := l.editWorkflow(stored.Workflow)
	if w == nil {
		return fmt.Errorf("run %s belongs to no workflow", stored.ID)
	}
	key := revisionKey{w.ID, stored.RevisionNumber}
	if revision != nil {
		if err := link(revision); err != nil {
			return err
		}
		l.superseded[key] = revision
	}
	r := &runRecord{Run: *stored}
	r.Path, r.Revision = w.Path, w.Revision
	if r.RevisionNumber != w.Revision.Number {
		r.Revision = l.superseded[key]
	}
	if _, twice := l.runs.Set(r.ID, r); twice || !l.soundRun(&r.Run) {
		return fmt.Errorf("run %s is inconsistent", r.ID)
	}
	l.listWholeRun(w, r, true)
	for i := range r.Tasks {
		if t := &r.Tasks[i]; t.Phase == model.PhaseExecuting && !l.soundAttempt(t.Last()) {
			return fmt.Errorf("run %s has an attempt that no node can hold", r.ID)
		}
		l.listTask(r, i, true)
	}
	return nil
}

func (s *state) soundRun(r *model.Run) bool {
	if r.Revision == nil || !soundItems(r) || r.State >= model.RunStates ||
		r.ID > s.LastRun || r.Parent >= r.ID || r.Interruption >= model.Interruptions ||
		slices.ContainsFunc(r.Producers, func(i int) bool { return i < 0 || i >= len(r.Tasks) }) {
		return false
	}
	for i := range r.Tasks {
		t := &r.Tasks[i]
		if t.Interruption >= model.Interruptions || t.Phase >= model.Phases ||
			t.Phase.HasAttempt() && t.Last() == nil || r.State.Ended() && t.Phase != model.PhaseIdle ||
			(t.Polling() || t.Phase == model.PhasePollDelay) && r.Spec(i).Poll == nil ||
			t.Awaits != 0 && r.Spec(i).Wait == nil ||
			awaitsChild(t) && t.Child <= r.ID ||
			r.State == model.RunSuspended && t.Phase != model.PhaseIdle && t.Phase != model.PhaseChildSuspended {
			return false
		}
	}
	return true
}

func (l *loader) soundAttempt(attempt *model.Attempt) bool {
	node := View{l.state}.Node(attempt.Node)
	if node == nil || !node.Leased || attempt.Token > l.LastToken {
		return false
	}
	_, twice := node.Attempts[attempt.Token]
	return !twice
}
