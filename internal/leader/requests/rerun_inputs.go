package requests

import (
	"context"
	"maps"
	"slices"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/codec"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// earlierRuns is what the runs for one time began with: the variables of the first, and the rest of the latest.
type earlierRuns struct {
	model.Input
	first, latest model.RunID
}

// addInputs gives a step's runs the parameters and the persistent variables of those that they repeat.
func (p *rerunPlan) addInputs(ctx context.Context, step *rerunStep) error {
	if len(step.Spans) == 0 {
		return nil
	}
	w, date, single := step.w, step.For.Date, step.Spans[0].Rerun.Single
	definition := w.Definition()
	persists := slices.ContainsFunc(slices.Collect(maps.Values(definition.Variables)), func(v workflow.Variable) bool { return v.Persistent })
	if !single && !persists && len(definition.Params) == 0 {
		return nil
	}
	found, err := p.findEarlier(ctx, step, single)
	if err != nil {
		return err
	}
	var withVariables int64
	for _, earlier := range found {
		if earlier.first != 0 {
			withVariables++
		}
	}
	open := w.Dates.Find(date)
	if persists && (w.Dates.Succeeded(date) && withVariables < step.runs() || open != nil && open.Run != 0 && len(found) == 0) {
		step.note = "the variables with which this date first ran are gone with its history, so it reads the present ones"
	}
	if single {
		if found[0] == nil {
			days, _ := w.Rules().Days() // it is UTC for a zone that cannot be read
			found[0] = &earlierRuns{Input: model.Input{At: min(model.TimeOf(days.Start(date)), p.now)}}
		}
		step.Spans[0].First, step.Spans[0].Last = found[0].At, found[0].At
	}
	for _, key := range slices.Sorted(maps.Keys(found)) {
		if err := p.addInput(step, found[key].Input); err != nil {
			return err
		}
	}
	return nil
}

func (p *rerunPlan) addInput(step *rerunStep, input model.Input) (err error) {
	i := slices.IndexFunc(step.Spans, func(span model.Span) bool { return span.First <= input.At && input.At <= span.Last })
	if i < 0 {
		return nil
	}
	declared, given := step.w.Definition().Params, maps.Clone(input.Params)
	maps.DeleteFunc(given, func(name, _ string) bool { _, found := declared[name]; return !found })
	if input.Params, err = workflow.ResolveParams(declared, given); err != nil {
		return refuse(command.Conflict, "%s cannot be rerun for %s with the parameters that are on record: %v; use `reprise start --date` with --param",
			step.w.Path, step.For.Date, err)
	}
	encoded, err := codec.Marshal(input)
	if p.bytes += len(encoded); p.bytes > limits.RerunBytes {
		return refuse(command.Invalid, "the parameters and variables of the rerun are over the limit of %d MiB; use backfill --force", limits.RerunBytes>>20)
	}
	step.Spans[i].Rerun.Inputs = append(step.Spans[i].Rerun.Inputs, input)
	return err
}

// findEarlier reads a step's runs, by their scheduled time, or all under zero for a single run.
func (p *rerunPlan) findEarlier(ctx context.Context, step *rerunStep, single bool) (map[model.Time]*earlierRuns, error) {
	w, found := step.w, map[model.Time]*earlierRuns{}
	note := func(r *model.Run) {
		key := r.ScheduledAt
		if single {
			key = 0
		}
		if r.Date() != step.For.Date || w.Rules().HasTimes() && r.IsForOccurrence() == single {
			return
		}
		if found[key] == nil {
			found[key] = &earlierRuns{}
		}
		e := found[key]
		if r.ID > e.latest {
			e.latest, e.At, e.Previous, e.Params = r.ID, r.ScheduledAt, r.Day.Previous, r.Params
		}
		if r.StartedAt != 0 && (e.first == 0 || r.ID < e.first) {
			e.first, e.Variables = r.ID, startValues(w.Definition(), r)
		}
	}
	archived := read(p.stored, func(view fsm.View) bool {
		for r := range view.RunsOf(w, 0) {
			note(r)
		}
		now := view.WorkflowByID(w.ID)
		return now != nil && now.ArchivedUntil != 0
	})
	if !archived {
		return found, nil
	}
	return found, p.Archive.RunsFor(ctx, w.ID, step.For.Date, note)
}

// startValues returns the values with which r began, for each variable that is persistent now.
func startValues(definition *workflow.Workflow, r *model.Run) map[string]string {
	values := map[string]string{}
	for name, variable := range definition.Variables {
		if !variable.Persistent {
			continue
		}
		value, inherited := r.Inherited[name]
		if !inherited {
			if then, declared := r.Definition().Variables[name]; declared {
				variable = then
			}
			value = variable.Default
		}
		values[name] = value
	}
	return values
}
