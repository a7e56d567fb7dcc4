package fsm_test

import (
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/verify/sim"
)

func TestATaskGoesOnlyToANodeThatAllowsIt(t *testing.T) {
	for _, c := range []struct{ folder, keys, node string }{
		{"default", "user: web", "n3"},
		{"hr", "user: etl", "n1"},
		{"default", `container: {image: i, mounts: ["/in/:/a:ro", "/out:/b:ro", "/out:/c"]}`, "n2"},
	} {
		sim.Play(t, func(s *sim.Scenario) {
			// Its run has a home elsewhere, which it must leave.
			home := map[string]string{"n1": "n2", "n2": "n3", "n3": "n1"}[c.node]
			s.Apply("{name: w, folder: " + c.folder + ", tasks: [{name: a, command: ok, run_on: {name: " + home + "}}, {name: b, needs: a, command: ok, " + c.keys + "}]}")
			s.Start(c.folder + "/w")
			s.Wait("1s")
			s.Is(s.Began()[1].Node, c.node)
		})
	}
}

func TestATaskThatNoNodeAllowsSaysWhichFlagsItNeeds(t *testing.T) {
	for _, c := range []struct{ folder, keys, want string }{
		{"default", "user: root", "--allow-user default=root"},
		{"hr", "user: web", "--allow-user hr=web"},
		{"sales", "container: i", "--allow-containers sales"},
		{"default", "user: web, run_on: {name: n2}", "--allow-user default=web and the labels name=\"n2\""},
		{"default", `container: {image: i, mounts: "/in:/in"}`, "--allow-containers default=/in"},
		{"default", `container: {image: i, mounts: "/out/below:/in"}`, "--allow-containers default=/out/below"},
		{"default", `user: web, container: {image: i, mounts: "/out:/o:ro"}`, "--allow-user default=web --allow-containers default=/out:ro"},
	} {
		s := sim.New(t)
		s.Apply("{name: w, folder: " + c.folder + ", tasks: [{name: a, command: ok, " + c.keys + "}, {name: b, command: ok}]}")
		id := s.Start(c.folder + "/w")
		s.Wait("1s")
		s.BeganAre("b@0s")
		s.Read(func(view fsm.View) { s.Is(view.Waiting(view.Run(id), 0), "no available node has "+c.want) })
	}
}
