package api

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/requests"
)

func (s *Server) addRevisions() {
	add(s, operation{
		id: "list-revisions", route: "GET " + workflowRoute + "/revisions", role: roleViewer, summary: "List a workflow's revisions, newest first",
	}, s.listRevisions)
	add(s, operation{
		id: "rollback", route: "POST " + workflowRoute + "/rollback", role: roleAdmin, bulk: true, summary: "Apply an earlier revision again",
	}, s.rollback)
}

type listRevisionsInput struct {
	WorkflowPath
	Paging
}

func (s *Server) listRevisions(_ context.Context, in *listRevisionsInput) (*body[client.Page[client.Revision]], error) {
	return list(s, in.Paging, func(v fsm.View, p *pager[client.Revision]) error {
		before, err := p.afterNumber()
		if err != nil {
			return err
		}
		w := v.WorkflowOrDeleted(in.path())
		if w == nil {
			return noSuchWorkflow(in.path())
		}
		revisions := []client.Revision{{
			Revision: w.Revision.Number, AppliedAt: w.Revision.AppliedAt.Std(), By: w.Revision.By.String(), Current: !w.Deleted,
		}}
		for i, past := range v.PastRevisions(w) {
			revisions[i].Note = past.NextNote
			revisions = append(revisions, client.Revision{Revision: past.Number, AppliedAt: past.AppliedAt.Std(), By: past.By.String()})
		}
		for _, r := range revisions {
			if (before == 0 || uint64(r.Revision) < before) && p.visit(strconv.FormatUint(uint64(r.Revision), 10)) {
				p.add(r, 0)
			}
		}
		return nil
	})
}

type rollbackInput struct {
	WorkflowPath
	DryRun
	Precondition
	Body client.RollbackRequest
}

func (s *Server) rollback(ctx context.Context, in *rollbackInput) (*body[*client.ApplyReport], error) {
	options := requests.ApplyOptions{DryRun: in.Dry, Expect: in.check, Visible: scopeOf(ctx).hasWorkflow}
	return answer(s.requests.Rollback(ctx, asker(ctx), in.path(), in.Body.Revision, options, scopeOf(ctx).checkDefinition))
}

// Precondition names the revisions that a write may replace.
type Precondition struct {
	IfMatch     string `header:"If-Match" doc:"The ETag that GET gave. If the workflow has changed since, the answer is 412."`
	IfNoneMatch string `header:"If-None-Match" doc:"With *, the answer is 412 if the workflow exists."`
}

// preconditionHeaders travel with a write to the leader.
var preconditionHeaders = []string{"If-Match", "If-None-Match"}

func entityTag(revision uint32) string { return fmt.Sprintf(`"%d"`, revision) }

// check judges the workflow's present revision, which is zero if there is none.
func (p Precondition) check(revision uint32) error {
	switch {
	case p.IfMatch != "" && revision == 0:
		return refuse(http.StatusPreconditionFailed, "If-Match is given, but the workflow does not exist; nothing was changed")
	case p.IfMatch != "" && !namesRevision(p.IfMatch, revision):
		return refuse(http.StatusPreconditionFailed, "the workflow is at revision %d, and If-Match names %.40s; nothing was changed", revision, p.IfMatch)
	case revision != 0 && namesRevision(p.IfNoneMatch, revision):
		return refuse(http.StatusPreconditionFailed, "the workflow already exists, at revision %d; nothing was changed", revision)
	}
	return nil
}

// namesRevision also takes a tag that has lost its quotes to a shell, or that a compressing proxy has marked as weak.
func namesRevision(tags string, revision uint32) bool {
	for tag := range strings.SplitSeq(tags, ",") {
		tag = strings.TrimPrefix(strings.TrimSpace(tag), "W/")
		if tag == "*" || tag == entityTag(revision) || `"`+tag+`"` == entityTag(revision) {
			return true
		}
	}
	return false
}
