package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reprise/reprise/internal/server/node"
	"github.com/reprise/reprise/internal/server/openid"
	"github.com/reprise/reprise/internal/server/pacing"
	"github.com/reprise/reprise/internal/version"
)

func newServerCommand() *cobra.Command {
	config := node.Defaults()
	var logging logSettings
	var profilesAddr string
	var checkOnly bool
	cmd := &cobra.Command{
		Use:   "server",
		Short: "Run a node",
		Long: `Run a node. With no flags it is a durable cluster of one.

For three nodes, give each its own id, folder and addresses, and the same --peers at
every start. SIGTERM hands leadership over, then waits for the node's tasks.
SIGHUP loads the binary and settings now on disk, and leaves commands running.`,
		Example: `  reprise server
  reprise server --node-id n1 --data-dir n1 --http-addr 127.0.0.1:7421 --raft-addr 127.0.0.1:7521 \
      --peers n1=127.0.0.1:7521,n2=127.0.0.1:7522,n3=127.0.0.1:7523
  reprise server --label zone=eu --runner 'dbt=dbt run --select "$REPRISE_MAPPING"'`,
		Args: positional(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			// A SIGHUP during the start is acted on after it, and one during the stop is ignored.
			hangups := make(chan os.Signal, 1)
			signal.Notify(hangups, syscall.SIGHUP)
			reload, err := takeReloadMessage()
			if err != nil {
				return err
			}
			config.Predecessor = reload.Predecessor
			if config.File != "" {
				if err := readConfigFile(config.File, cmd.LocalFlags()); err != nil {
					return usageError{err}
				}
			}
			if err := config.Check(); err != nil {
				return usagef("%v", err)
			}
			if checkOnly {
				if err := errors.Join(config.Rehearse(), checkProfilesAddr(profilesAddr)); err != nil {
					return err
				}
				_, err := fmt.Fprintln(cmd.OutOrStdout(), checkPassed)
				return err
			}
			config.Logger = logging.logger(cmd.ErrOrStderr())
			if err := serveProfiles(cmd.Context(), profilesAddr); err != nil {
				return err
			}
			pacing.Start(cmd.Context())
			ctx, stop := context.WithCancel(cmd.Context())
			defer stop()
			if reload.Stop {
				stop()
			}
			return serve(ctx, config, hangups)
		},
	}
	addServerFlags(cmd.Flags(), &config)
	addSecurityFlags(cmd.Flags(), &config)
	addOpenIDFlags(cmd.Flags(), &config.OpenID)
	addArchiveFlags(cmd.Flags(), &config)
	logging.addFlags(cmd.Flags())
	cmd.Flags().BoolVar(&config.AccessLog, "access-log", false, "log each request to the API")
	cmd.Flags().StringVar(&profilesAddr, "pprof-addr", "", "serve Go's profiles on this loopback `address`, with no token")
	bindEnv(cmd.Flags())
	cmd.Flags().BoolVar(&checkOnly, checkFlag, false, "check the settings and the files that they name, and exit")
	return cmd
}

func serve(ctx context.Context, config node.Config, hangups <-chan os.Signal) error {
	n, err := node.Start(config)
	if err != nil {
		return err
	}
	logger := config.Logger
	logger.Info("serving", "node", config.ID, "url", n.URL(), "data", config.DataDir, "version", version.String(), "reloaded", config.Predecessor != nil)
	for ctx.Err() == nil {
		select {
		case err := <-n.Fatal():
			return errors.Join(err, n.Close())
		case <-ctx.Done():
		case <-hangups:
			logger.Info("reloading")
			binary, err := prepareReload(ctx, n)
			if err == nil {
				return replaceProcess(ctx, n, binary)
			}
			logger.Error("not reloaded", "error", err)
		}
	}
	logger.Info("stopping; a second signal kills the tasks at once")
	return n.Shutdown()
}

func addServerFlags(f *pflag.FlagSet, c *node.Config) {
	f.SortFlags = false
	f.StringVar(&c.File, "config", "", "YAML `file` whose keys are these flags; flags and the environment win over it")
	f.StringVar(&c.ID, "node-id", c.ID, "this node's name, for life")
	f.StringVar(&c.DataDir, "data-dir", c.DataDir, "`folder` for the log, snapshots, and tasks' output and files")
	f.Var((*sizeFlag)(&c.HistorySize), "history-size", "most that the archive of ended runs may take, as in 20GiB (default: a tenth of the disk)")
	f.StringVar(&c.HTTPAddr, "http-addr", c.HTTPAddr, "`host:port` of the API")
	f.StringVar(&c.RaftAddr, "raft-addr", "", "`host:port` to listen on for other nodes (default: its entry in --peers)")
	f.Var(&pairsFlag{pairs: &c.Peers, separator: ","}, "peers", "every voter, as `id=host:port,...`")
	f.BoolVar(&c.Join, "join", false, "with an empty folder, wait for 'reprise cluster join' instead of forming a cluster")
	f.BoolVar(&c.HoldFormat, "hold-format", false, "keep the cluster at its present data format, so that a node can go back to the older build")
	f.DurationVar(&c.Heartbeat, "heartbeat", 0, "silence after which a leader counts as lost; raise it for a slow network (default 400ms)")
	addTaskFlags(f, &c.Settings)
	f.Uint64Var(&c.SnapshotEntries, "snapshot-entries", 0, "take a snapshot after this many log entries (default: by count and size)")
	f.DurationVar(&c.ClockOffset, "drill-clock-offset", 0, "set this node's clock wrong, for drills")
	_ = f.MarkHidden("drill-clock-offset") // the flag exists
}

