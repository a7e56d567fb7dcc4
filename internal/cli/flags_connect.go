package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/server/peertls"
)

const clientAnnotation = "reprise.client"

func addConnectionFlags(flags *pflag.FlagSet) {
	flags.String("server", client.DefaultServer, "`URLs` of the cluster's nodes, with commas between")
	flags.String("token", "", "API `token`")
	flags.String("token-file", "", "`file` that holds the API token")
	flags.String("ca-file", "", "certificate `file` of the authority behind the API's TLS")
	flags.String("cluster-secret-file", "", "act as an admin, by the cluster secret in this `file`")
	bindEnv(flags)
}

// hideUnusedGlobalFlags keeps the connection flags out of the help of an offline command.
func hideUnusedGlobalFlags(cmd *cobra.Command) {
	if cmd.HasSubCommands() || cmd.Annotations[clientAnnotation] != "" {
		return
	}
	cmd.InheritedFlags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Annotations[envAnnotation] != nil })
}

func connectionFlag(cmd *cobra.Command, name string) string {
	return cmd.Root().PersistentFlags().Lookup(name).Value.String()
}

// clientConfig reads the connection flags, and the files that they name.
func clientConfig(cmd *cobra.Command) (client.Config, error) {
	config := client.Config{
		Servers: strings.Split(connectionFlag(cmd, "server"), ","),
		Token:   strings.TrimSpace(connectionFlag(cmd, "token")),
		User:    loginName(),
	}
	if path := connectionFlag(cmd, "token-file"); path != "" && config.Token == "" {
		text, err := peertls.ReadText(path)
		if err != nil {
			return config, fmt.Errorf("--token-file: %w", err)
		}
		config.Token = strings.TrimSpace(string(text))
		if len(strings.Fields(config.Token)) != 1 {
			return config, fmt.Errorf("--token-file: %s must hold one token and nothing else", path)
		}
	}
	if path := connectionFlag(cmd, "ca-file"); path != "" {
		authority, err := peertls.ReadText(path)
		if err != nil {
			return config, fmt.Errorf("--ca-file: %w", err)
		}
		config.TLS = (&tls.Config{RootCAs: x509.NewCertPool()})
		if !config.TLS.RootCAs.AppendCertsFromPEM(authority) {
			return config, fmt.Errorf("--ca-file: %s holds no PEM certificate", path)
		}
	}
	if path := connectionFlag(cmd, "cluster-secret-file"); path != "" {
		if err := useSecret(&config, path); err != nil {
			return config, fmt.Errorf("--cluster-secret-file: %w", err)
		}
	}
	if config.TLS != nil && !cmd.Root().PersistentFlags().Changed("server") && connectionFlag(cmd, "server") == client.DefaultServer {
		config.Servers = []string{strings.Replace(client.DefaultServer, "http:", "https:", 1)}
	}
	if config.Token == "" {
		config.Token = savedSession(config.Servers)
	}
	return config, nil
}

// useSecret fills in the token and the authority, where no other flag has given them.
func useSecret(config *client.Config, path string) error {
	secret, err := peertls.ReadSecret(path)
	if err != nil {
		return err
	}
	config.Token = cmp.Or(config.Token, secret.SignToken(time.Now().Add(limits.SecretTokenLife)))
	if config.TLS != nil {
		return nil
	}
	authority, err := secret.APIAuthority()
	// The API may have a certificate of its own.
	trusted, noSystemPool := x509.SystemCertPool()
	if noSystemPool != nil {
		trusted = x509.NewCertPool()
	}
	trusted.AppendCertsFromPEM(authority)
	config.TLS = &tls.Config{RootCAs: trusted}
	return err
}

// connect returns a client for the cluster that the connection flags name.
func connect(cmd *cobra.Command) (*client.Client, error) {
	config, err := clientConfig(cmd)
	if err != nil {
		return nil, usageError{err}
	}
	api, err := client.New(config)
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
		err = run(cmd.Context(), api, newPrinter(cmd), args)
		if client.StatusOf(err) == http.StatusNotFound && len(args) > 0 && takesWorkflow(cmd) {
			return fmt.Errorf("%w%s", err, workflowHint(cmd.Context(), api, args[0]))
		}
		return err
	}
	return cmd
}
