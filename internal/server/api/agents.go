package api

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/reprise/reprise/internal/agent/protocol"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/server/agents"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/state/command"
)

// electionWait is how long a node with no leader holds an agent's request, so that hundreds do not go round and round.
const electionWait = time.Second

// agentHandler serves a request whose token has the role agent.
type agentHandler func(w http.ResponseWriter, r *http.Request, from command.Agent) error

func (s *Server) addAgents() {
	const agent = protocol.Prefix + "{node}"
	s.addAgentRoute(operation{id: "report-attempts", route: "POST " + agent + protocol.ReportPath, summary: "Renew an agent's lease, or report on its attempts"},
		atLeader(s, func(ctx context.Context, service *agents.Service, from command.Agent, report *protocol.Report) (*protocol.Answer, error) {
			if err := service.Pace(ctx, from, report, len(callOf(ctx).body)); err != nil {
				return nil, err
			}
			ctx, cancel := context.WithTimeout(ctx, limits.QuorumWait)
			defer cancel()
			return service.Report(ctx, from, report)
		}))
	s.addAgentRoute(operation{id: "poll-attempts", route: "POST " + agent + protocol.PollPath, summary: "Wait for a change in an agent's attempts"},
		atLeader(s, func(ctx context.Context, service *agents.Service, from command.Agent, poll *protocol.Poll) (*protocol.Answer, error) {
			return service.Poll(ctx, from, poll)
		}))
	s.addAgentRoute(operation{id: "send-blobs", route: "POST " + agent + "/blobs", summary: "Store what an agent's attempts print and keep"}, s.receiveBlobs)
	s.addAgentRoute(operation{id: "fetch-blob", route: "GET " + agent + "/blobs/{blob}", summary: "Read a kept file that an agent's attempt needs"}, s.serveBlob)
}

// addAgentRoute goes around huma, since the bodies are not JSON, and around the audit trail, which is for people's requests.
func (s *Server) addAgentRoute(op operation, handle agentHandler) {
	s.mux.HandleFunc(op.route, func(w http.ResponseWriter, r *http.Request) {
		c := callOf(r.Context())
		refused := s.admitAgent(r.Context(), c)
		if refused == nil {
			ctx, cancel := s.untilClose(r.Context())
			defer cancel()
			if err := handle(w, r.WithContext(ctx), command.Agent{Node: r.PathValue("node"), Hash: c.caller.credential}); err != nil {
				refused = s.refusalFor(op, err)
			}
		}
		if refused != nil {
			refused.write(w)
		}
	})

	method, path, _ := strings.Cut(op.route, " ")
	spec := &huma.Operation{
		OperationID: op.id, Method: method, Path: path, Summary: op.summary, Tags: []string{"agents"},
		Extensions: map[string]any{"x-role": roleAgent}, Security: []map[string][]string{{"token": {}}},
		Responses: map[string]*huma.Response{"200": {Description: "The answer, in a form that only `reprise agent` reads."}},
	}
	for part := range strings.SplitSeq(path, "/") {
		if name := strings.Trim(part, "{}"); name != part {
			spec.Parameters = append(spec.Parameters, &huma.Param{Name: name, In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
		}
	}
	s.api.OpenAPI().AddOperation(spec)
}

// admitAgent catches up before it takes the cluster for an open one, since an agent that is refused exits.
func (s *Server) admitAgent(ctx context.Context, c *call) *refusal {
	if !s.authRequired() && s.catchUp(ctx) != nil {
		return s.noQuorum("its own copy has no token")
	}
	if refused := s.authenticate(ctx, c); refused != nil {
		return refused
	}
	if c.caller.role != roleAgent || c.forgeable {
		return refuse(http.StatusForbidden, "this needs a bearer token with the role agent; make one with `reprise token create NAME --role agent`")
	}
	return nil
}

// atLeader has the leader answer a request. It tries once, as the agent has other servers to turn to.
func atLeader[Request any](s *Server, answer func(context.Context, *agents.Service, command.Agent, *Request) (*protocol.Answer, error)) agentHandler {
	return func(w http.ResponseWriter, r *http.Request, from command.Agent) error {
		ctx, c := r.Context(), callOf(r.Context())
		if refused := c.readBody(operation{role: roleAgent}, w, r); refused != nil {
			return refused
		}
		leader, changed := s.cluster.Leader()
		if leader == "" && sleep.AtMost(ctx, electionWait, changed) {
			leader, changed = s.cluster.Leader()
		}
		if leader != "" && leader != s.cluster.ID() && !c.forwarded {
			s.forward(ctx, r, leader, changed).copyTo(w)
			return nil
		}
		service := s.config.Agents()
		if service == nil {
			return requests.ErrNotLeader
		}
		request := new(Request)
		if err := protocol.Unmarshal(c.body, request); err != nil {
			return refuse(http.StatusBadRequest, "the body is not what `reprise agent` sends: %v", err)
		}
		result, err := answer(ctx, service, from, request)
		if err != nil {
			return err
		}
		encoded, err := protocol.Marshal(result)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", protocol.ContentType)
		_, _ = w.Write(encoded) // an agent that hears nothing asks again
		return nil
	}
}
