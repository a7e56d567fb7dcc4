package watch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// Config is the node on which a Watcher looks.
type Config struct {
	Node string
	// Dir is what a pattern may be relative to.
	Dir   string
	Disk  Disk
	Clock func() time.Time
	// DiskOf is for Serve, which gives each workflow, by its path, a Disk of its own.
	DiskOf func(workflow string) Disk
}

// Watcher serves the file triggers of one workflow on one node. It compares the folders with
// what the state remembers, and keeps nothing that it could not find again, so no lost report and
// no crash costs a file. It starts no goroutine, so that the simulation runs it too.
type Watcher struct {
	config   Config
	patterns map[patternKey]*watched
	round    uint32
	// gone holds the files that were lately here. A task may have moved the file of a run that has lost its node.
	gone *simplelru.LRU[string, struct{}]
}

type patternKey struct {
	file   string
	stable time.Duration
}

type watched struct {
	*Glob
	// unmarked holds the stable files that the state may not have in its present round.
	unmarked map[*File]model.Mark
}

// arrival is a file that needs a run.
type arrival struct {
	*File
	glob *Glob
	mark model.Mark
}

// NewWatcher returns a Watcher that has not looked yet.
func NewWatcher(config Config) *Watcher {
	gone, _ := simplelru.NewLRU[string, struct{}](2*limits.WaitingRuns, nil) // it refuses only a size of zero
	return &Watcher{config: config, gone: gone}
}

// markOf is part of the stored format: with any change, every file would run again.
func markOf(f *File) model.Mark {
	return model.MarkOf(fmt.Appendf(nil, "file %d %d %s", f.Size, f.Modified, f.Path))
}

// Look returns what the state has to be told, or nil.
func (w *Watcher) Look(watch model.Watch) *command.SeeFiles {
	known := watch.Arrivals
	report := &command.SeeFiles{Workflow: watch.Workflow, Revision: watch.Revision, Round: known.Round, Node: w.config.Node}
	w.adjust(watch.Triggers)
	arrivals := map[model.Mark]arrival{}
	for _, t := range watch.Triggers {
		p := w.patterns[keyOf(t)]
		if err := p.look(w.round != known.Round); err != nil {
			report.State.Problem = cmp.Or(report.State.Problem, brief(err))
		}
		since := known.Since[t.File].Std()
		for f, mark := range p.unmarked {
			// A file that was moved here with its old time has changed since.
			older := f.Modified < since.Add(-t.LooksBack()).UnixNano() && f.Changed < since.UnixNano()
			switch {
			case !f.Stable() || !f.Regular || known.Current.Has(mark):
				delete(p.unmarked, f)
			case older || known.Earlier.Has(mark):
				report.Old = append(report.Old, mark)
			default:
				arrivals[mark] = arrival{f, p.Glob, mark}
			}
		}
	}
	w.round = known.Round
	slices.Sort(report.Old)
	report.Old = report.Old[:min(len(report.Old), limits.ReportedMarks)]
	report.Adopt = w.adoptable(watch.Stranded)
	report.New = oldest(arrivals, min(watch.Room, limits.ReportedFiles-len(report.Adopt)))
	report.State.Waiting = max(len(arrivals)-watch.Room, 0)
	told, ever := known.Watchers[report.Node]
	if ever && told == report.State && len(report.New)+len(report.Old)+len(report.Adopt) == 0 {
		return nil
	}
	return report
}

func keyOf(t workflow.Trigger) patternKey { return patternKey{t.File, t.StableFor()} }

// adjust keeps what is known of the patterns that an edit has left alone.
func (w *Watcher) adjust(triggers []workflow.Trigger) {
	patterns := make(map[patternKey]*watched, len(triggers))
	for _, t := range triggers {
		key := keyOf(t)
		patterns[key] = w.patterns[key]
		if patterns[key] == nil {
			g := NewGlob(w.config.Disk, w.config.Clock, NewPattern(w.config.Dir, t.File, t.File), key.stable)
			g.Gone = func(path string) { w.gone.Add(path, struct{}{}) }
			patterns[key] = &watched{g, map[*File]model.Mark{}}
		}
	}
	w.patterns = patterns
}

func (p *watched) look(newRound bool) error {
	settled, err := p.Look()
	if newRound {
		settled = p.Stable()
	}
	if len(p.unmarked) == 0 {
		p.unmarked = map[*File]model.Mark{} // a map that was once large stays slow to go through
	}
	for _, f := range settled {
		p.unmarked[f] = markOf(f)
	}
	if _, missing := p.disk.Stat(p.base); isAbsent(missing) {
		return fmt.Errorf("there is no folder %s", p.base)
	}
	return err
}

func brief(err error) string {
	text := err.Error()
	return text[:min(len(text), limits.MessageBytes)]
}

// oldest returns at most so many arrivals, which it has just seen unchanged.
func oldest(arrivals map[model.Mark]arrival, most int) (files []command.SeenFile) {
	if most == 0 {
		return nil
	}
	for _, a := range slices.SortedFunc(maps.Values(arrivals), func(a, b arrival) int {
		return cmp.Or(cmp.Compare(a.Modified, b.Modified), cmp.Compare(a.Path, b.Path))
	}) {
		if len(files) < most && a.glob.Confirm(a.File) {
			files = append(files, command.SeenFile{Path: a.Path, Mark: a.mark})
		}
	}
	return files
}

func (w *Watcher) adoptable(stranded map[model.RunID]string) (runs []model.RunID) {
	for _, id := range slices.Sorted(maps.Keys(stranded)) {
		if len(runs) == limits.ReportedFiles {
			break
		}
		if _, err := w.config.Disk.Stat(stranded[id]); err == nil || w.gone.Contains(stranded[id]) {
			runs = append(runs, id)
		}
	}
	return runs
}
