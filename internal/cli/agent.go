package cli

import (
	"cmp"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/agent"
	"github.com/reprise/reprise/internal/exec/host"
	"github.com/reprise/reprise/internal/version"
)

func newAgentCommand() *cobra.Command {
	hostname, _ := os.Hostname() // without it, --node-id is asked for
	config := agent.Config{Settings: host.Defaults("", "reprise-agent")}
	var file string
	var logging logSettings
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Run tasks on a host that is not trusted with the cluster",
		Long: `Run tasks on a host that is not trusted with the cluster.

An agent dials out and listens on nothing. It holds no copy of the state and no cluster secret,
and is sent only its own attempts, from the folders of its token. SIGTERM waits for its tasks.`,
		Example: `  reprise token create db-hosts --role agent --folder sales > agent.token
  reprise agent --server https://a:7420,https://b:7420,https://c:7420 --token-file agent.token --ca-file ca.pem \
      --node-id db1 --label role=db --reserved`,
		Args:        positional(),
		Annotations: map[string]string{clientAnnotation: "true"},
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			// Taken rather than ignored, which commands would inherit.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
			if file != "" {
				if err := readConfigFile(file, cmd.Flags()); err != nil {
					return usageError{err}
				}
			}
			config.ID = cmp.Or(config.ID, hostname)
			if config.Connection, err = agentConnection(cmd); err != nil {
				return usageError{err}
			}
			if err := errors.Join(config.Check(), config.CheckSecretsDir(file, connectionFlag(cmd, "token-file"))); err != nil {
				return usageError{err}
			}
			config.Logger = logging.logger(cmd.ErrOrStderr())
			config.WarnOfOpenKeys(config.Logger, connectionFlag(cmd, "token-file"))
			config.Logger.Info("connecting", "node", config.ID, "servers", strings.Join(config.Servers, ","), "data", config.DataDir, "version", version.String())
			return agent.Run(cmd.Context(), config)
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&file, "config", "", "YAML `file` whose keys are these flags; flags and the environment win over it")
	f.StringVar(&config.ID, "node-id", "", "this agent's name (default: the host's)")
	f.StringVar(&config.DataDir, "data-dir", config.DataDir, "`folder` for the files of runs, and for output on its way to the servers")
	addTaskFlags(f, &config.Settings)
	logging.addFlags(f)
	bindEnv(f)
	return cmd
}

func agentConnection(cmd *cobra.Command) (to agent.Connection, err error) {
	if connectionFlag(cmd, "cluster-secret-file") != "" {
		return to, errors.New("an agent must not hold the cluster secret; give it --token-file and --ca-file")
	}
	if connectionFlag(cmd, "token")+connectionFlag(cmd, "token-file") == "" {
		return to, errors.New("an agent needs --token-file; make its token with `reprise token create NAME --role agent`")
	}
	config, err := clientConfig(cmd)
	if err != nil {
		return to, err
	}
	api, err := client.New(config)
	if err != nil {
		return to, err
	}
	return agent.Connection{Servers: api.Servers(), Token: config.Token, TLS: config.TLS}, nil
}
