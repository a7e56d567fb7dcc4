package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"iter"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

const yamlType = "application/yaml"

// DryRun asks what a write would do.
type DryRun struct {
	Dry bool `query:"dry_run" doc:"Report what would change, and change nothing."`
}

// FileName labels a body in messages.
type FileName struct {
	File string `query:"file" maxLength:"1024" doc:"The name under which problems in the body are reported."`
}

// Pruning makes a folder match the files.
type Pruning struct {
	Prune string `query:"prune" maxLength:"128" doc:"A folder whose workflows are deleted unless the files hold them."`
}

func (s *Server) addDefinitions() {
	add(s, operation{
		id: "apply", route: "POST /v1/apply", role: roleAdmin, file: true, bulk: true,
		summary: "Store the documents of a file, or of each file of a multipart form, all or none",
	}, s.apply)
	add(s, operation{
		id: "preview", route: "POST /v1/preview", role: roleViewer, file: true, readOnly: true,
		summary: "Check a file and get when its workflows would run",
	}, s.preview)
	add(s, operation{
		id: "diff", route: "POST /v1/diff", role: roleViewer, file: true, readOnly: true,
		summary: "Check files against the cluster, and get what an apply of them would change",
	}, s.diff)
	add(s, operation{id: "export", route: "GET /v1/export", role: roleViewer, produces: yamlType, summary: "Get the definitions as one file"}, s.export)
	add(s, operation{
		id: "get-workflow", route: "GET " + workflowRoute, role: roleViewer, produces: yamlType,
		summary: "Get a workflow's definition",
	}, s.getDefinition)
	s.api.OpenAPI().Paths[workflowRoute].Get.Responses["200"].Content["application/json"] = &huma.MediaType{Schema: definitionSchema()}
	add(s, operation{
		id: "put-workflow", route: "PUT " + workflowRoute, role: roleAdmin, file: true, bulk: true,
		summary: "Create or replace a workflow",
	}, s.putDefinition)
	add(s, operation{id: "delete-workflow", route: "DELETE " + workflowRoute, role: roleAdmin, summary: "Delete a workflow"},
		func(ctx context.Context, in *WorkflowPath) (*struct{}, error) {
			return s.delete(ctx, command.Delete{Workflow: in.path()})
		})
}

// definitionSchema leaves the keys open, because many have short forms that their Go types do not show.
func definitionSchema() *huma.Schema {
	return &huma.Schema{Type: huma.TypeObject, AdditionalProperties: true, Description: "The keys of the workflow file."}
}

type applyInput struct {
	DryRun
	FileName
	Pruning
	Precondition
}

func (s *Server) apply(ctx context.Context, in *applyInput) (*body[*client.ApplyReport], error) {
	bundle, err := s.bundleOf(ctx, in.File)
	if err != nil {
		return nil, err
	}
	callOf(ctx).target = bundleTarget(bundle)
	if err := cmp.Or(scopeOf(ctx).checkBundle(bundle), scopeOf(ctx).checkFolder(in.Prune)); err != nil {
		return nil, err
	}
	if in.IfMatch != "" && len(bundle.Workflows) != 1 {
		return nil, refuse(http.StatusUnprocessableEntity, "If-Match is for one workflow, and the files hold %d", len(bundle.Workflows))
	}
	options := requests.ApplyOptions{DryRun: in.Dry, Prune: in.Prune, Expect: in.check, Visible: scopeOf(ctx).hasWorkflow}
	return answer(s.requests.Apply(ctx, asker(ctx), bundle, options))
}

type diffInput struct {
	FileName
	Pruning
}

func (s *Server) diff(ctx context.Context, in *diffInput) (*body[*client.Diff], error) {
	bundle, err := s.bundleOf(ctx, in.File)
	if err != nil {
		return nil, err
	}
	folders := scopeOf(ctx)
	if err := cmp.Or(folders.checkBundle(bundle), folders.checkFolder(in.Prune)); err != nil {
		return nil, err
	}
	return answer(s.requests.Diff(ctx, bundle, in.Prune, folders.hasWorkflow))
}

// bundleOf reads a body that is one file, or a form of several.
func (s *Server) bundleOf(ctx context.Context, name string) (*workflow.Bundle, error) {
	files, err := filesOfBody(callOf(ctx), name)
	if err != nil {
		return nil, err
	}
	return workflow.ParseFiles(files, func(folder string) *workflow.Folder {
		if !scopeOf(ctx).hasFolder(folder) {
			return nil // a message could give its keys away
		}
		return s.requests.Folder(folder)
	})
}

