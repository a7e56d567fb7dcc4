package fsm_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

func nodeOf(s *sim.Scenario, id string) (node model.Node) {
	s.Read(func(view fsm.View) { node = *view.Node(id) })
	return node
}

func agentRenewal(id, token string) command.Command {
	return command.Command{Agent: &command.Agent{Node: id, Hash: token}, Renew: &command.Renew{
		Node: id, Boot: model.NewBoot(0, 999), Profile: model.Profile{Slots: 1, Lease: sim.Lease, Format: command.Format},
	}}
}

func codeOf(s *sim.Scenario, c command.Command) command.Code {
	outcome, _ := s.Try(c)
	return outcome.Code
}

func wantStale(t *testing.T, s *sim.Scenario, what string, c command.Command) {
	t.Helper()
	if code := codeOf(s, c); code != command.Stale {
		t.Errorf("%s has the code %d", what, code)
	}
}

func TestAnAgentIsGivenOnlyItsFoldersAndAReservedNodeOnlyWhatAsksForIt(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.AddAgent("db", false, "sales")
		s.AddAgent("gpu", true)
		s.Apply(`{folder: hr, name: w, tasks: [{name: a, run_on: {name: db}, command: ok}]}
---
{folder: sales, name: w, params: {p: 7}, tasks: [{name: a, run_on: {name: db}, command: ok n=1}, {name: b, needs: a, run_on: {name: gpu}, command: ok}]}
---
{name: many, spread: true, tasks: [{name: a, for_each: {items: 1..14}, command: 1s}]}`)
		foreign, own := s.Start("hr/w"), s.Start("sales/w")
		s.Wait("20s") // a leader that was restored tells agents nothing new until its next entry
		s.RunIs(foreign, "running: pending")
		s.Read(func(view fsm.View) {
			s.Says(view.Waiting(view.Run(foreign), 0), "among those that take tasks of folder hr")
		})
		s.RunIs(own, "succeeded: succeeded succeeded")
		s.Is(s.Began()[1].Node+" "+s.Began()[1].Values.String(), "gpu map[a_n:1 p:7]")
		s.Start("many")
		s.Is(len(nodeOf(s, "db").Attempts)+len(nodeOf(s, "gpu").Attempts), "0")
	})
}

func TestAnAgentReportsOnlyOnItsOwnAttempts(t *testing.T) {
	s := sim.New(t)
	s.AddAgent("db", false)
	s.AddAgent("web", false)
	id := s.Run("{name: w, tasks: [{name: a, run_on: {name: db}, command: 1h}, {name: b, run_on: {name: n1}, command: 1h}]}")
	web, posing := &command.Agent{Node: "web", Hash: "web"}, &command.Agent{Node: "db", Hash: "web"}
	for i, holder := range []string{"db", "n1"} {
		task, token := model.TaskRef{Run: id, Task: i}, s.Get(id).Tasks[i].Last().Token
		for _, from := range []*command.Agent{web, posing} {
			wantStale(t, s, "a result", command.Command{Agent: from, Finish: &command.Finish{Task: task, Token: token, Result: command.Succeeded}})
			wantStale(t, s, "a checkpoint", command.Command{Agent: from, Save: &command.Save{Task: task, Token: token, Checkpoint: "x"}})
			wantStale(t, s, "an expiry", command.Command{Agent: from, Expire: &command.Expire{Node: holder, Renewals: nodeOf(s, holder).Renewals}})
		}
		renewal := agentRenewal(holder, "web")
		renewal.Agent, renewal.Renew.Boot = web, nodeOf(s, holder).Boot
		wantStale(t, s, "a renewal", renewal)
	}
	wantStale(t, s, "another command", command.Command{Agent: web, SafeMode: &command.SafeMode{On: true}})
	s.RunIs(id, "running: running running")
}

