package cli

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
)

// completionWait bounds the time for which a shell hangs on the tab key.
const completionWait = 2 * time.Second

// nameSource returns candidates for a word, each with an optional tab and description.
// args holds the arguments before it, and typed what there is of it.
type nameSource func(ctx context.Context, api *client.Client, args []string, typed string) ([]string, error)

// completeArgs completes each argument from the source in its position.
func completeArgs(sources ...nameSource) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(sources) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return completeFrom(sources[len(args)])(cmd, args, typed)
	}
}

func completeFrom(source nameSource) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		names, err := candidates(cmd, source, args, typed)
		if err != nil {
			cobra.CompDebugln(err.Error(), false)
		}
		names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) })
		if len(names) > 0 && strings.HasSuffix(names[0], "=") {
			return names, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		}
		return names, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func candidates(cmd *cobra.Command, source nameSource, args []string, typed string) ([]string, error) {
	if err := readEnv(cmd.Root().PersistentFlags()); err != nil {
		return nil, err
	}
	api, err := connect(cmd)
	if err != nil {
		return nil, err
	}
	defer api.Close()
	ctx, cancel := context.WithTimeout(cmd.Context(), completionWait)
	defer cancel()
	return source(ctx, api.Stale(), args, typed)
}

func workflowNames(ctx context.Context, api *client.Client, _ []string, typed string) ([]string, error) {
	page, err := api.ListWorkflows(ctx, &client.WorkflowsOptions{PageOptions: largestPage, Search: typed})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, w := range page.Items {
		name := shortName(w.Path)
		if !strings.HasPrefix(name, typed) {
			name = w.Path
		}
		names = append(names, name+"\t"+safe(w.Words))
	}
	return names, nil
}

// runsIn offers the newest runs in any of the states, or of all if none is given.
func runsIn(states ...client.RunState) nameSource {
	return func(ctx context.Context, api *client.Client, _ []string, _ string) ([]string, error) {
		page, err := api.ListRuns(ctx, &client.RunsOptions{States: states, WithoutTasks: true})
		if err != nil {
			return nil, err
		}
		var ids []string
		for _, run := range page.Items {
			ids = append(ids, fmt.Sprintf("%s\t%s %s", run.ID, run.Workflow, run.State))
		}
		return ids, nil
	}
}

// tasksWhere offers tasks of the run that the first argument names.
func tasksWhere(wanted func(client.Task) bool) nameSource {
	return func(ctx context.Context, api *client.Client, args []string, _ string) ([]string, error) {
		if len(args) == 0 {
			return nil, nil
		}
		run, err := api.Run(ctx, client.RunID(args[0]))
		if err != nil {
			return nil, err
		}
		var names []string
		for _, task := range run.Tasks {
			if wanted(task) {
				names = append(names, task.Name+"\t"+string(task.State))
			}
		}
		return names, nil
	}
}

func paramNames(ctx context.Context, api *client.Client, args []string, _ string) ([]string, error) {
	if len(args) == 0 {
		return nil, nil
	}
	summary, err := api.Workflow(ctx, args[0])
	if err != nil {
		return nil, err
	}
	var names []string
	for _, name := range slices.Sorted(maps.Keys(summary.Params)) {
		names = append(names, name+"=")
	}
	return names, nil
}

func nodeNames(ctx context.Context, api *client.Client, _ []string, _ string) ([]string, error) {
	cluster, err := api.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, node := range cluster.Nodes {
		names = append(names, node.ID+"\t"+node.Role)
	}
	return names, nil
}

// lister is a method of the client that yields a whole list.
type lister[T any] func(*client.Client, context.Context, *client.PageOptions) iter.Seq2[T, error]

func namesOf[T any](list lister[T], name func(T) string) nameSource {
	return func(ctx context.Context, api *client.Client, _ []string, _ string) ([]string, error) {
		page, err := collect(list(api, ctx, &largestPage))
		var names []string
		for _, item := range page.Items {
			names = append(names, name(item))
		}
		return names, err
	}
}

var (
	taskNames     = tasksWhere(func(client.Task) bool { return true })
	folderNames   = namesOf((*client.Client).Folders, func(f client.Folder) string { return f.Name })
	calendarNames = namesOf((*client.Client).Calendars, func(c client.Calendar) string { return c.Name })
	poolNames     = namesOf((*client.Client).Pools, func(p client.Pool) string { return p.Name })
)