func filesOfBody(c *call, name string) (files []workflow.File, err error) {
	mediaType, params, _ := mime.ParseMediaType(c.contentType)
	if mediaType != "multipart/form-data" {
		return []workflow.File{{Name: name, Data: c.body}}, nil
	}
	form := multipart.NewReader(bytes.NewReader(c.body), params["boundary"])
	for len(files) <= limits.DocumentsPerApply {
		file, err := nextFile(form)
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a form that was cut short
			break
		} else if err != nil {
			return nil, refuse(http.StatusBadRequest, "the multipart form cannot be read: %v", err)
		}
		files = append(files, file)
	}
	if len(files) == 0 {
		return nil, refuse(http.StatusUnprocessableEntity, "the form holds no file")
	}
	return files, nil
}

func nextFile(form *multipart.Reader) (workflow.File, error) {
	part, err := form.NextPart()
	if err != nil {
		return workflow.File{}, err
	}
	// FileName would drop the folder, which tells two files of one name apart.
	_, disposition, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
	data, err := io.ReadAll(part)
	return workflow.File{Name: disposition["filename"], Data: data}, err
}

type previewInput struct {
	Lookahead
	FileName
	Stale bool `query:"stale" doc:"Use this node's copy of the calendars, without asking the leader."`
}

func (s *Server) preview(ctx context.Context, in *previewInput) (*body[client.Preview], error) {
	bundle, err := s.bundleOf(ctx, in.File)
	if err != nil {
		return nil, err
	}
	if times := len(bundle.Workflows) * in.N; times > limits.PageScan {
		return nil, refuse(http.StatusUnprocessableEntity, "that is %d times in all; the limit for one preview is %d", times, limits.PageScan)
	}
	upcoming, err := s.requests.Preview(bundle, in.N)
	if err != nil {
		return nil, err
	}
	preview := client.Preview{Workflows: []client.SchedulePreview{}}
	for i, definition := range bundle.Workflows {
		preview.Workflows = append(preview.Workflows, client.SchedulePreview{
			Workflow: definition.Path(), Words: scheduleWords(definition), Timezone: zoneOf(definition),
			Upcoming: upcoming[i],
		})
	}
	return answer(preview, nil)
}

type exportInput struct {
	Folder string `query:"folder" doc:"Only this folder's document, workflows and own pools."`
}

// export sends the workflows in steps, so that neither the lock nor memory is held for all of them.
func (s *Server) export(ctx context.Context, in *exportInput) (*huma.StreamResponse, error) {
	folders := scopeOf(ctx)
	if err := folders.checkFolder(in.Folder); err != nil {
		return nil, err
	}
	part := s.exportStep(folders, in.Folder, "")
	s.machine.Read(func(v fsm.View) {
		for _, folder := range v.FolderDocuments() {
			if name := folder.Definition.Name; folders.hasFolder(name) && cmp.Or(in.Folder, name) == name {
				part.Folders = append(part.Folders, folder.Definition)
			}
		}
	})
	switch {
	case in.Folder == "" && len(folders) == 0:
		s.machine.Read(func(v fsm.View) { part.Calendars, part.Pools = v.Calendars(), v.Pools() })
	case in.Folder != "" && len(part.Workflows)+len(part.Folders) == 0:
		return nil, refuse(http.StatusNotFound, "there is no folder %.200s", in.Folder)
	default:
		part.Pools = s.ownPools(folders, in.Folder)
	}
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		ctx.SetHeader("Content-Type", yamlType)
		for separator := ""; ; separator = "---\n" {
			text, err := part.YAML()
			if err == nil {
				_, err = ctx.BodyWriter().Write(append([]byte(separator), text...))
			}
			if err != nil {
				panic(http.ErrAbortHandler) // a clean end would pass for the whole file
			}
			if len(part.Workflows) == 0 {
				return
			}
			part = s.exportStep(folders, in.Folder, part.Workflows[len(part.Workflows)-1].Path())
			if len(part.Workflows) == 0 {
				return
			}
		}
	}}, nil
}

