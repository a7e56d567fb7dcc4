package api

import (
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
)

// watchersOf returns the nodes that look for w's files, and a warning if no file can start a run.
func watchersOf(v fsm.View, w *model.Workflow) (watchers []client.Watcher, warning string) {
	for _, node := range v.Watchers(w) {
		state, reported := w.Arrivals.Watchers[node]
		if !reported {
			state.Problem = "it has not finished its first look"
		}
		watchers = append(watchers, client.Watcher{Node: node, Waiting: state.Waiting, Problem: state.Problem})
	}
	switch {
	case len(w.Definition().FileTriggers()) == 0:
	case len(watchers) == 0:
		warning = "no live node that run_on allows is looking for the files"
	case !v.MayRemember(w, limits.ReportedMarks):
		warning = "the memory of files is full or nearly so, and new files then wait"
	}
	return watchers, warning
}
