package fsm

import (
	"slices"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// The leader fills a folder's keys into its workflows, so nothing else in the state machine knows of folders.
// checkFolders sees to it that no workflow is left with the keys of another version.

func (s *state) checkFolders(c *command.Apply, replaced map[string]bool) command.Outcome {
	v, documents := View{s}, s.folderDocuments.Len()
	for _, p := range c.Workflows {
		if folder, _ := workflow.SplitPath(p.Definition.Path()); v.Folder(folder).Version != p.FolderVersion {
			return stale
		}
	}
	for _, p := range c.Folders {
		if p.Definition == nil || p.Definition.Name == "" {
			return command.Refuse(command.Invalid, "a folder has no name")
		}
		if v.Folder(p.Definition.Name).Version != p.Replaces {
			return stale
		}
		for w := range v.Workflows(p.Definition.Name, "") {
			if !replaced[w.Path] && p.Unaffected[w.Path] != w.Revision.Number {
				return stale
			}
		}
		if p.Replaces == 0 {
			documents++
		}
	}
	if documents > limits.Folders {
		return command.Refuse(command.Invalid, "a cluster holds at most %d documents of folders", limits.Folders)
	}
	return done
}

func (s *state) putFolder(definition *workflow.Folder) {
	if definition.IsEmpty() {
		s.folderDocuments.Delete(definition.Name)
		return
	}
	s.LastFolder++
	s.folderDocuments.Set(definition.Name, model.Folder{Definition: definition, Version: s.LastFolder})
}

// checkPrune adds to replaced the workflows that are to be deleted.
func (s *state) checkPrune(c *command.Apply, replaced map[string]bool) command.Outcome {
	if c.Prune == nil {
		return done
	}
	inFolder := func(path string) bool {
		folder, _ := workflow.SplitPath(path)
		return folder == c.Prune.Folder
	}
	for _, path := range c.Prune.Paths {
		if !inFolder(path) || replaced[path] {
			return command.Refuse(command.Invalid, "%s is not among what a prune of folder %s may delete", path, c.Prune.Folder)
		}
		if (View{s}).Workflow(path) == nil {
			return stale
		}
		replaced[path] = true
	}
	size, _ := s.folders.Get(c.Prune.Folder)
	if size <= len(c.Prune.Paths) && !slices.ContainsFunc(c.Workflows, func(p command.Put) bool { return inFolder(p.Definition.Path()) }) {
		return command.Refuse(command.Invalid, "a prune may not empty folder %s", c.Prune.Folder)
	}
	for _, path := range c.Prune.Paths {
		if refusal := (View{s}).CheckUnused(&command.Delete{Workflow: path}, replaced); refusal.Code != command.OK {
			return refusal
		}
	}
	return done
}

// Folder returns the document of a folder, whose Definition is nil if there is none.
func (v View) Folder(name string) model.Folder {
	folder, _ := v.s.folderDocuments.Get(name)
	return folder
}

// FolderDocuments returns those of all folders, by name.
func (v View) FolderDocuments() []model.Folder { return v.s.folderDocuments.Values() }
