package test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/server/peertls"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

// filesIn returns the mode and content of each file in a folder.
func (c *cluster) filesIn(dir string) (modes map[string]fs.FileMode, contents map[string]string) {
	modes, contents = map[string]fs.FileMode{}, map[string]string{}
	paths, err := filepath.Glob(filepath.Join(dir, "*"))
	c.must(err)
	for _, path := range paths {
		info, err := os.Stat(path)
		c.must(err)
		content, err := os.ReadFile(path)
		c.must(err)
		modes[info.Name()], contents[info.Name()] = info.Mode(), string(content)
	}
	return modes, contents
}

func TestInitMakesASecuredClusterWhoseFirstTokenCanBeRevoked(t *testing.T) {
	t.Parallel()
	c := newCluster(t, localcluster.Config{})
	var peers, urls []string
	for _, node := range c.Nodes {
		peers, urls = append(peers, node.ID+"="+node.RaftAddr), append(urls, "https://"+node.HTTPAddr)
	}
	first := filepath.Join(c.Nodes[0].Dir, "etc")
	secret := "--cluster-secret-file=" + filepath.Join(first, "cluster.secret")
	for i, node := range c.Nodes {
		dir := filepath.Join(node.Dir, "etc")
		args := []string{
			"init", "--dir", dir, "--node-id", node.ID, "--peers", strings.Join(peers, ","), "--http-addr", node.HTTPAddr,
			"--raft-addr", node.RaftAddr, "--data-dir", node.DataDir, "--work-dir", node.Dir,
		}
		want := map[string]fs.FileMode{"reprise.yaml": 0o600, "cluster.secret": 0o600, "ca.pem": 0o644}
		if i == 0 {
			want["admin.token"] = 0o600
		} else {
			args = append(args, secret)
		}
		c.says(0, "systemctl enable", args...)
		modes, before := c.filesIn(dir)
		c.says(1, "nothing was written", args...)
		if _, after := c.filesIn(dir); !maps.Equal(modes, want) || !maps.Equal(before, after) {
			t.Fatalf("%s has the modes %v, and went from %v to %v", node.ID, modes, before, after)
		}
		node.Flags = []string{"--config", filepath.Join(dir, "reprise.yaml")}
		c.must(node.Start())
	}

	server, ca := "--server="+strings.Join(urls, ","), "--ca-file="+filepath.Join(first, "ca.pem")
	token := "--token-file=" + filepath.Join(first, "admin.token")
	c.until("the first token works", func() bool {
		_, code := c.reprise("token", "list", server, ca, token)
		return code == 0
	})
	for _, url := range urls {
		c.says(0, "admin admin", "audit", "--server", url, ca, token)
		c.says(1, "needs a token", "list", "--server", url, ca)
	}

	c.says(0, "Revoked", "token", "revoke", "admin", server, ca, token)
	c.must(c.Nodes[0].Stop(c.ctx))
	c.must(c.Nodes[0].Start())
	c.until("the first host is back", func() bool {
		_, code := c.reprise("ready", "--server", urls[0], ca)
		return code == 0
	})
	c.says(0, "No tokens", "token", "list", "--server", urls[0], secret)
}

func TestInitWritesNothingUnlessAllIsWell(t *testing.T) {
	t.Parallel()
	c := newCluster(t, localcluster.Config{Nodes: 1})
	dir, sources := t.TempDir(), t.TempDir()
	const peers = "--peers n1=a.test:7520,n2=b.test:7520,n3=c.test:7520"
	saved := c.writeFile(filepath.Join(sources, "saved"), "\ufeff"+peertls.NewSecret()+"\r\n")
	c.writeFile(filepath.Join(dir, "reprise.yaml"), "slots: 1")
	for flags, want := range map[string]string{
		peers + " --node-id n2":                  "needs the cluster's secret",
		peers + " --node-id n4":                  "does not name this node",
		"--peers n1=a.test":                      "a.test",
		"--join":                                 "needs --advertise-raft",
		"--join --advertise-raft d.test:7520":    "needs the cluster's secret",
		"--cluster-secret-file -":                "must be a generated one",
		"--cluster-secret-file " + saved + ".no": "no such file",
		"--cluster-secret-file " + saved:         "reprise.yaml exists",
	} {
		printed, code := c.reprise(strings.Fields(fmt.Sprintf("init --dir %s %s", dir, flags))...)
		if _, files := c.filesIn(dir); code == 0 || !strings.Contains(printed, want) || len(files) != 1 || files["reprise.yaml"] != "slots: 1" {
			t.Errorf("init %s exits with %d, leaves %v and says, in place of %q:\n%s", flags, code, files, want, printed)
		}
	}
}