func (s *Server) exportStep(folders scope, folder, after string) *workflow.Bundle {
	part := &workflow.Bundle{}
	s.machine.Read(func(v fsm.View) {
		for w := range folders.workflows(folder, func(in string) iter.Seq[*model.Workflow] { return v.Workflows(in, after) }) {
			part.Workflows = append(part.Workflows, w.Revision.Written())
			if len(part.Workflows) == limits.DefaultPageItems {
				break
			}
		}
	})
	return part
}

type getDefinitionInput struct {
	WorkflowPath
	Format   string `query:"format" enum:"json,yaml" doc:"The default is json, unless Accept names YAML."`
	Revision uint32 `query:"revision" minimum:"1" doc:"The default is the current one."`
	Expanded bool   `query:"expanded" doc:"Fill in the defaults and the keys of the folder. Only for the current revision."`
	Accept   string `header:"Accept" hidden:"true"`
}

type getDefinitionOutput struct {
	ContentType string `header:"Content-Type"`
	ETag        string `header:"ETag" doc:"The revision, for If-Match."`
	Body        []byte
}

func (s *Server) getDefinition(_ context.Context, in *getDefinitionInput) (_ *getDefinitionOutput, err error) {
	var definition *workflow.Workflow
	number := in.Revision
	if number > 0 && in.Expanded {
		return nil, refuse(http.StatusUnprocessableEntity, "give revision or expanded, not both: an earlier revision is kept only as it was written")
	}
	if number > 0 {
		definition, err = s.requests.Revision(in.path(), number)
	} else {
		definition, err = readWorkflow(s, in.path(), func(_ fsm.View, w *model.Workflow) *workflow.Workflow {
			number = w.Revision.Number
			if in.Expanded {
				return w.Definition()
			}
			return w.Revision.Written()
		})
	}
	if err != nil {
		return nil, err
	}
	if in.Format == "yaml" || in.Format == "" && strings.Contains(in.Accept, "yaml") {
		text, err := (&workflow.Bundle{Workflows: []*workflow.Workflow{definition}}).YAML()
		return &getDefinitionOutput{ContentType: yamlType, ETag: entityTag(number), Body: text}, err
	}
	data, err := json.Marshal(definition)
	return &getDefinitionOutput{ContentType: "application/json", ETag: entityTag(number), Body: append(data, '\n')}, err
}

type putDefinitionInput struct {
	WorkflowPath
	DryRun
	Precondition
}

type putDefinitionOutput struct {
	ETag string `header:"ETag"`
	Body storedWorkflow
}

// storedWorkflow is a definition with what storing it did.
type storedWorkflow struct {
	*workflow.Workflow
	Revision    uint32              `json:"revision"`
	Result      client.ChangeResult `json:"result"`
	DryRun      bool                `json:"dry_run"`
	UnknownRuns []client.RunID      `json:"unknown_runs"`
}

// Schema implements huma.SchemaProvider.
func (storedWorkflow) Schema(huma.Registry) *huma.Schema {
	schema := definitionSchema()
	schema.Properties = map[string]*huma.Schema{
		"revision":     {Type: huma.TypeInteger},
		"result":       {Type: huma.TypeString, Enum: []any{client.Created, client.Updated, client.Unchanged}},
		"dry_run":      {Type: huma.TypeBoolean},
		"unknown_runs": {Type: huma.TypeArray, Items: &huma.Schema{Type: huma.TypeString}},
	}
	return schema
}

func (s *Server) putDefinition(ctx context.Context, in *putDefinitionInput) (*putDefinitionOutput, error) {
	definition, err := workflow.ParseIn(in.Folder, in.Name, callOf(ctx).body, s.requests.Folder)
	if err != nil {
		return nil, err
	}
	if err := scopeOf(ctx).checkDefinition(definition); err != nil {
		return nil, err
	}
	options := requests.ApplyOptions{DryRun: in.Dry, Expect: in.check, Visible: scopeOf(ctx).hasWorkflow}
	report, err := s.requests.Apply(ctx, asker(ctx), &workflow.Bundle{Workflows: []*workflow.Workflow{definition}}, options)
	if err != nil {
		return nil, err
	}
	change := report.Changes[0]
	output := &putDefinitionOutput{Body: storedWorkflow{
		Workflow: definition, Revision: change.Revision, Result: change.Result, DryRun: report.DryRun, UnknownRuns: report.UnknownRuns,
	}}
	if !in.Dry {
		output.ETag = entityTag(change.Revision)
	}
	return output, nil
}
