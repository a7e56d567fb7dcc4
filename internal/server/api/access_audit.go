package api

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

type auditInput struct {
	Paging
	By     string `query:"by" doc:"Only the requests of this token or user."`
	Action string `query:"action" doc:"Only this operation, as in start-run."`
}

func (s *Server) addAudit() {
	add(s, operation{id: "list-audit", route: "GET /v1/audit", role: roleAdmin, summary: "List who did what, newest first"}, s.listAudit)
}

func (s *Server) listAudit(_ context.Context, in *auditInput) (*body[client.Page[client.AuditRecord]], error) {
	return list(s, in.Paging, func(v fsm.View, p *pager[client.AuditRecord]) error {
		before, err := p.afterNumber()
		if err != nil {
			return err
		}
		for entry := range v.Audit(before) {
			id := strconv.FormatUint(entry.Seq, 10)
			if !p.visit(id) {
				break
			}
			if cmp.Or(in.By, entry.By) == entry.By && cmp.Or(in.Action, entry.Action) == entry.Action {
				p.add(client.AuditRecord{
					ID: id, Time: entry.Time.Std(), By: entry.By, Address: entry.Address, Action: entry.Action, Target: entry.Target,
					Run: idOf(entry.Run), Outcome: entry.Outcome.String(),
				}, 0)
			}
		}
		return nil
	})
}

// guardedWrite carries out a write on the leader, whose state has the last word on the
// caller's rights, and sees that it is in the audit trail.
func (s *Server) guardedWrite(op operation, r *http.Request, handle func() *reply) *reply {
	ctx, c := r.Context(), callOf(r.Context())
	if s.catchUpAsLeader(ctx) != nil {
		return replyOf(s.noQuorum("nothing was stored"))
	}
	if refused := s.authenticate(ctx, c); refused != nil {
		return replyOf(refused)
	}
	c.action, c.target = op.id, pathTarget(op, r)
	c.dry, _ = strconv.ParseBool(r.URL.Query().Get("dry_run"))
	if refused := s.authorize(op, r); refused != nil {
		s.note(ctx, model.AuditDenied)
		return replyOf(refused)
	}
	if op.movesLeader {
		s.note(ctx, model.AuditBegun)
	}
	result := handle()
	var recorded bool
	s.machine.Read(func(v fsm.View) { _, recorded = v.Receipt(asker(ctx).Key) })
	switch {
	case result.status == http.StatusForbidden:
		s.note(ctx, model.AuditDenied)
	case c.dry, result.status == http.StatusServiceUnavailable:
	case result.status >= http.StatusBadRequest:
		s.note(ctx, model.AuditRefused)
	case !recorded && !op.movesLeader:
		s.note(ctx, model.AuditDone)
	}
	return result
}

// catchUpAsLeader catches up once in each term. A node leads before it has applied its log, so until then it may
// not know of a revocation, or even of the first token, and would file a repeated write under another caller's key.
func (s *Server) catchUpAsLeader(ctx context.Context) error {
	_, term := s.cluster.Leader()
	if last := s.caughtUpIn.Load(); last != nil && *last == term {
		return nil
	}
	if err := s.catchUp(ctx); err != nil {
		return err
	}
	s.caughtUpIn.Store(&term)
	return nil
}

// note records a write that no command of its own has recorded. Requests that the cluster
// refuses cost their sender nothing, so their share of the log is bounded.
func (s *Server) note(ctx context.Context, outcome model.AuditOutcome) {
	if outcome >= model.AuditRefused && !s.refusalNotes.Allow() {
		return
	}
	who := asker(ctx)
	who.Key, who.Request = "", ""
	if _, err := s.requests.Do(ctx, who, command.Command{Note: &command.Note{Outcome: outcome}}); err != nil {
		s.config.Logger.Warn("a request is missing from the audit trail",
			"by", who.By, "action", who.Action, "target", who.Target, "outcome", outcome.String(), "error", err)
	}
}

// pathTarget joins the parameters in a request's path.
func pathTarget(op operation, r *http.Request) string {
	var values []string
	for part := range strings.SplitSeq(op.route, "/") {
		if strings.HasPrefix(part, "{") {
			values = append(values, r.PathValue(strings.Trim(part, "{}")))
		}
	}
	return strings.Join(values, "/")
}

func bundleTarget(bundle *workflow.Bundle) string {
	var names []string
	for _, w := range bundle.Workflows {
		names = append(names, w.Path())
	}
	for _, calendar := range bundle.Calendars {
		names = append(names, "calendar "+calendar.Name)
	}
	for _, pool := range bundle.Pools {
		names = append(names, "pool "+pool.Name)
	}
	for _, folder := range bundle.Folders {
		names = append(names, "folder "+folder.Name)
	}
	if len(names) == 1 {
		return names[0]
	}
	return strconv.Itoa(len(names)) + " documents: " + strings.Join(names, ", ")
}
