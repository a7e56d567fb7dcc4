package sim

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/exec/reconciler"
	"github.com/reprise/reprise/internal/exec/watch"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// arrivals is the files and deliveries that have come from outside, and the runs that they have had.
// Every node sees a file, unless its name begins with a node's id and a dash.
type arrivals struct {
	files map[string]*file
	// changes counts the times that a file came or went.
	changes int64
	// delivered holds the run of each delivery, and acknowledged those that their sender will not repeat.
	delivered    map[string]model.RunID
	acknowledged []string
	lastRun      model.RunID
}

// file grows from began until finished, which are uptimes.
type file struct {
	began, finished time.Duration
	modified        time.Time
	versions, runs  int
}

func sees(node, name string) bool {
	base := path.Base(name)
	return !strings.HasPrefix(base, "n") || len(base) < 3 || base[2] != '-' || base[:2] == node
}

// write begins a new version of a file, which takes so long.
func (c *cluster) write(name string, takes time.Duration) {
	f := c.arrivals.files[name]
	if f == nil {
		f = &file{}
		c.arrivals.files[name] = f
		c.arrivals.changes++
	}
	f.began, f.finished, f.modified, f.versions = c.uptime, c.uptime+takes, c.wall, f.versions+1
}

// Stat implements watch.Disk. A path without a dot is a folder.
func (n *node) Stat(name string) (watch.Info, error) {
	c := n.cluster
	if !strings.Contains(name, ".") {
		return watch.Info{Changed: c.arrivals.changes, IsFolder: true}, nil
	}
	f := c.arrivals.files[name]
	if f == nil || !sees(n.id, name) {
		return watch.Info{}, fs.ErrNotExist
	}
	size := int64(f.versions)<<50 + int64(min(c.uptime, f.finished)-f.began)
	return watch.Info{Version: watch.Version{Size: size, Modified: f.modified.UnixNano()}, Changed: f.modified.UnixNano(), Regular: true}, nil
}

// Names implements watch.Disk.
func (n *node) Names(folder string) (names []string, _ error) {
	for _, name := range slices.Sorted(maps.Keys(n.cluster.arrivals.files)) {
		if path.Dir(name) == folder && sees(n.id, name) {
			names = append(names, path.Base(name))
		}
	}
	return names, nil
}

// watchFiles does what watch.Serve does, with the real watchers.
func (n *node) watchFiles(online bool) {
	c := n.cluster
	if c.uptime >= n.lookAt {
		var watches []model.Watch
		n.machine.Read(func(view fsm.View) { watches = view.Watches(n.id) })
		watchers := map[model.WorkflowID]*watch.Watcher{}
		for _, w := range watches {
			watcher := n.watchers[w.Workflow]
			if watcher == nil {
				watcher = watch.NewWatcher(watch.Config{Node: n.id, Disk: n, Clock: func() time.Time { return Epoch.Add(c.uptime) }})
			}
			watchers[w.Workflow], n.lookAt = watcher, c.uptime+watch.Interval
			if report := watcher.Look(w); report != nil && online {
				_, _ = c.send(command.Command{SeeFiles: report}) // the next look finds what was not taken
			}
		}
		n.watchers = watchers
	}
	c.wakeAt(n.lookAt)
}

// checkArrivals requires each new run to be the only one of a finished file or of a delivery.
func (c *cluster) checkArrivals(view fsm.View) {
	a, known := &c.arrivals, c.arrivals.lastRun
	for r := range view.Runs(0) {
		if r.ID <= known {
			return
		}
		a.lastRun = max(a.lastRun, r.ID)
		if f := a.files[r.TriggerFile]; r.Trigger == model.TriggerFile && f != nil {
			if f.runs++; f.runs > f.versions {
				c.fail("doubled file: run %s is one too many for %s", r.ID, r.TriggerFile)
			} else if f.runs == f.versions && c.uptime < f.finished {
				c.fail("unfinished file: run %s is for %s, which is still being written", r.ID, r.TriggerFile)
			}
		}
		if id := r.Params["id"]; r.Trigger == model.TriggerWebhook {
			if earlier := a.delivered[id]; earlier != 0 {
				c.fail("doubled delivery: runs %s and %s are both for %s", earlier, r.ID, id)
			}
			a.delivered[id] = r.ID
		}
	}
}

// checkSight requires the watching workflow's own tasks to begin where their file is.
func (n *node) checkSight(a reconciler.Assignment) {
	if name := a.TriggerFile; a.Workflow == pathOf(receiver) && name != "" && !sees(n.id, name) {
		n.cluster.fail("unseen file: run %s begins on %s, which does not have %s", a.RunID, n.id, name)
	}
}

