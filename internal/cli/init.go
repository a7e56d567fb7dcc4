package cli

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v4"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/server/node"
	"github.com/reprise/reprise/internal/server/peertls"
)

const settingsHeading = `# Each key is a flag of 'reprise server'. After a change: systemctl reload reprise
# The systemd unit sets task-user. Without that, tasks can read the cluster secret.
`

// hostSettings is the part of a server's settings that init writes.
type hostSettings struct {
	ID                string            `yaml:"node-id"`
	Peers             map[string]string `yaml:"peers,omitempty"`
	Join              bool              `yaml:"join,omitempty"`
	AdvertiseRaft     string            `yaml:"advertise-raft,omitempty"`
	RaftAddr          string            `yaml:"raft-addr,omitempty"`
	HTTPAddr          string            `yaml:"http-addr"`
	HostNames         []string          `yaml:"host-name,omitempty"`
	ClusterSecretFile string            `yaml:"cluster-secret-file"`
	FirstTokenSHA256  string            `yaml:"first-token-sha256,omitempty"`
	DataDir           string            `yaml:"data-dir"`
	WorkDir           string            `yaml:"work-dir"`
}

func newInitCommand() *cobra.Command {
	var host hostSettings
	var dir, secretSource string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a host's settings, the cluster secret and the first token",
		Long: `Write what a secured server needs into /etc/reprise. No file is ever overwritten.

Begin on the host whose id sorts first in --peers. That one makes the cluster secret and the
first admin token. Every other host needs its secret.`,
		Example: `  reprise init --node-id n1 --peers n1=host1:7520,n2=host2:7520,n3=host3:7520
  ssh host1 cat /etc/reprise/cluster.secret |
      reprise init --node-id n2 --peers n1=host1:7520,n2=host2:7520,n3=host3:7520 --cluster-secret-file -
  reprise init --node-id n4 --join --advertise-raft host4:7520 --cluster-secret-file cluster.secret`,
		Args: positional(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := host.complete(dir); err != nil {
				return usageError{err}
			}
			secret, err := host.obtainSecret(secretSource, cmd.InOrStdin())
			if err != nil {
				return err
			}
			files, err := host.files(secret)
			if err != nil {
				return err
			}
			if err := createAll(files); err != nil {
				return err
			}
			return host.report(newPrinter(cmd), files)
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&host.ID, "node-id", node.DefaultID, "this node's name, for life")
	f.Var(&pairsFlag{pairs: &host.Peers, separator: ","}, "peers", "every voter, as `id=host:port,...` (default: this node alone)")
	f.StringVar(&secretSource, "cluster-secret-file", "", "`file` from which to copy the cluster's secret, or - for standard input")
	f.BoolVar(&host.Join, "join", false, "prepare a node that 'reprise cluster join' will add to a running cluster")
	f.StringVar(&host.AdvertiseRaft, "advertise-raft", "", "`host:port` that other nodes dial (default: its entry in --peers)")
	f.StringVar(&host.RaftAddr, "raft-addr", "", "`host:port` to listen on for other nodes (default: that port, on every address)")
	f.StringVar(&host.HTTPAddr, "http-addr", "0.0.0.0:7420", "`host:port` of the API")
	f.StringSliceVar(&host.HostNames, "host-name", nil, "another `name` of this node's API, such as a load balancer's; repeatable")
	f.StringVar(&host.DataDir, "data-dir", "/var/lib/reprise/data", "`folder` for the log, snapshots, and tasks' output and files")
	f.StringVar(&host.WorkDir, "work-dir", "/var/lib/reprise/work", "`folder` in which tasks run")
	f.StringVar(&dir, "dir", "/etc/reprise", "`folder` to write to")
	return cmd
}

// complete fills in what follows from the flags, and checks the result as a server would.
func (h *hostSettings) complete(dir string) (err error) {
	h.ClusterSecretFile = filepath.Join(dir, "cluster.secret")
	// The server starts in another folder than this command.
	for _, path := range []*string{&h.ClusterSecretFile, &h.DataDir, &h.WorkDir} {
		*path, err = filepath.Abs(*path)
		if err != nil {
			return err
		}
	}
	if h.Join && h.address() == "" {
		return errors.New("--join needs --advertise-raft, at which the cluster will reach this node")
	}
	if _, port, err := net.SplitHostPort(h.address()); err == nil {
		h.RaftAddr = cmp.Or(h.RaftAddr, "0.0.0.0:"+port)
	}
	config := node.Defaults()
	config.ID, config.Peers, config.Join, config.DataDir = h.ID, h.Peers, h.Join, h.DataDir
	config.AdvertiseRaft, config.RaftAddr, config.HTTPAddr = h.AdvertiseRaft, h.RaftAddr, h.HTTPAddr
	config.HostNames, config.ClusterSecretFile = h.HostNames, h.ClusterSecretFile
	if err := config.Check(); err != nil {
		return err
	}
	// The secret is not written yet, and the rest of the rehearsal does without it.
	config.ClusterSecretFile = ""
	return config.Rehearse()
}

