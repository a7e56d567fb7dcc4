package api

import (
	"cmp"
	"context"
	"iter"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/store/history"
)

type listRunsInput struct {
	Paging
	Workflow    string   `query:"workflow" doc:"folder/name, or a name in the default folder."`
	Folder      string   `query:"folder"`
	States      []string `query:"state,explode" doc:"Any of these states. Repeat it, or use commas."`
	Triggers    []string `query:"trigger,explode" doc:"Any of these triggers. Repeat it, or use commas."`
	Tags        []string `query:"tag,explode" doc:"All of these tags. Repeat it, or use commas."`
	Params      []string `query:"param,explode" doc:"A parameter's value, as name=value. Repeat it for several."`
	Date        string   `query:"date" doc:"The day that the run is for, as in 2027-03-01."`
	Since       string   `query:"since" doc:"Made at or after this time, which is in UTC unless it has an offset, or within this duration, as in 2h."`
	Until       string   `query:"until" doc:"Made at or before this time, written like since. A date counts whole."`
	Recoverable bool     `query:"recoverable" doc:"Only the runs that can be recovered."`
	Tasks       bool     `query:"tasks" default:"true" doc:"With false, tasks and attempts are left out."`
}

func (s *Server) listRuns(ctx context.Context, in *listRunsInput) (*body[client.Page[client.Run]], error) {
	filter, err := s.filterOf(in, scopeOf(ctx))
	if err != nil {
		return nil, err
	}
	return answer(s.findRuns(ctx, runSearch{Filter: filter, recoverable: in.Recoverable, withTasks: in.Tasks}, in.Paging))
}

func (s *Server) filterOf(in *listRunsInput, folders scope) (f history.Filter, err error) {
	if err := cmp.Or(folders.checkWorkflow(in.Workflow), folders.checkFolder(in.Folder)); err != nil {
		return f, err
	}
	f.Folders, f.Tags = folders, wordsOf(in.Tags)
	if in.Folder != "" {
		f.Folders = []string{in.Folder}
	}
	if max(len(f.Tags), len(in.Params)) > limits.FilterValues {
		return f, refuse(http.StatusUnprocessableEntity, "give at most %d tags, and as many parameters", limits.FilterValues)
	}
	if f.States, err = parseWords("state", in.States, model.RunStates); err != nil {
		return f, err
	}
	if f.Triggers, err = parseWords("trigger", in.Triggers, model.Triggers); err != nil {
		return f, err
	}
	if f.Params, err = parseParams(in.Params); err != nil {
		return f, err
	}
	if err := f.SetTimes(in.Since, in.Until, in.Date, time.Now().UTC()); err != nil {
		return f, refuse(http.StatusUnprocessableEntity, "%v", err)
	}
	if in.Workflow == "" {
		return f, nil
	}
	path := fullPath(in.Workflow)
	s.machine.Read(func(v fsm.View) { f.Workflow = orZero(v.WorkflowOrDeleted(path)).ID })
	if f.Workflow == 0 {
		return f, noSuchWorkflow(path)
	}
	return f, nil
}

func parseParams(pairs []string) (map[string]string, error) {
	params := map[string]string{}
	for _, pair := range pairs {
		name, value, found := strings.Cut(pair, "=")
		if !found || name == "" {
			return nil, refuse(http.StatusUnprocessableEntity, "param %.40q must be written as name=value", pair)
		}
		if earlier, twice := params[name]; twice && earlier != value {
			return nil, refuse(http.StatusUnprocessableEntity, "param %.40q has two values, and no run has both", name)
		}
		params[name] = value
	}
	return params, nil
}

type runSearch struct {
	history.Filter
	recoverable, withTasks bool
	// only, if set, is a further condition.
	only func(fsm.View, *model.Run) bool
}

func (s *runSearch) finds(v fsm.View, r *model.Run) bool {
	return (s.only == nil || s.only(v, r)) && s.Matches(r) && (r.Recoverable || !s.recoverable)
}

