package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
)

func newLocksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "locks",
		Short:   "List the locks that tasks hold or wait for",
		Example: "  reprise locks\n  reprise locks --folder sales -o json    # with the first 100 waiters of each",
		Args:    positional(),
	}
	folder := addFolderFlag(cmd, "only the locks of this `folder`")
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, _ []string) error {
		page, err := collect(api.Locks(ctx, &client.LocksOptions{PageOptions: largestPage, Folder: *folder}))
		if err != nil {
			return err
		}
		return out.result(page, func() { printLocks(out, page.Items) })
	})
}

func printLocks(out *printer, locks []client.Lock) {
	if len(locks) == 0 {
		out.notes.linef("No task holds a lock or waits for one.")
		return
	}
	describe := func(user client.LockUser) string {
		return fmt.Sprintf("%s of run %s (%s)", user.Task, user.Run, user.Workflow)
	}
	rows := newTable("FOLDER", "LOCK", "HOLDER", "SINCE", "WAITING", "NEXT")
	for _, lock := range locks {
		holder, since, next := none, none, none
		if lock.Holder != nil {
			holder, since = describe(*lock.Holder), fromNow(lock.Holder.Since)
		}
		if len(lock.Waiters) > 0 {
			next = describe(lock.Waiters[0])
		}
		rows.addText(lock.Folder, brief(lock.Name), holder, since, strconv.Itoa(lock.Waiting), next)
	}
	out.table(rows)
}
