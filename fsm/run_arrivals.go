package fsm

import (
	"maps"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// This file makes runs for files and webhooks. A run and the mark of its cause are one commit,
// so any node may report anything, any number of times.

// editArrivals returns a copy, now in place, of what w remembers.
func editArrivals(w *workflowRecord) *model.Arrivals {
	var copied model.Arrivals
	if w.Arrivals != nil {
		copied = *w.Arrivals
	}
	w.Arrivals = &copied
	return w.Arrivals
}

// watchPatterns notes since when each pattern has been watched. The marks stay whatever the
// triggers become, so that taking one out and putting it back repeats no file.
func (s *state) watchPatterns(w *workflowRecord, triggers []workflow.Trigger) {
	if len(triggers) == 0 && w.Arrivals == nil {
		return
	}
	a, since := editArrivals(w), map[string]model.Time{}
	for _, t := range triggers {
		since[t.File] = s.Now
		if earlier, watched := a.Since[t.File]; watched {
			since[t.File] = earlier
		}
	}
	a.Since, a.Watchers = since, nil
}

// addMarks adds marks, of which so many are those of new runs, and ends the round if it is over.
func (s *state) addMarks(w *workflowRecord, marks []model.Mark, runs int) {
	a := editArrivals(w)
	a.Runs += runs
	if s.Now.Sub(a.DayBegan) >= 24*time.Hour {
		a.Days, a.DayBegan = a.Days+1, s.Now
	}
	if a.Days > limits.ArrivalDays || a.Runs > limits.ArrivalRuns {
		a.Round, a.Earlier, a.Current, a.Days, a.Runs = a.Round+1, a.Current, nil, 0, 0
	}
	a.Current = a.Current.With(marks...)
	s.spend(w.ID, len(marks)/looksPerStep)
	s.relist(w)
}

// MayRemember reports whether there is room for more marks of w's files and deliveries.
func (v View) MayRemember(w *model.Workflow, more int) bool {
	return w.Arrivals.Len()+more <= limits.WorkflowMarks && v.s.marks+more <= limits.Marks
}

// roomForArrivals is how many more runs files and webhooks may make. They wait their turn whatever overlap says.
func (s *state) roomForArrivals(w *model.Workflow) int {
	if s.backlogFull(w.ID) || !(View{s}).MayRemember(w, 1) {
		return 0
	}
	return max(limits.WaitingRuns-len(w.Active)-len(w.Queued), 0)
}

// roomForFiles is zero whenever the files had better stay in their folder.
func (s *state) roomForFiles(w *model.Workflow, node *model.Node) int {
	if w.Schedule.Paused || s.SafeMode || !takesNewRuns(node) {
		return 0
	}
	return s.roomForArrivals(w)
}

// heldByPause reports whether a run of w must stay queued although no other is in its way.
func heldByPause(w *model.Workflow, r *model.Run) bool {
	return w.Schedule.Paused && (r.Trigger == model.TriggerFile || r.Trigger == model.TriggerWebhook)
}

// mayReplace keeps overlap: replace from costing a file its run, and a pause from ending one.
func mayReplace(w *model.Workflow, r, old *model.Run) bool {
	return r.TriggerFile == "" && old.TriggerFile == "" && !heldByPause(w, r)
}

// watches reports whether a node is to look for w's files. Without a run_on of the workflow, that of its first program decides.
// An agent is told of nothing but its attempts, and so looks for none.
func watches(node *model.Node, w *model.Workflow) bool {
	runOn, tasks := w.Definition().RunOn, w.Definition().Tasks
	first := slices.IndexFunc(tasks, func(t workflow.Task) bool { return t.Command != nil || t.Mapping != nil })
	if len(runOn) == 0 && first >= 0 {
		runOn = tasks[first].RunOn
	}
	return node != nil && node.Agent == nil && fits(node, demand{}, runOn)
}

// isStranded reports whether a run for a file needs another node that sees the file.
func (s *state) isStranded(r *model.Run) bool {
	home, _ := s.nodes.Get(r.Home)
	return r.TriggerFile != "" && !r.State.Ended() && (!lives(home) || home.Drained && r.State == model.RunQueued)
}

// awaitsAdoption reports whether the tasks of a run for a file must wait, as they have no home to go to.
// Nothing is gained by waiting for a node that was removed.
func (s *state) awaitsAdoption(home string) bool {
	node, known := s.nodes.Get(home)
	return home == "" || known && !lives(node)
}

// adopt moves a run, and its live children, to a node that sees their file.
func (s *state) adopt(r *runRecord, node string) {
	s.setHome(r, node)
	s.spendOnRun(r)
	for i := range r.Tasks {
		if child := (View{s}).Run(r.Tasks[i].Child); child != nil && child.Parent == r.ID && s.isStranded(child) {
			s.adopt(s.editRun(child.ID), node)
		}
	}
}

func (s *state) seeFiles(c *command.SeeFiles) command.Outcome {
	w, node := s.editWorkflow(c.Workflow), View{s}.Node(c.Node)
	if !s.watched.Contains(c.Workflow) || w.Revision.Number != c.Revision || w.Arrivals.Round != c.Round || !watches(node, &w.Workflow) {
		return stale
	}
	if len(c.New)+len(c.Adopt) > limits.ReportedFiles || len(c.Old) > limits.ReportedMarks {
		return command.Refuse(command.Invalid, "too many files in one report")
	}
	if len(c.Old) > 0 && !(View{s}).MayRemember(&w.Workflow, len(c.Old)) {
		return command.Refuse(command.Full, "there is no room to remember more files of %s", w.Path)
	}
	for _, id := range c.Adopt {
		if r := s.editRun(id); r != nil && r.Workflow == w.ID && s.isStranded(&r.Run) && takesNewRuns(node) && s.hasSteps(w.ID) {
			s.adopt(r, node.ID)
		}
	}
	var started []model.Mark
	for _, file := range c.New {
		if w.Arrivals.Knows(file.Mark) || slices.Contains(started, file.Mark) {
			continue
		}
		if s.roomForFiles(&w.Workflow, node) == 0 || !s.hasSteps(w.ID) {
			break
		}
		r := s.newRun(w, model.TriggerFile, s.Now)
		r.TriggerFile, r.Home = file.Path, node.ID
		s.enter(w, r)
		s.spend(w.ID, stepsPerRun+len(r.Tasks))
		started = append(started, file.Mark)
	}
	s.addMarks(w, slices.Concat(started, c.Old), len(started))
	s.noteWatcher(w, node.ID, c.State)
	return done
}

func (s *state) noteWatcher(w *workflowRecord, node string, state model.WatcherState) {
	a := editArrivals(w)
	state.Problem = s.clip(state.Problem)
	watchers := map[string]model.WatcherState{}
	maps.Copy(watchers, a.Watchers)
	maps.DeleteFunc(watchers, func(id string, _ model.WatcherState) bool { return View{s}.Node(id) == nil })
	watchers[node], a.Watchers = state, watchers
}

// inheritFile gives a restart the file of the run before it, and with that its node.
func (s *state) inheritFile(old, r *runRecord) {
	if old.TriggerFile != "" {
		r.TriggerFile, r.Home = old.TriggerFile, s.homeToResume(&old.Run)
	}
}

func (s *state) takeWebhook(c *command.Webhook) command.Outcome {
	w := s.editPath(c.Workflow)
	switch {
	case w == nil || w.Revision.Number != c.Revision:
		return stale
	case w.Arrivals.Knows(c.Mark):
		return command.Refuse(command.Conflict, "this delivery was received before")
	case s.roomForArrivals(&w.Workflow) == 0:
		return command.Refuse(command.Full, "there is no room for another run of %s; deliver this again later", w.Path)
	}
	r := s.newRun(w, model.TriggerWebhook, s.Now)
	r.Params = c.Params
	s.enter(w, r)
	s.addMarks(w, []model.Mark{c.Mark}, 1)
	return command.Outcome{Run: r.ID}
}

// Watches returns the file triggers that a node serves. They may be kept after Read returns.
func (v View) Watches(id string) (all []model.Watch) {
	node := v.Node(id)
	v.s.watched.Scan(func(id model.WorkflowID) bool {
		w := v.WorkflowByID(id)
		if !watches(node, w) {
			return true
		}
		watch := model.Watch{
			Workflow: id, Path: w.Path, Revision: w.Revision.Number, Triggers: w.Definition().FileTriggers(), Arrivals: w.Arrivals,
			Room: v.s.roomForFiles(w, node), Stranded: map[model.RunID]string{},
		}
		for _, run := range slices.Concat(w.Active, w.Queued) {
			if r := v.Run(run); takesNewRuns(node) && v.s.isStranded(r) {
				watch.Stranded[run] = r.TriggerFile
			}
		}
		all = append(all, watch)
		return true
	})
	return all
}

// Watchers returns the live nodes that are to look for w's files.
func (v View) Watchers(w *model.Workflow) (ids []string) {
	for _, node := range v.Nodes() {
		if v.s.watched.Contains(w.ID) && node.Leased && watches(node, w) {
			ids = append(ids, node.ID)
		}
	}
	return ids
}
