package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/server/peertls"
)

func newSecretCommand() *cobra.Command {
	return parentCommand(&cobra.Command{
		Use:   "secret",
		Short: "Make the cluster secret, and what comes from it",
		Long: `Make the cluster secret, and what comes from it. These commands need no server.

Nodes that are given the secret talk over mutual TLS, serve the API over TLS, and refuse
requests without a token. Whoever has the secret is an admin of the cluster.`,
		Example: "  reprise secret generate cluster.secret\n  reprise secret ca cluster.secret > ca.pem",
	}, newSecretGenerateCommand(), newSecretCACommand(), newSecretTokenCommand())
}

func newSecretGenerateCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "generate [FILE]",
		Short:   "Write a new cluster secret to a file that only you can read, or print it",
		Example: "  reprise secret generate cluster.secret",
		Args:    positional("[FILE]"),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := optional(args, 0)
			if path == "" || path == "-" {
				_, err := fmt.Fprintln(cmd.OutOrStdout(), peertls.NewSecret())
				return err
			}
			file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
			if errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%s exists and was left alone, since a cluster may depend on it", path)
			} else if err != nil {
				return err
			}
			_, err = fmt.Fprintln(file, peertls.NewSecret())
			err = errors.Join(err, file.Close())
			if err == nil {
				printerTo(cmd.ErrOrStderr()).linef("Wrote %s. Copy it to every node, and give it as --cluster-secret-file.", path)
			}
			return err
		},
	}
}

// secretArgument reads the secret that the argument names, or else --cluster-secret-file.
func secretArgument(cmd *cobra.Command, args []string) (*peertls.Secret, error) {
	path := optional(args, 0)
	if path == "" {
		path = connectionFlag(cmd, "cluster-secret-file")
	}
	if path == "" {
		return nil, usagef("FILE is missing")
	}
	return peertls.ReadSecret(path)
}

func newSecretCACommand() *cobra.Command {
	return &cobra.Command{
		Use:     "ca [FILE]",
		Short:   "Print the certificate with which clients check the API; it is not secret",
		Example: "  reprise secret ca cluster.secret > ca.pem\n  curl --cacert ca.pem https://localhost:7420/readyz",
		Args:    positional("[FILE]"),
		RunE: func(cmd *cobra.Command, args []string) error {
			secret, err := secretArgument(cmd, args)
			if err != nil {
				return err
			}
			authority, err := secret.APIAuthority()
			if err == nil {
				_, err = cmd.OutOrStdout().Write(authority)
			}
			return err
		},
	}
}

func newSecretTokenCommand() *cobra.Command {
	var life time.Duration
	cmd := &cobra.Command{
		Use:     "token [FILE]",
		Short:   "Print a short-lived admin token, which cannot be revoked",
		Example: "  reprise secret token cluster.secret --expires 10m",
		Args:    positional("[FILE]"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if life < time.Second || life > limits.SecretTokenLife {
				return usagef("--expires must be from 1s to 24h; 'reprise token create' makes tokens that last")
			}
			secret, err := secretArgument(cmd, args)
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), secret.SignToken(time.Now().Add(life)))
			}
			return err
		},
	}
	cmd.Flags().DurationVar(&life, "expires", time.Hour, "how long it lasts; at most 24h")
	return cmd
}