func addSecurityFlags(f *pflag.FlagSet, c *node.Config) {
	f.StringVar(&c.ClusterSecretFile, "cluster-secret-file", "", "`file` from 'reprise secret generate'; turns on TLS and tokens")
	f.StringVar(&c.FirstTokenSHA256, "first-token-sha256", "", "`hash` of an admin token to store if the cluster has never had a token")
	f.StringVar(&c.AdvertiseURL, "advertise-url", "", "`URL` at which users reach this node (default: from --http-addr, or its host in --peers)")
	f.StringVar(&c.AdvertiseRaft, "advertise-raft", "", "`host:port` that other nodes dial (default: its entry in --peers)")
	f.StringSliceVar(&c.HostNames, "host-name", nil, "another `name` of this node's API, such as a load balancer's; repeatable")
	f.StringVar(&c.TLSCertFile, "tls-cert-file", "", "your own certificate `file` for the API")
	f.StringVar(&c.TLSKeyFile, "tls-key-file", "", "its key `file`")
	f.BoolVar(&c.PlainHTTP, "plain-http", false, "serve the API without TLS, on loopback, for a proxy")
	f.StringSliceVar(&c.TrustedProxies, "trusted-proxy", nil, "`address` or network of a proxy whose X-Forwarded-For names the client; repeatable")
	f.StringVar(&c.PeerCertFile, "peer-cert-file", "", "your own certificate `file` for traffic between nodes")
	f.StringVar(&c.PeerKeyFile, "peer-key-file", "", "its key `file`")
	f.StringVar(&c.PeerCAFile, "peer-ca-file", "", "certificate `file` of the authority that signs this cluster's nodes")
}

func addOpenIDFlags(f *pflag.FlagSet, c *openid.Config) {
	f.StringVar(&c.Issuer, "oidc-issuer", "", "`URL` of the OpenID provider through which people sign in")
	f.StringVar(&c.ClientID, "oidc-client-id", "", "this cluster's `id` there")
	f.StringVar(&c.ClientSecret, "oidc-client-secret", "", "its `secret`, if it has one; best given in the environment or the file")
	f.Var(&pairsFlag{pairs: &c.Groups, separator: ";"}, "oidc-group", "what a group may do, as `group=role[:folder,...]`; repeatable")
	f.StringVar(&c.GroupsClaim, "oidc-groups-claim", c.GroupsClaim, "the `claim` that lists a person's groups")
	f.StringVar(&c.NameClaim, "oidc-name-claim", c.NameClaim, "the `claim` that names a person")
	f.StringSliceVar(&c.Scopes, "oidc-scope", nil, "another `scope` to ask for; repeatable")
	f.StringVar(&c.CAFile, "oidc-ca-file", "", "certificate `file` of the authority behind the provider's TLS (default: the system's)")
	f.DurationVar(&c.Session, "oidc-session", c.Session, "how long a sign-in lasts")
}

func addArchiveFlags(f *pflag.FlagSet, c *node.Config) {
	f.StringVar(&c.Archive.Place, "archive", "", "`place` off the cluster for output and backups: s3://bucket/prefix, or a folder")
	f.StringVar(&c.Archive.Endpoint, "archive-endpoint", "", "`URL` of the S3 server (default: Amazon's)")
	f.StringVar(&c.Archive.Region, "archive-region", "", "the bucket's `region` (default: ask the server)")
	f.StringVar(&c.Archive.AccessKey, "archive-access-key", "", "S3 access key `id` (default: $AWS_ACCESS_KEY_ID)")
	f.StringVar(&c.Archive.SecretKey, "archive-secret-key", "", "its secret `key`; best given in the environment or the file")
	f.DurationVar(&c.BackupEvery, "backup-every", 0, "put a backup in --archive this often, as in 24h (default: never)")
	f.IntVar(&c.BackupKeep, "backup-keep", c.BackupKeep, "how many of those backups stay; 0 keeps all")
}

// pairsFlag collects name=value pairs. Unlike pflag's own, it refuses a name given twice
// and can leave commas and quotes in a value alone.
type pairsFlag struct {
	pairs     *map[string]string
	separator string
}

func (p *pairsFlag) Type() string   { return "pairs" }
func (p *pairsFlag) String() string { return "" }

func (p *pairsFlag) Set(text string) error {
	pairs := []string{text}
	if p.separator != "" {
		pairs = strings.Split(strings.TrimSuffix(strings.TrimSpace(text), p.separator), p.separator)
	}
	for _, pair := range pairs {
		name, value, found := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		if !found || name == "" {
			return fmt.Errorf("%q is not name=value", pair)
		}
		if err := p.add(name, value); err != nil {
			return err
		}
	}
	return nil
}

func (p *pairsFlag) add(name, value string) error {
	if *p.pairs == nil {
		*p.pairs = map[string]string{}
	}
	if _, twice := (*p.pairs)[name]; twice {
		return fmt.Errorf("%s is given twice", name)
	}
	(*p.pairs)[name] = strings.TrimSpace(value)
	return nil
}