// findRuns joins a page of the state and one of the archive, as far as both reach.
func (s *Server) findRuns(ctx context.Context, search runSearch, paging Paging) (page client.Page[client.Run], err error) {
	p, err := walkPage(s, paging, func(v fsm.View, p *pager[shownRun]) error {
		before, err := p.afterNumber()
		if err != nil {
			return err
		}
		for r := range candidateRuns(v, &search, model.RunID(before)) {
			if !p.visit(r.ID.String()) {
				break
			}
			if search.finds(v, r) {
				shown := show(v, r, search.withTasks)
				p.add(shown, shown.parts)
			}
		}
		return nil
	})
	if err != nil {
		return page, err
	}
	// Every run that matches, from the page's start down to reached, is among runs. Zero is the end.
	runs, reached := p.page.Items, runAt(p.page.Next)
	if !search.recoverable && (len(search.States) == 0 || slices.ContainsFunc(search.States, model.RunState.Ended)) {
		detail := history.Outline
		if search.withTasks {
			detail = history.Whole
		}
		archived, next, err := s.history.Find(ctx, search.Filter, runAt(paging.Cursor), p.limit, detail)
		if err != nil {
			return page, err
		}
		reached = max(reached, next)
		for _, r := range archived {
			s.machine.Read(func(v fsm.View) {
				// A run that was reopened is in the archive as it was before.
				if r = cmp.Or(v.Run(r.ID), r); r.ID >= reached && search.finds(v, r) {
					runs = append(runs, show(v, r, search.withTasks))
				}
			})
		}
	}
	slices.SortStableFunc(runs, func(a, b shownRun) int { return cmp.Compare(b.id, a.id) })
	runs = slices.CompactFunc(runs, func(a, b shownRun) bool { return a.id == b.id })
	count := 0
	for parts := 0; count < len(runs) && runs[count].id >= reached; count++ {
		if count == p.limit || parts >= limits.PageParts {
			reached = runs[count-1].id
			break
		}
		parts += runs[count].parts
	}
	if reached != 0 {
		page.Next = cursorOf(reached.String())
	}
	page.Items, err = s.withCallers(ctx, runs[:count])
	return page, err
}

func partsOf(r *model.Run) (parts int) {
	for i := range r.Tasks {
		parts += max(1, len(r.Tasks[i].Attempts))
	}
	return parts
}

// wordsOf returns the different words of a parameter that may be repeated, or use commas.
func wordsOf(values []string) []string {
	words := strings.FieldsFuncSeq(strings.Join(values, ","), func(r rune) bool { return r == ',' || r == ' ' })
	return slices.Compact(slices.Sorted(words))
}

// word is a constant that has a name.
type word interface {
	~uint8
	String() string
}

func parseWords[E word](parameter string, values []string, end E) (parsed []E, err error) {
	for _, name := range wordsOf(values) {
		value, err := parseWord(parameter, name, end)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(parsed, value) {
			parsed = append(parsed, value)
		}
	}
	return parsed, nil
}

// parseWord returns the constant below end that is written as text.
func parseWord[E word](parameter, text string, end E) (E, error) {
	var words []string
	for value := E(0); value < end; value++ {
		if strings.EqualFold(value.String(), text) {
			return value, nil
		}
		words = append(words, value.String())
	}
	return 0, refuse(http.StatusUnprocessableEntity, "%s %.40q is not one of %s", parameter, text, strings.Join(words, ", "))
}

// candidateRuns picks the narrowest of the state's indexes that holds every run that was asked for.
func candidateRuns(v fsm.View, search *runSearch, before model.RunID) iter.Seq[*model.Run] {
	switch {
	case search.Workflow != 0:
		return v.RunsOf(&model.Workflow{ID: search.Workflow}, before)
	case search.recoverable:
		return v.RecoverableRuns(before)
	case len(search.States) > 0:
		return runsIn(v, before, search.States...)
	}
	return v.Runs(before)
}

// runsIn yields the runs in one or more states, newest first.
func runsIn(v fsm.View, before model.RunID, states ...model.RunState) iter.Seq[*model.Run] {
	runs := v.RunsIn(states[0], before)
	for _, state := range states[1:] {
		runs = merge(runs, v.RunsIn(state, before))
	}
	return runs
}

// merge joins two sequences that are newest first.
func merge(a, b iter.Seq[*model.Run]) iter.Seq[*model.Run] {
	return func(yield func(*model.Run) bool) {
		next, stop := iter.Pull(b)
		defer stop()
		other, more := next()
		for run := range a {
			for ; more && other.ID > run.ID; other, more = next() {
				if !yield(other) {
					return
				}
			}
			if !yield(run) {
				return
			}
		}
		for more && yield(other) {
			other, more = next()
		}
	}
}
