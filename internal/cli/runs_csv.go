package cli

import (
	"context"
	"encoding/csv"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
)

// csvFormat is -o for a command that also writes CSV. It hands the other formats to the root's flag.
type csvFormat struct {
	cmd    *cobra.Command
	chosen bool
}

func addCSVFormat(cmd *cobra.Command) (chosen *bool) {
	format := &csvFormat{cmd: cmd}
	cmd.Flags().VarP(format, "output", "o", "format of the output")
	completeFlag(cmd, "output", cobra.FixedCompletions([]string{"text", "json", "csv"}, cobra.ShellCompDirectiveNoFileComp))
	return &format.chosen
}

func (f *csvFormat) Set(text string) error {
	f.chosen = strings.EqualFold(text, "csv")
	if f.chosen {
		text = string(formatText)
	}
	if f.cmd.Root().PersistentFlags().Set("output", text) != nil {
		return errors.New("the formats are text, json and csv")
	}
	return nil
}

func (*csvFormat) String() string { return string(formatText) }
func (*csvFormat) Type() string   { return "text|json|csv" }

var csvColumns = []string{
	"run", "workflow", "state", "trigger", "date", "scheduled_at", "created_at", "started_at", "ended_at", "seconds",
	"tasks", "tasks_succeeded", "node", "by", "tags", "params", "cause",
}

// exportRuns writes up to limit runs, or all if that is zero, as they arrive.
func exportRuns(ctx context.Context, api *client.Client, out *printer, options client.RunsOptions, limit int) error {
	w := csv.NewWriter(out.w) // which keeps its first error for the end
	_ = w.Write(csvColumns)
	options.Limit = limits.PageItems
	if limit > 0 {
		options.Limit = min(limit, limits.PageItems)
	}
	written := 0
	for run, err := range api.Runs(ctx, &options) {
		if err != nil {
			return err
		}
		if written++; w.Write(csvRow(&run)) != nil || written == limit {
			break
		}
	}
	w.Flush()
	return w.Error()
}

func csvRow(run *client.Run) []string {
	var seconds string
	if !run.StartedAt.IsZero() && !run.EndedAt.IsZero() {
		seconds = strconv.FormatFloat(max(run.EndedAt.Sub(run.StartedAt), 0).Seconds(), 'f', -1, 64)
	}
	tasks := 0
	for _, n := range run.TaskCounts {
		tasks += n
	}
	row := []string{
		string(run.ID), run.Workflow, string(run.State), run.Trigger, run.Date,
		csvTime(run.ScheduledAt), csvTime(run.CreatedAt), csvTime(run.StartedAt), csvTime(run.EndedAt), seconds,
		strconv.Itoa(tasks), strconv.Itoa(run.TaskCounts[client.TaskSucceeded]), run.Node, run.By,
		strings.Join(run.Tags, " "), strings.Join(pairs(run.Params), " "), run.Cause,
	}
	for i := range row {
		row[i] = inert(safe(row[i]))
	}
	return row
}

func csvTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// formulaStart matches where a spreadsheet would begin a formula: at the start of a cell, or after
// a semicolon, at which it splits the line in many countries.
var formulaStart = regexp.MustCompile(`(^|;)([\s"]*[=+\-@＝＋－＠])`)

// inert keeps a spreadsheet from running users' text.
func inert(text string) string { return formulaStart.ReplaceAllString(text, "$1'$2") }
