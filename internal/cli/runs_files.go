package cli

import (
	"cmp"
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
)

func newFilesCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:   "files RUN [NAME]",
		Short: "List the files that a run's tasks have kept, or fetch one",
		Example: `  reprise files 42
  reprise files 42 parts/1.csv > 1.csv`,
		Args:              positional("RUN", "[NAME]"),
		ValidArgsFunction: completeArgs(runsIn()),
	}, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		run := client.RunID(args[0])
		if len(args) > 1 {
			return fetchFile(ctx, api, out, run, args[1])
		}
		files, err := api.Files(ctx, run)
		if err != nil {
			return err
		}
		return out.result(client.Page[client.KeptFile]{Items: files}, func() { printFiles(out, run, files) })
	})
}

func fetchFile(ctx context.Context, api *client.Client, out *printer, run client.RunID, name string) error {
	if name == "" {
		return usagef("NAME is empty")
	}
	if !isTerminal(out.w) {
		return api.CopyFile(ctx, out.w, run, name)
	}
	lines := &lineWriter{emit: func(line string) error {
		out.line(plain(line))
		return out.failure
	}}
	return cmp.Or(api.CopyFile(ctx, lines, run, name), lines.flush())
}

func printFiles(out *printer, run client.RunID, files []client.KeptFile) {
	if len(files) == 0 {
		out.notes.linef("Run %s has kept no files.", run)
		return
	}
	t := newTable("NAME", "BYTES", "TASK")
	for _, file := range files {
		t.add(plain(file.Name), plain(strconv.FormatInt(file.Size, 10)), plain(file.Task))
	}
	out.table(t)
}