func TestAnAgentsResultIsHeldToARunnersLimits(t *testing.T) {
	own := func(name string) []model.File {
		return []model.File{{Name: name, Task: "a", Blob: model.KeptBlob(1, 1, 0)}}
	}
	for want, finish := range map[string]command.Finish{
		"did not keep":   {Files: []model.File{{Name: "x", Task: "a", Blob: model.KeptBlob(9, 9, 0)}}},
		"no proper name": {Files: own("../x")},
		"no proper key":  {Outputs: map[string]string{"x=y": ""}},
		"too large":      {Outputs: map[string]string{"x": strings.Repeat("x", limits.OutputValuesBytes)}},
	} {
		s := sim.New(t)
		s.AddAgent("db", true)
		id := s.Run("{name: w, tasks: [{name: a, run_on: {name: db}, command: 1h}]}")
		s.Kill("db")
		finish.Task, finish.Token, finish.Result = model.TaskRef{Run: id}, 1, command.Succeeded
		s.Do(command.Command{Agent: &command.Agent{Node: "db", Hash: "db"}, Finish: &finish})
		s.RunIs(id, "failed: failed")
		s.Says(s.Get(id).Tasks[0].Last().Message, want)
	}
}

func TestAnAgentTakesNoIDThatIsAnothers(t *testing.T) {
	s := sim.New(t)
	s.AddAgent("db", false)
	s.AddAgent("web", false)
	s.Conflicts(agentRenewal("n1", "web"), "the id of a server")
	s.Conflicts(agentRenewal("db", "web"), "another token's agent")
	asServer := agentRenewal("db", "")
	asServer.Agent, asServer.Renew.Boot = nil, nodeOf(s, "db").Boot
	wantStale(t, s, "a server's renewal", asServer)

	s.Kill("db")
	s.Wait("1m")
	s.Conflicts(agentRenewal("db", "web"), "another token's agent")
	s.Do(command.Command{CreateAPIToken: &command.CreateAPIToken{Token: model.APIToken{Name: "root", Hash: "root", Role: "admin"}}})
	s.Conflicts(agentRenewal("new", "root"), "token")
	for want, change := range map[string]func(*model.Profile){
		"--lease": func(p *model.Profile) { p.Lease = 2 * time.Hour },
		"upgrade": func(p *model.Profile) { p.Format = command.FirstFormat },
		"no URL":  func(p *model.Profile) { p.URL = "https://elsewhere.test" },
		"16 KiB":  func(p *model.Profile) { p.Version = strings.Repeat("x", limits.AgentProfileBytes) },
	} {
		renewal := agentRenewal("new", "web")
		change(&renewal.Renew.Profile)
		_, err := s.Try(renewal)
		s.Says(err, want)
	}
}

func TestARevokedAgentKeepsItsTasksUntilItsLeaseIsOver(t *testing.T) {
	s := sim.New(t)
	s.AddAgent("db", true)
	s.AddAgent("web", true)
	id := s.Run("{name: w, tasks: [{name: a, run_on: {name: db}, command: 1h}]}")
	renewal := agentRenewal("db", "db")
	renewal.Renew.Boot = nodeOf(s, "db").Boot
	s.Cut("db", true)
	s.Do(command.Command{RevokeAPIToken: &command.RevokeAPIToken{Name: "db"}})
	s.Conflicts(renewal, "revoked")
	wantStale(t, s, "a successor's renewal", agentRenewal("db", "web"))
	s.RunIs(id, "running: running")
	s.Wait("32s")
	s.Is(fmt.Sprint(nodeOf(s, "db").Leased, s.Get(id).Tasks[0].Interruption == model.NodeLost), "false true")
	s.Do(agentRenewal("db", "web"))
	s.Is(nodeOf(s, "db").Agent.Token, "web")
}

func TestAnAttemptThatAnAgentWasNeverSentIsNotLostWithIt(t *testing.T) {
	s := sim.New(t)
	s.AddAgent("db", true)
	s.Lag("db")
	id := s.Run("{name: w, tasks: [{name: a, run_on: {name: db}, command: ok}]}")
	s.RunIs(id, "running: running")
	s.Kill("db")
	s.Wait("32s")
	s.RunIs(id, "running: pending")
}
