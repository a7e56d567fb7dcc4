package cli

import (
	"context"
	"os"
	"os/user"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reprise/reprise/client"
)

const clientAnnotation = "reprise.client"

func addConnectionFlags(flags *pflag.FlagSet) {
	flags.String("server", client.DefaultServer, "`URLs` of the cluster's nodes, with commas between")
	flags.String("token", "", "API `token`")
	addEnvTwins(flags)
}

// hideUnusedGlobalFlags keeps the connection flags out of the help of an offline command.
func hideUnusedGlobalFlags(cmd *cobra.Command) {
	if cmd.HasSubCommands() || cmd.Annotations[clientAnnotation] != "" {
		return
	}
	cmd.InheritedFlags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Annotations[envAnnotation] != nil })
}

// clientConfig reads the connection flags.
func clientConfig(cmd *cobra.Command) client.Config {
	flags := cmd.Root().PersistentFlags()
	return client.Config{
		Servers: strings.Split(flags.Lookup("server").Value.String(), ","),
		Token:   strings.TrimSpace(flags.Lookup("token").Value.String()),
		User:    loginName(),
	}
}

// connect returns a client for the cluster that the connection flags name.
func connect(cmd *cobra.Command) (*client.Client, error) {
	api, err := client.New(clientConfig(cmd))
	if err != nil {
		return nil, usageError{err}
	}
	return api, nil
}

func loginName() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return os.Getenv("USER")
}

// clientFunc is the body of a command that talks to a cluster.
type clientFunc func(ctx context.Context, api *client.Client, out *printer, args []string) error

// clientCommand gives cmd a body that talks to a cluster.
func clientCommand(cmd *cobra.Command, run clientFunc) *cobra.Command {
	cmd.Annotations = map[string]string{clientAnnotation: "true"}
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		api, err := connect(cmd)
		if err != nil {
			return err
		}
		defer api.Close()
		return run(cmd.Context(), api, newPrinter(cmd), args)
	}
	return cmd
}
