package fsm

import (
	"cmp"
	"maps"
	"slices"

	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

func (s *state) restartByOperator(c *command.Restart, by string) command.Outcome {
	old := s.editRun(c.Run)
	if old == nil {
		return noSuchRun(c.Run)
	}
	if refusal := s.checkRestart(&old.Run, c); refusal.Code != command.OK {
		return refusal
	}
	w, from := s.editWorkflow(old.Workflow), -1
	if c.From != "" {
		from, _ = w.Revision.Find(taskToRestartFrom(&old.Run, c))
	}
	r := s.newRun(w, model.TriggerRestart, old.ScheduledAt)
	r.Params, r.By, r.Source, r.InTurn = old.Params, by, old.ID, c.InTurn
	r.Day, r.NoTriggers, r.Repeats = old.Day, old.NoTriggers, old.Repeats
	if !c.Cold {
		r.Home = s.homeToResume(&old.Run)
		carryOver(old, r, from)
		keepOtherItems(old, r, c.From)
		keepParts(old, r, from)
	}
	s.inheritFile(old, r)
	s.supersede(old, r)
	s.enter(w, r)
	s.liftHold(w, old.ID)
	s.admit(w)
	return command.Outcome{Run: r.ID}
}

func (s *state) checkRestart(r *model.Run, c *command.Restart) command.Outcome {
	root, w := View{s}.root(r), View{s}.WorkflowByID(r.Workflow)
	if w == nil { // an archived run may outlast its workflow
		return noSuchWorkflow(r.Path)
	}
	_, hasFrom := w.Revision.Find(taskToRestartFrom(r, c))
	missing := missingParam(w.Definition(), r)
	switch {
	case c.Cold && c.From != "":
		return command.Refuse(command.Invalid, "a restart is either cold or from a task, not both")
	case !r.State.Ended() && r.State != model.RunSuspended:
		return command.Refuse(command.Conflict, "run %s is still %s; only an ended or suspended run can be restarted", r.ID, r.State)
	case root != r:
		return command.Refuse(command.Conflict, "run %s is a child; use `reprise restart %s`", r.ID, root.ID)
	case c.InTurn && r.Parent != 0: // also one whose parent is in the archive
		return command.Refuse(command.Conflict, "run %s is a child of run %s", r.ID, r.Parent)
	case w.Deleted:
		return command.Refuse(command.Conflict, "%s was deleted; apply it again first", r.Path)
	case r.Stop == model.StopTerminate && !c.Cold:
		return command.Refuse(command.Conflict, "run %s was terminated; use `reprise restart %[1]s --cold`", r.ID)
	case r.RestartedAs != 0 && c.InTurn:
		return command.Refuse(command.Conflict, "run %s was already restarted as run %s", r.ID, r.RestartedAs)
	case r.RestartedAs != 0 && !c.Cold && c.From == "":
		return command.Refuse(command.Conflict,
			"run %s was already restarted as run %s; restart that one, or give --cold or --from to repeat its work", r.ID, r.RestartedAs)
	case c.From != "" && !hasFrom:
		return command.Refuse(command.NotFound, "%s has no task %s in its current revision", w.Path, c.From)
	case missing != "" && s.rules().restartNeedsParams:
		return command.Refuse(command.Conflict,
			"%s now requires the parameter %s, which run %s was not given; use `reprise start %[1]s --param %[2]s=VALUE`", w.Path, missing, r.ID)
	case c.InTurn:
		return s.roomInTurn(w)
	case s.backlogFull(w.ID):
		return s.backlogRefusal(w)
	}
	// A suspended run is about to end, so it is not in its successor's way.
	others := s.laneFor(w, r.Params)
	if !r.State.Ended() {
		others.active = slices.DeleteFunc(slices.Clone(others.active), func(id model.RunID) bool { return id == r.ID })
	}
	if !s.mayEnterLane(w, s.laneMet(others, r.ScheduledAt, r.Day.Date), model.TriggerRestart) {
		return others.refusal(w)
	}
	return done
}

// missingParam returns the first, by name, of the parameters that the definition requires and r has no value for.
func missingParam(definition *workflow.Workflow, r *model.Run) (first string) {
	for name, param := range definition.Params {
		if param.Required && r.Params[name] == "" && (first == "" || name < first) {
			first = name
		}
	}
	return first
}

// taskToRestartFrom returns the name in c, or that of its task if it names an item.
func taskToRestartFrom(r *model.Run, c *command.Restart) string {
	if i, found := r.Find(c.From); found {
		return r.Spec(i).Name
	}
	return c.From
}

// keepOtherItems completes a restart that is from one item, by keeping the rest of its list.
func keepOtherItems(old, r *runRecord, from string) {
	if item, found := old.Find(from); found && old.Tasks[item].Item != nil {
		i, _ := r.Revision.Find(old.Spec(item).Name)
		carryItems(old, r, old.Origin(item), i, item)
		r.Files = filesOfKeptTasks(old, r)
	}
}

// carryOver gives r what old achieved, matching tasks by name. Task from and all that
// follow it begin afresh; a negative from means none.
func carryOver(old, r *runRecord, from int) {
	afresh := make([]bool, len(r.Tasks))
	if from >= 0 {
		afresh = descendants(r.Revision, []int{from}, func(int) bool { return true })
		afresh[from] = true
	}
	r.Source, r.Inherited = old.ID, old.Inherited
	r.Events = maps.Clone(old.Events)
	for i := range r.Defined() {
		j, found := old.Revision.Find(r.Spec(i).Name)
		if !found || afresh[i] {
			continue
		}
		carryTask(old, r, j, i)
		carryItems(old, r, j, i, -1)
	}
	r.Assigned, r.Files = assignedBy(r.Tasks), filesOfKeptTasks(old, r)
}

// carryTask gives task i of r what task j of old achieved.
func carryTask(old, r *runRecord, j, i int) {
	was, t := &old.Tasks[j], &r.Tasks[i]
	t.KeptFrom, t.Checkpoint, t.Child = cmp.Or(was.KeptFrom, old.ID), was.Checkpoint, was.Child
	t.Repairs, t.Instruction = was.Repairs, was.Instruction
	if was.State == model.TaskSucceeded {
		t.State, t.Flow, t.PassedOver = model.TaskSucceeded, model.FlowPass, was.PassedOver
		t.Attempts, t.Tried = slices.Clone(was.Attempts), was.Tried
		t.Note = cmp.Or(was.Note, "kept from run "+old.ID.String())
		t.Set, t.Rejoining = was.Set, was.Rejoining
		setOutputs(r, i, was.Outputs)
	}
}

// assignedBy replays the set tasks that were kept. A watermark that is to be set again
// must not be seen, already advanced, by the tasks before it.
func assignedBy(tasks []model.Task) map[string]string {
	var kept []*model.Assignment
	for i := range tasks {
		if tasks[i].Set != nil {
			kept = append(kept, tasks[i].Set)
		}
	}
	if len(kept) == 0 {
		return nil
	}
	slices.SortStableFunc(kept, func(a, b *model.Assignment) int { return cmp.Compare(a.Order, b.Order) })
	values := map[string]string{}
	for _, assignment := range kept {
		maps.Copy(values, assignment.Values)
	}
	return values
}

// supersede makes sure that old never goes on beside the run that restarts it.
func (s *state) supersede(old, successor *runRecord) {
	if !old.State.Ended() {
		s.abandon(old)
	}
	s.changeRun(old, func() { old.Recoverable, old.RestartedAs = false, successor.ID })
	if s.rules().strandsChildren {
		s.makeChildrenUnrecoverable(old)
	}
	s.emitRun(old)
}

// abandon ends a suspended run, and its suspended children, as failed. Its suspension was
// already reported, and the restart is about to take its place, so nothing follows from this end.
func (s *state) abandon(r *runRecord) {
	for i := range r.Tasks {
		if t := &r.Tasks[i]; awaitsChild(t) {
			if child := s.editRun(t.Child); child != nil && child.State == model.RunSuspended {
				s.abandon(child)
				s.admit(s.editWorkflow(child.Workflow))
			}
			s.changeTask(r, i, func(t *model.Task) {
				s.closeAttempt(t, model.TaskFailed, "child run "+t.Child.String()+" was suspended")
				t.Interruption = model.OtherError
			})
		}
	}
	for i := range r.Defined() {
		if t := &r.Tasks[i]; t.Fan != nil && isOpen(t) {
			s.endFanOut(r, i)
		}
	}
	r.fanOuts = nil
	s.close(r, verdict{state: model.RunFailed, interruption: model.OtherError, cause: r.Cause})
}
