package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
)

func newTokenCommand() *cobra.Command {
	return parentCommand(&cobra.Command{
		Use:     "token",
		Short:   "Create, list and revoke API tokens",
		Example: "  reprise token create ci --role operator --folder sales\n  reprise token list",
	}, newTokenCreateCommand(), newTokenListCommand(), newTokenRevokeCommand())
}

func newTokenCreateCommand() *cobra.Command {
	var request client.TokenRequest
	cmd := &cobra.Command{
		Use:   "create NAME --role ROLE",
		Short: "Create a token and print it, once",
		Long: `Create a token and print it, once.

The role metrics reads /metrics only.
A viewer reads. An operator also starts, stops and recovers runs and pauses schedules.
An admin also applies definitions, and so can run any command on the nodes.
The role agent is for 'reprise agent', which runs the tasks of the token's folders.

The first token closes an open cluster: from then on every request needs one, for good.`,
		Example: `  reprise token create ops --role admin --cluster-secret-file cluster.secret > ops.token
  reprise token create ci --role operator --folder sales --expires 30d`,
		Args: positional("NAME"),
	}
	cmd.Flags().StringVar((*string)(&request.Role), "role", "", "`role`: metrics, viewer, operator, admin or agent")
	cmd.Flags().StringSliceVar(&request.Folders, "folder", nil, "limit it to this `folder`; repeatable")
	cmd.Flags().StringVar(&request.ExpiresIn, "expires", "90d", "how long it lasts: a `duration`, or never")
	_ = cmd.MarkFlagRequired("role") // the flag exists
	completeFlag(cmd, "role", cobra.FixedCompletions([]string{"metrics", "viewer", "operator", "admin", "agent"}, cobra.ShellCompDirectiveNoFileComp))
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		if cmd.Flags().Changed("folder") && len(request.Folders) == 0 {
			return usagef("--folder is empty; leave it out for a token that reaches every folder")
		}
		creator, err := api.Me(ctx)
		if err != nil {
			return err
		}
		request.Name = args[0]
		token, err := api.CreateToken(ctx, request)
		if err != nil {
			return err
		}
		notes := printerTo(cmd.ErrOrStderr())
		notes.linef("Created %s (%s, folders: %s, expires: %s). It is not shown again.", token.Name, token.Role, foldersOf(token), expiryOf(token))
		if !creator.AuthRequired {
			notes.linef("The cluster now refuses requests without a token. Give this one as REPRISE_TOKEN.")
		}
		return out.result(token, func() { out.linef("%s", token.Text) })
	})
}

func foldersOf(token *client.Token) string { return cmp.Or(strings.Join(token.Folders, ","), "all") }

func expiryOf(token *client.Token) string {
	switch {
	case token.ExpiresAt.IsZero():
		return "never"
	case token.ExpiresAt.Before(time.Now()):
		return "expired"
	}
	return localTime(token.ExpiresAt)
}

func newTokenListCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "list",
		Short:   "List the tokens",
		Example: "  reprise token list",
		Args:    positional(),
	}, func(ctx context.Context, api *client.Client, out *printer, _ []string) error {
		page, err := collect(api.Tokens(ctx, &largestPage))
		if err != nil {
			return err
		}
		return out.result(page, func() {
			if len(page.Items) == 0 {
				out.linef("No tokens. Make one with 'reprise token create'.")
				return
			}
			tokens := newTable("NAME", "ROLE", "FOLDERS", "EXPIRES", "CREATED", "BY")
			for _, token := range page.Items {
				tokens.addText(token.Name, string(token.Role), foldersOf(&token), expiryOf(&token), localTime(token.CreatedAt), token.CreatedBy)
			}
			out.table(tokens)
		})
	})
}

func newTokenRevokeCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "revoke NAME",
		Short:   "End a token and its streams, or every session of a person",
		Example: "  reprise token revoke ci\n  reprise token revoke someone@example.com",
		Args:    positional("NAME"),
	}, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		if err := api.RevokeToken(ctx, args[0]); err != nil {
			return err
		}
		return out.result(struct {
			Revoked string `json:"revoked"`
		}{args[0]}, func() { out.linef("Revoked %s.", args[0]) })
	})
}

func newAuditCommand() *cobra.Command {
	var options client.AuditOptions
	var most int
	cmd := &cobra.Command{
		Use:     "audit",
		Short:   "Show who did what, newest first",
		Example: "  reprise audit --by ci\n  reprise audit --action apply --limit 0 -o json",
		Args:    positional(),
	}
	cmd.Flags().StringVar(&options.By, "by", "", "only the requests of the token or person with this `name`")
	cmd.Flags().StringVar(&options.Action, "action", "", "only this `action`, as in start-run")
	cmd.Flags().IntVarP(&most, "limit", "n", 50, "the most to show; 0 for all")
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, _ []string) error {
		if most < 0 {
			return usagef("--limit must not be negative")
		}
		options.Limit = cmp.Or(most, limits.PageItems)
		page := client.Page[client.AuditRecord]{Items: []client.AuditRecord{}}
		for record, err := range api.Audit(ctx, &options) {
			if err != nil {
				return err
			}
			page.Items = append(page.Items, record)
			if len(page.Items) == most {
				break
			}
		}
		return out.result(page, func() {
			if len(page.Items) == 0 {
				out.linef("No records.")
				return
			}
			records := newTable("TIME", "BY", "FROM", "ACTION", "OUTCOME", "RUN", "TARGET")
			for _, r := range page.Items {
				records.addText(localTime(r.Time), r.By, orNone(r.Address), r.Action, r.Outcome, orNone(string(r.Run)), orNone(r.Target))
			}
			out.table(records)
		})
	})
}