func (c *cluster) deliver(name, id string) (command.Outcome, error) {
	hook := &command.Webhook{Workflow: pathOf(name), Mark: model.MarkOf([]byte(id)), Params: map[string]string{"id": id}}
	c.read(func(view fsm.View) {
		if w := view.Workflow(hook.Workflow); w != nil {
			hook.Revision = w.Revision.Number
		}
	})
	outcomes, err := c.send(command.Command{Webhook: hook})
	if err != nil {
		return command.Outcome{}, err
	}
	return outcomes[0], outcomes[0].Err()
}

// receiver is the simulation's workflow with a file trigger and a webhook.
const receiver = "receiver"

// arrive sometimes writes a file or delivers a webhook, with or without a leader, or disturbs their workflow.
func (s *simulation) arrive() {
	a := &s.arrivals
	name := "/in/" + pick(s, "", "", "n1-", "n2-", "n3-") + pick(s, "a", "b c", "d\n\xff") + ".csv"
	switch choice := s.random.IntN(16); {
	case choice < 3:
		// A version that is replaced before it was seen is owed nothing.
		if f := a.files[name]; f == nil || f.runs == f.versions {
			s.write(name, pick(s, 0, s.upTo(4*time.Second)))
		}
	case s.leader == nil || s.leader.machine.NextFormat(0) == command.FirstFormat:
	case choice < 5:
		id := strconv.Itoa(s.random.IntN(4))
		if outcome, err := s.deliver(receiver, id); err == nil || outcome.Code == command.Conflict {
			a.acknowledged = append(a.acknowledged, id)
		}
	case choice < 7:
		s.tolerate(s.apply(fmt.Sprintf(
			"{name: %s, trigger: [{file: /in/*.csv, stable: %s}, {webhook: {secret: S}}], params: {id: ''}, schedule: {overlap: %s}, recovery: auto,"+
				" max_recoveries: 1, tasks: [{name: t0, command: 300ms ok then 1s flake then ok}, {name: t1, needs: t0, %s}]}",
			receiver, pick(s, "500ms", "2s"), pick(s, "skip", "allow", "replace"), pick(s, "command: ok", "workflow: child"))))
	case choice == 7:
		s.do(command.Command{Pause: &command.Pause{Workflow: pathOf(receiver)}})
	case choice == 8:
		s.tolerate(s.requests.Resume(impatient, s.caller(), pathOf(receiver)))
	}
}

// expectArrivals requires a healed cluster to make every run that it owes.
func (s *simulation) expectArrivals() {
	if id, _ := s.revisionOf(receiver); id == 0 {
		return
	}
	s.tolerate(s.requests.Resume(impatient, s.caller(), pathOf(receiver)))
	for _, id := range s.arrivals.acknowledged {
		if s.arrivals.delivered[id] == 0 {
			s.fail("lost delivery: %s was acknowledged, and has no run", id)
		}
	}
	patience := 30
	for _, name := range slices.Sorted(maps.Keys(s.arrivals.files)) {
		for f := s.arrivals.files[name]; f.runs < f.versions; s.advance(time.Second) {
			if patience--; patience == 0 {
				s.fail("lost file: %q has had %d versions and %d runs", name, f.versions, f.runs)
			}
		}
	}
}

// Write begins a new version of a file, which grows for so long. A name such as n2-a.csv is on that node alone.
func (s *Scenario) Write(name, takes string) { s.c.write(name, s.duration(takes)) }

// Remove deletes a file.
func (s *Scenario) Remove(name string) {
	delete(s.c.arrivals.files, name)
	s.c.arrivals.changes++
}

// Deliver commits a webhook whose signature was good. Its id is also the parameter of that name.
func (s *Scenario) Deliver(name, id string) (model.RunID, error) {
	outcome, err := s.c.deliver(name, id)
	s.rest()
	return outcome.Run, err
}

// FilesAre expects the files of a workflow's runs in the order of their creation, with the
// state unless it is succeeded: "a.csv b.csv:running".
func (s *Scenario) FilesAre(name, want string) {
	s.t.Helper()
	w := s.Workflow(name)
	var each []string
	s.Read(func(view fsm.View) {
		for r := range view.RunsOf(w, 0) {
			each = append(each, strings.TrimSuffix(path.Base(r.TriggerFile)+":"+r.State.String(), ":succeeded"))
		}
	})
	slices.Reverse(each)
	s.Is(strings.Join(each, " "), want)
}
