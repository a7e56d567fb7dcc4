package requests

import (
	"fmt"
	"slices"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// planFolders plans the bundle's folders. It returns the beginning of a put for each workflow
// of the bundle, and for each stored one that the change of a folder affects.
func (a *application) planFolders() (puts []command.Put, err error) {
	// A folder is read once, so that its version is that of the keys which were filled in.
	folders := map[string]model.Folder{}
	folderOf := func(name string) model.Folder {
		if _, known := folders[name]; !known {
			folders[name] = a.stored.folder(name)
		}
		return folders[name]
	}
	expander := workflow.NewExpander(a.bundle.FindFolder(func(name string) *workflow.Folder { return folderOf(name).Definition }))
	expand := func(written *workflow.Workflow, replaces uint32) (command.Put, error) {
		folder, _ := workflow.SplitPath(written.Path())
		definition, err := expander.Expand(written)
		put := command.Put{Definition: definition, Replaces: replaces, Note: a.options.note, FolderVersion: folderOf(folder).Version}
		if definition != written {
			put.Source = written
		}
		a.workflows[written.Path()] = definition
		return put, err
	}

	firstFormat := read(a.stored, fsm.View.Format) == command.FirstFormat
	for _, written := range a.bundle.Workflows {
		replaces := a.stored.revision(written.Path())
		if expect := a.options.Expect; expect != nil {
			if err := expect(replaces); err != nil {
				return nil, err
			}
		}
		if firstFormat {
			written = withoutCleared(written)
		}
		put, err := expand(written, replaces)
		if err != nil {
			return nil, err
		}
		puts = append(puts, put)
	}

	for _, folder := range a.bundle.Folders {
		old := folderOf(folder.Name)
		if old.Definition == nil && folder.IsEmpty() {
			old.Definition = folder
		}
		if !compare(a, "folder", folder.Name, old.Definition, folder) {
			continue
		}
		revisions, err := a.stored.revisionsIn(folder.Name)
		if err != nil {
			return nil, err
		}
		// A workflow that is put after all is named here too, which does no harm.
		unaffected := make(map[string]uint32, len(revisions))
		for _, revision := range revisions {
			path := revision.Definition.Path()
			unaffected[path] = revision.Number
			if _, planned := a.workflows[path]; planned {
				continue
			}
			put, err := expand(revision.Written(), revision.Number)
			if err != nil {
				return nil, err
			}
			if !same(revision.Definition, put.Definition) {
				puts = append(puts, put)
			}
		}
		if len(puts) > 2*limits.DocumentsPerApply {
			return nil, refuse(command.Invalid, "the folders change more than %d workflows; apply them one at a time", 2*limits.DocumentsPerApply)
		}
		a.apply.Folders = append(a.apply.Folders, command.PutFolder{Definition: folder, Replaces: old.Version, Unaffected: unaffected})
	}
	return puts, nil
}

// planPrune comes before the workflows are checked, so that none may name one that is deleted.
func (a *application) planPrune() error {
	folder, kept := a.options.Prune, map[string]bool{}
	if folder == "" {
		return nil
	}
	for _, w := range a.bundle.Workflows {
		if in, _ := workflow.SplitPath(w.Path()); in == folder {
			kept[w.Path()] = true
		}
	}
	if len(kept) == 0 {
		return refuse(command.Invalid, "the files hold no workflow of folder %.200s, so a prune would empty it; nothing was changed", folder)
	}
	revisions, err := a.stored.revisionsIn(folder)
	prune := &command.Prune{Folder: folder}
	for _, revision := range revisions {
		if path := revision.Definition.Path(); !kept[path] {
			prune.Paths, a.workflows[path], a.apply.Prune = append(prune.Paths, path), nil, prune
		}
	}
	return err
}

// reportPruned refuses, as the state machine would, to delete what a remaining workflow needs.
func (a *application) reportPruned() error {
	if a.apply.Prune == nil {
		return nil
	}
	replaced := map[string]bool{}
	for _, put := range a.apply.Workflows {
		replaced[put.Definition.Path()] = true
	}
	for _, path := range a.apply.Prune.Paths {
		replaced[path] = true
	}
	for _, path := range a.apply.Prune.Paths {
		if slices.ContainsFunc(a.stored.users(path), a.options.hides) {
			return refuse(command.Conflict, "a workflow outside this token's folders needs %s, so it cannot be deleted", path)
		}
		unused := read(a.stored, func(view fsm.View) command.Outcome {
			return view.CheckUnused(&command.Delete{Workflow: path}, replaced)
		})
		if err := unused.Err(); err != nil {
			return err
		}
		a.changes = append(a.changes, client.Change{Kind: "workflow", Name: path, Result: client.Deleted})
		a.unknown = append(a.unknown, a.stored.recoverable(path)...)
	}
	return nil
}

func (a *application) pruneWarnings() (warnings []string) {
	for _, change := range a.changes {
		if change.Result != client.Deleted || len(warnings) == limits.ProblemsReported {
			continue
		}
		if w := a.stored.workflow(change.Name); w != nil && len(w.Active)+len(w.Queued) > 0 {
			warnings = append(warnings, fmt.Sprintf("workflow %q: deleting it cancels its live runs (%d)", w.Path, len(w.Active)+len(w.Queued)))
		}
	}
	return warnings
}
