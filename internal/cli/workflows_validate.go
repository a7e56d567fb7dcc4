package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/workflow"
)

// validation is what validate prints under -o json.
type validation struct {
	Valid    bool              `json:"valid"`
	Problems workflow.Problems `json:"problems"`
	// Unchecked holds workflows that the files name but do not define.
	Unchecked []string `json:"unchecked,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
}

func newValidateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate -f FILE|DIR|-",
		Short: "Check files, with no server",
		Long: `Check files, with no server.

What depends on the cluster is left to 'apply --dry-run': workflows, calendars and pools
that the files do not define, and an 'at' that is in the past. Name the
file with a folder's document too, if its workflows use its keys.`,
		Example: "  reprise validate -f nightly.yaml\n  reprise validate -f workflows/ -o json",
	}
	input := addFileFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		files, err := input.read(args)
		if err != nil {
			return err
		}
		result := validation{Problems: workflow.Problems{}}
		bundle := result.check(files)
		out := newPrinter(cmd)
		if err := out.result(result, func() { printValidation(out, result, bundle) }); err != nil || result.Valid {
			return err
		}
		return exitWith(exitFailure)
	}
	return cmd
}

// check returns the documents, with the workflows expanded.
func (v *validation) check(files []client.File) *workflow.Bundle {
	sources := make([]workflow.File, len(files))
	for i, file := range files {
		sources[i] = workflow.File(file)
	}
	all, err := workflow.ParseFiles(sources, nil)
	v.add(err)
	if err != nil {
		return &workflow.Bundle{}
	}
	expander := workflow.NewExpander(all.FindFolder(nil))
	var expanded []*workflow.Workflow
	for _, written := range all.Workflows {
		w, err := expander.Expand(written)
		v.add(err)
		expanded = append(expanded, cmp.Or(w, written))
	}
	v.checkReferences(expanded)
	v.Warnings, v.Valid = all.Warnings(), len(v.Problems) == 0
	all.Workflows = expanded
	return all
}

// checkReferences judges the workflows whose children and triggers are all in the files.
func (v *validation) checkReferences(workflows []*workflow.Workflow) {
	byPath := make(map[string]*workflow.Workflow, len(workflows))
	for _, w := range workflows {
		byPath[w.Path()] = w
	}
	absent := map[string]bool{}
	var complete bool
	checker := workflow.NewChecker(func(path string) *workflow.Workflow {
		if byPath[path] == nil {
			complete, absent[path] = false, true
		}
		return byPath[path]
	})
	for _, w := range workflows {
		complete = true
		if err := checker.Check(w); complete {
			v.add(err)
		}
	}
	v.Unchecked = slices.Sorted(maps.Keys(absent))
}

func (v *validation) add(err error) {
	if problems, ok := errors.AsType[workflow.Problems](err); ok {
		v.Problems = append(v.Problems, problems...)
	} else if err != nil {
		v.Problems = append(v.Problems, workflow.Problem{Message: err.Error()})
	}
}

func printValidation(out *printer, result validation, bundle *workflow.Bundle) {
	for _, problem := range result.Problems[:min(len(result.Problems), limits.ProblemsReported)] {
		out.notes.linef("%s", problem)
	}
	if more := len(result.Problems) - limits.ProblemsReported; more > 0 {
		out.notes.linef("and %d more", more)
	}
	if !result.Valid {
		return
	}
	printWarnings(out.notes, result.Warnings)
	found := counted(len(bundle.Workflows), "workflow")
	if len(bundle.Calendars)+len(bundle.Pools) > 0 {
		found += fmt.Sprintf(", %s, %s", counted(len(bundle.Calendars), "calendar"), counted(len(bundle.Pools), "pool"))
	}
	if len(bundle.Folders) > 0 {
		found += ", " + counted(len(bundle.Folders), "folder")
	}
	out.linef("Valid: %s.", found)
	if len(result.Unchecked) > 0 {
		out.linef("Not in these files, so the cluster must have: %s", strings.Join(result.Unchecked, ", "))
	}
}
