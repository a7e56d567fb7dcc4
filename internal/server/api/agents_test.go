package api_test

import (
	"archive/tar"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/agent/protocol"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// fakeAgent speaks the protocol by hand, so that it can ask for what `reprise agent` would not.
type fakeAgent struct {
	endpoint
	id    string
	token []string
}

var agentBoot = model.NewBoot(1, 1)

func (a fakeAgent) ask(path string, request any) (answer protocol.Answer) {
	a.t.Helper()
	body := a.curl("POST /v1/agents/"+a.id+path, string(must(protocol.Marshal(request))), a.token...).expect(a.t, 200).body
	must(0, protocol.Unmarshal([]byte(body), &answer))
	return answer
}

func (a fakeAgent) report(item protocol.Item) protocol.Answer {
	return a.ask(protocol.ReportPath, protocol.Report{Items: []protocol.Item{item}})
}

// attempt renews and polls until it is sent one.
func (a fakeAgent) attempt() protocol.Answer {
	for renewals := uint64(0); ; time.Sleep(10 * time.Millisecond) {
		profile := model.Profile{Slots: 9, Lease: 30 * time.Second, Format: command.Format, Labels: map[string]string{"is": a.id}, Reserved: true}
		renewals = a.report(protocol.Item{Renew: &command.Renew{Node: a.id, Boot: agentBoot, Profile: profile, Renewals: renewals}}).Status.Renewals
		if answer := a.ask(protocol.PollPath, protocol.Poll{Boot: agentBoot}); len(answer.New) > 0 {
			return answer
		}
	}
}

func (a fakeAgent) send(blob, content string) response {
	var stream strings.Builder
	out := tar.NewWriter(&stream)
	must(0, out.WriteHeader(&tar.Header{Name: fmt.Sprintf("%s.%d.%016x", blob, len(content), xxhash.Sum64String(content)), Size: int64(len(content))}))
	must(out.Write([]byte(content)))
	must(0, out.Close())
	return a.curl("POST /v1/agents/"+a.id+"/blobs", stream.String(), a.token...)
}

func TestAnAgentsTokenReachesNothingButItsOwnAttempts(t *testing.T) {
	e := realNode(t)
	for _, folder := range []string{"hr", "sales"} {
		e.apply(fmt.Sprintf(`{folder: %s, name: w, env: {OF: %[1]s}, tasks: [
			{name: make, command: 'echo %[1]s > "$REPRISE_RUN_DIR/f"', keep: [f]}, {name: use, needs: make, run_on: {is: %[1]s}, command: cat}]}`, folder))
		e.waitUntil(must(e.api.Start(t.Context(), folder+"/w", nil)).ID, `"state":"succeeded"`)
	}
	root := e.token(nil, "root", "admin", "")
	hr := fakeAgent{e, "hr", e.token(root, "hr", string(client.Agent), `,"folders":["hr"]`)}
	sales := fakeAgent{e, "sales", e.token(root, "sales", string(client.Agent), `,"folders":["sales"]`)}
	theirs, own := hr.attempt().New[0].Attempt, sales.attempt()
	if len(own.New) != 1 || own.New[0].Attempt.Workflow != "sales/w" || strings.Contains(string(must(protocol.Marshal(own))), "hr/w") {
		t.Fatalf("the agent of sales is sent %+v", own)
	}
	theirFile, ownFile := model.KeptBlob(1, 1, 0), model.KeptBlob(2, 2, 0)
	theirLog, theirNewFile := fmt.Sprint(theirs.Token, ".log"), model.KeptBlob(1, model.FencingToken(theirs.Token), 0)
	e.curl("GET /v1/agents/sales/blobs/"+ownFile, "", sales.token...).expect(t, 200, "sales")

	for _, a := range []fakeAgent{sales, {e, "hr", sales.token}, {e, "n1", sales.token}} {
		if answer := a.ask(protocol.PollPath, protocol.Poll{Boot: agentBoot, Lease: protocol.Lease{Stopping: true}}); a.id != "sales" && (answer.New != nil || answer.Status.Lease.Boot != 0) {
			t.Errorf("as %s it is told %+v", a.id, answer)
		}
		e.curl("GET /v1/agents/"+a.id+"/blobs/"+theirFile, "", a.token...).expect(t, 403)
		a.send(theirNewFile, "forged").expect(t, 403)
		a.send("1-9.pack", "forged").expect(t, 403)
		a.send(theirLog, "forged").expect(t, 200)
		if a.id == "n1" {
			continue
		}
		finish := &command.Finish{Task: model.TaskRef{Run: 1, Task: 1}, Token: model.FencingToken(theirs.Token), Result: command.Succeeded}
		if code := a.report(protocol.Item{Finish: finish}).Outcomes[0].Code; code != command.Stale {
			t.Errorf("as %s its result for another's attempt has the code %d", a.id, code)
		}
	}
	if ended := sales.ask(protocol.ReportPath, protocol.Report{Runs: []model.RunID{1, 2, 3}}).Ended; fmt.Sprint(ended) != "[1 3]" {
		t.Errorf("runs %v are called ended; it must learn only of its own", ended)
	}
	e.curl("POST /v1/agents/sales/reports", "{}", sales.token...).expect(t, 400)
	hr.send(theirLog, "real").expect(t, 200)
	if got := e.curl("GET /v1/runs/1/tasks/use/logs", "", root...).body; got != "real" {
		t.Errorf("the output is %q", got)
	}

	e.curl("DELETE /v1/tokens/sales", "", root...).expect(t, 204)
	e.curl("GET /v1/agents/sales/blobs/"+ownFile, "", sales.token...).expect(t, 401)
	e.curl("PUT /v1/cluster/nodes/hr", `{"address":"127.0.0.1:1"}`, root...).expect(t, 409, "an agent")
}
