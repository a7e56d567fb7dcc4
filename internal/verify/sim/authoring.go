package sim

import (
	"bytes"
	"fmt"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/state/codec"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/workflow"
)

// author edits a folder, rolls a workflow back, or deploys a folder of its own with a prune.
func (s *simulation) author() {
	if s.leader == nil || s.leader.machine.NextFormat(0) == command.FirstFormat {
		return
	}
	var err error
	switch s.random.IntN(12) {
	case 0:
		err = s.apply(fmt.Sprintf("{kind: folder, name: %s%s}", pick(s, workflow.DefaultFolder, "side"),
			pick(s, "", ", env: {STAGE: a}", ", env: {STAGE: b}, owner: ops", ", defaults: {retries: 1}", ", defaults: {timeout: 4s}")))
	case 1:
		_, err = s.requests.Rollback(impatient, s.caller(), pathOf(pick(s, allWorkflows...)), 1+s.random.Uint32N(3), requests.ApplyOptions{},
			func(*workflow.Workflow) error { return nil })
	case 2:
		file := ""
		for _, name := range pick(s, []string{"a"}, []string{"b"}, []string{"a", "b", "c"}) {
			file += "- {folder: side, name: " + name + s.sometimes(2, ", defaults: {retries: 2}") + ", tasks: [{name: t0, command: 2s ok}]}\n"
		}
		_, err = s.requests.Apply(impatient, s.caller(), s.parse(file), requests.ApplyOptions{Prune: "side"})
	case 3:
		_, err = s.requests.Start(impatient, s.caller(), "side/"+pick(s, "a", "b"), nil)
	}
	s.tolerate(err)
	if s.leader != nil {
		s.read(s.expectExpanded)
	}
}

// expectExpanded requires each workflow to be what its text and its folder's present document make.
func (s *simulation) expectExpanded(view fsm.View) {
	expander := workflow.NewExpander(func(name string) *workflow.Folder { return view.Folder(name).Definition })
	for w := range view.Workflows("", "") {
		expanded, err := expander.Expand(w.Revision.Written())
		want, _ := codec.Marshal(expanded)
		got, _ := codec.Marshal(w.Definition())
		if err != nil || !bytes.Equal(got, want) {
			s.fail("%s is out of step with its folder (%v)", w.Path, err)
		}
	}
}