func (h *hostSettings) address() string { return cmp.Or(h.AdvertiseRaft, h.Peers[h.ID]) }

// isFirst is true on one host of a new cluster. Were any host to make a secret, a forgotten
// flag would give three nodes that refuse each other.
func (h *hostSettings) isFirst() bool {
	return !h.Join && (len(h.Peers) == 0 || h.ID == slices.Min(slices.Collect(maps.Keys(h.Peers))))
}

func (h *hostSettings) path(name string) string {
	return filepath.Join(filepath.Dir(h.ClusterSecretFile), name)
}

func (h *hostSettings) obtainSecret(source string, stdin io.Reader) ([]byte, error) {
	switch {
	case source == "-":
		return io.ReadAll(io.LimitReader(stdin, limits.SettingsBytes))
	case source != "":
		return peertls.ReadText(source)
	case h.isFirst():
		return []byte(peertls.NewSecret() + "\n"), nil
	}
	return nil, usagef("%s needs the cluster's secret as --cluster-secret-file; only the host whose id sorts first in --peers makes one", h.ID)
}

// files returns what the host needs. On the first host it also makes the first token.
func (h *hostSettings) files(secretText []byte) ([]newFile, error) {
	secret, err := peertls.ParseSecret(string(secretText))
	if err != nil {
		return nil, fmt.Errorf("--cluster-secret-file: %w", err)
	}
	authority, err := secret.APIAuthority()
	if err != nil {
		return nil, err
	}
	files := []newFile{{h.ClusterSecretFile, 0o600, secretText}, {h.path("ca.pem"), 0o644, authority}}
	if h.isFirst() {
		token := "rpt_" + rand.Text()
		hash := sha256.Sum256([]byte(token))
		h.FirstTokenSHA256 = hex.EncodeToString(hash[:])
		files = append(files, newFile{h.path("admin.token"), 0o600, []byte(token + "\n")})
	}
	settings, err := yaml.Marshal(h)
	// It is closed to others because passwords may be added to it.
	return append(files, newFile{h.path("reprise.yaml"), 0o600, append([]byte(settingsHeading), settings...)}), err
}

func (h *hostSettings) report(out *printer, files []newFile) error {
	var written []string
	for _, file := range files {
		written = append(written, file.path)
	}
	return out.result(struct {
		Written []string `json:"written"`
	}{written}, func() {
		for _, path := range written {
			out.linef("Wrote %s", path)
		}
		out.linef("Start the server with: systemctl enable --now reprise")
		switch {
		case h.Join:
			out.linef("Then add it, as an admin of the cluster: reprise cluster join %s %s", h.ID, h.address())
		case h.isFirst():
			if len(h.Peers) > 1 {
				out.linef("Give cluster.secret to 'reprise init' on each other host. The cluster forms once all have started.")
			}
			out.linef("Then use it with: export REPRISE_TOKEN_FILE=%s REPRISE_CA_FILE=%s", h.path("admin.token"), h.path("ca.pem"))
		}
	})
}

type newFile struct {
	path    string
	mode    fs.FileMode
	content []byte
}

// createAll leaves either all the files or none, so that it can be run again after a failure.
func createAll(files []newFile) error {
	for i, file := range files {
		if err := file.create(); err != nil {
			for _, made := range files[:i] {
				err = errors.Join(err, os.Remove(made.path))
			}
			return err
		}
	}
	return nil
}

func (f newFile) create() error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.mode)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and a cluster may depend on it, so nothing was written", f.path)
	} else if err != nil {
		return err
	}
	_, err = file.Write(f.content)
	err = errors.Join(err, file.Chmod(f.mode), file.Sync(), file.Close()) // the mode is not left to the umask
	if err != nil {
		return errors.Join(err, os.Remove(f.path))
	}
	return nil
}
