package fsm

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// The outputs of a wait for a workflow.
var (
	wasDue = map[string]string{"due": "true"}
	notDue = map[string]string{"due": "false"}
)

// The keys in the index awaiting. Those of one workflow stand together.
const workflowKeys = "w"

func workflowKey(path string, date calendar.Date) string {
	return workflowKeys + path + "\x00" + date.String()
}

func eventKey(folder, event string, date calendar.Date) string {
	return "e" + folder + "/" + event + "\x00" + date.String()
}

func awaitedKey(r *model.Run, i int) string {
	t := &r.Tasks[i]
	if r.Spec(i).Wait.Workflow != "" {
		return workflowKey(t.Subject, t.Awaits)
	}
	folder, _ := workflow.SplitPath(r.Path)
	return eventKey(folder, t.Subject, t.Awaits)
}

func (s *state) listAwaiting(r *runRecord, i int, present bool) {
	s.awaiting.put(awaitedKey(&r.Run, i), keyOf(r.ID, i), present)
	if r.Tasks[i].Subject == r.Path && r.Spec(i).Wait.Workflow != "" {
		add(s.awaitingOwn, r.ID, int32(sign(present)))
		s.relist(s.editWorkflow(r.Workflow))
	}
}

// laneMet returns a lane as a run for a time and a date, which may be zero, meets it. Later runs that wait for their own
// workflow are not in its way, or a day that failed could never be mended.
func (s *state) laneMet(l lane, at model.Time, date calendar.Date) lane {
	inTheWay := func(id model.RunID) bool {
		if s.awaitingOwn[id] == 0 {
			return true
		}
		r := View{s}.Run(id)
		return r.ScheduledAt <= at && (date == 0 || r.Day.Date <= date)
	}
	if !slices.ContainsFunc(l.active, inTheWay) {
		l.active = nil
	}
	return l
}

func (s *state) awaitingTasks(key string) (tasks []model.TaskRef) {
	for task := range s.awaiting.with(key) {
		tasks = append(tasks, task.ref())
	}
	return tasks
}

// stillNotDue reports whether the leader's finding, which may be nil, is still true.
func (s *state) stillNotDue(finding *command.NotDue) bool {
	if finding == nil {
		return true
	}
	w := View{s}.WorkflowByID(finding.Workflow)
	return w != nil && w.Schedule.Epoch == finding.Epoch
}

// beginDatedWait passes at once if what the task waits for has happened.
func (s *state) beginDatedWait(r *runRecord, i int, c *command.Proceed) {
	spec := r.Spec(i)
	s.changeTask(r, i, func(t *model.Task) {
		kept := t.Deadline
		s.open(t, spec, model.PhaseListening, model.TaskWaiting)
		t.Subject, t.Awaits, t.Deadline = c.Text, c.Date, cmp.Or(kept, t.Deadline)
	})
	if spec.Wait.Workflow == "" {
		if event, raised := s.datedEvents.Get(awaitedKey(&r.Run, i)); raised {
			s.succeed(r, i, "", event.Data)
		}
		return
	}
	switch upstream := (View{s}).Workflow(c.Text); {
	case upstream == nil:
		s.workflowError(r, i, "there is no workflow "+c.Text)
	case upstream.Dates.Succeeded(c.Date):
		s.succeed(r, i, "", wasDue)
	case c.NotDue != nil:
		s.succeed(r, i, fmt.Sprintf("%s is not due on %s", c.Text, c.Date), notDue)
	}
}

// judgeWaitsAgain hands the waits for a workflow, or for any if path is empty, back to the leader, since an
// edit may have left their dates with nothing to wait for. They keep their timeouts.
func (s *state) judgeWaitsAgain(path string) {
	prefix := workflowKeys
	if path != "" {
		prefix = workflowKey(path, 0)
	}
	var tasks []model.TaskRef
	for key, task := range s.awaiting.from(prefix) {
		if !strings.HasPrefix(key, prefix) {
			break
		}
		tasks = append(tasks, task.ref())
	}
	for _, ref := range tasks {
		s.changeTask(s.editRun(ref.Run), ref.Task, func(t *model.Task) {
			t.Attempts, t.Tried = t.Attempts[:len(t.Attempts)-1], t.Tried-1
			t.State, t.Phase = model.TaskPending, model.PhaseEvaluating
		})
	}
}

// describeDatedWait names what a task waits for, and the run in its way.
func (v View) describeDatedWait(r *model.Run, i int) string {
	t := &r.Tasks[i]
	if r.Spec(i).Wait.Workflow == "" {
		return fmt.Sprintf("waiting for the event %s for %s", t.Subject, t.Awaits)
	}
	text := fmt.Sprintf("waiting for %s to succeed for %s", t.Subject, t.Awaits)
	w := v.Workflow(t.Subject)
	if w == nil {
		return text
	}
	open := w.Dates.Find(t.Awaits)
	if open == nil || open.Run == 0 {
		return text
	}
	state := open.Ended
	if other := v.Run(open.Run); other != nil {
		state = other.State
	}
	return fmt.Sprintf("%s; its run %s is %s", text, open.Run, state)
}

// Dependents yields, by id, the workflows that wait for the one at path or that its end can start.
func (v View) Dependents(path string) iter.Seq[*model.Workflow] {
	ids := map[model.WorkflowID]bool{}
	for _, index := range []*pairs[string, model.WorkflowID]{v.s.awaiters, v.s.followers} {
		for id := range index.with(path) {
			ids[id] = true
		}
	}
	return func(yield func(*model.Workflow) bool) {
		for _, id := range slices.Sorted(maps.Keys(ids)) {
			if !yield(v.WorkflowByID(id)) {
				return
			}
		}
	}
}
