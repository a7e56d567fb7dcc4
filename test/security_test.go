package test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/server/peertls"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

func (c *cluster) writeFile(path, text string) string {
	c.t.Helper()
	c.must(os.MkdirAll(filepath.Dir(path), 0o700))
	c.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// says runs the command line, and checks its exit code and a part of what it printed.
func (c *cluster) says(code int, part string, args ...string) string {
	c.t.Helper()
	printed, got := c.reprise(args...)
	if got != code || !strings.Contains(printed, part) {
		c.t.Fatalf("reprise %s: exit %d, want %d and %q:\n%s", strings.Join(args, " "), got, code, part, printed)
	}
	return printed
}

// stored reports whether any file of any node holds the text.
func (c *cluster) stored(text string) (found bool) {
	c.must(filepath.WalkDir(c.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			found = found || bytes.Contains(data, []byte(text))
		}
		return err
	}))
	return found
}

func TestSecuredClusterKeepsItsSecrets(t *testing.T) {
	t.Parallel()
	dir, text := t.TempDir(), peertls.NewSecret()
	secretFile, secrets := filepath.Join(dir, "cluster.secret"), filepath.Join(dir, "secrets")
	secret, err := peertls.ParseSecret(text)
	if err != nil {
		t.Fatal(err)
	}
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	c := newCluster(t, localcluster.Config{
		Flags:  []string{"--secrets-dir", secrets, "--snapshot-entries", "5"},
		Env:    []string{"REPRISE_CLUSTER_SECRET_FILE=" + secretFile, "REPRISE_SMTP_PASSWORD=mail-password"},
		Client: client.Config{TLS: trust, Token: secret.SignToken(time.Now().Add(time.Hour))},
	})
	c.writeFile(secretFile, text)
	c.writeFile(filepath.Join(secrets, "DB"), "shared-password")
	c.writeFile(filepath.Join(secrets, "sales", "DB"), "sales-password\n")
	c.writeFile(filepath.Join(secrets, "hr", "PAY"), "hr-password")
	authority := c.says(0, "CERTIFICATE", "secret", "ca", secretFile)
	c.says(0, authority, "secret", "ca", secretFile)
	trust.RootCAs.AppendCertsFromPEM([]byte(authority))
	ca := "--ca-file=" + c.writeFile(filepath.Join(dir, "ca.pem"), authority)
	c.startAll()

	c.says(1, "--ca-file", "list")
	c.says(1, "https://", "list", "--server", c.Nodes[0].HTTPAddr)
	c.says(1, "needs a token", "list", ca)
	c.says(1, "expired", "list", ca, "--token", secret.SignToken(time.Now().Add(-time.Second)))
	c.says(0, "", "secret", "generate", filepath.Join(dir, "other"))
	c.says(1, "left alone", "secret", "generate", secretFile)
	c.says(1, "not signed", "list", ca, "--cluster-secret-file", filepath.Join(dir, "other"))
	words := strings.Fields(c.says(0, "rpt_", "token", "create", "ops", "--role", "operator", "--cluster-secret-file", secretFile))
	token := words[len(words)-1]

	c.apply(`{folder: sales, name: leak, tasks: [{name: a, secrets: [DB], command: 'echo "is $DB, ${#DB} long"; echo "v=$DB" >$REPRISE_OUTPUT; env; exit 1'}]}
---
{folder: sales, name: pry, tasks: [{name: a, secrets: [PAY], command: "true"}]}`)
	c.says(1, "failed", "start", "sales/leak", "--wait", ca, "--token", token)
	output := c.says(0, "is ***, 14 long", "logs", "1", "a", ca, "--token", token)
	if strings.Contains(output, "REPRISE_CLUSTER_SECRET_FILE") || strings.Contains(output, "mail-password") {
		t.Errorf("a task inherits the server's settings:\n%s", output)
	}
	c.says(0, "secret PAY is not in", "status", string(c.settles(c.start("sales/pry"), client.RunFailed).ID), ca, "--token", token)
	c.says(0, "start-run", "audit", "--by", "ops", "--cluster-secret-file", secretFile)

	browser := &http.Client{Transport: &http.Transport{TLSClientConfig: trust}}
	for origin, want := range map[string]string{c.Nodes[1].URL: c.Nodes[1].URL, "https://127.0.0.1:1": "", "null": ""} {
		request, err := http.NewRequestWithContext(c.ctx, http.MethodOptions, c.Nodes[0].URL+"/v1/apply", http.NoBody)
		c.must(err)
		request.Header.Set("Origin", origin)
		response, err := browser.Do(request)
		c.must(err)
		c.must(response.Body.Close())
		if got := response.Header.Get("Access-Control-Allow-Origin"); got != want {
			t.Errorf("a preflight from %s allows %q", origin, got)
		}
	}

	stranger := c.leader()
	c.must(stranger.Stop(c.ctx))
	stranger.Flags = append(stranger.Flags, "--cluster-secret-file", filepath.Join(dir, "other"))
	c.must(stranger.Start())
	c.until("a node with another secret is refused", func() bool {
		return strings.Contains(stranger.LogTail(), "refused a connection")
	})
	c.says(0, "sales/leak", "list", ca, "--token", token, "--server", c.leader().URL)
	c.until("there is a snapshot", func() bool {
		found, _ := filepath.Glob(filepath.Join(c.Dir, "*/data/snapshots/*"))
		return len(found) > 0
	})
	c.KillAll()
	if !c.stored("is ***, 14 long") || c.stored("sales-password") || c.stored(token) || c.stored(text) {
		t.Error("the nodes' files must hold the masked output, and no secret or token")
	}
}

func TestTaskUserCannotReadTheDataFolder(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can run tasks as another user")
	}
	t.Parallel()
	c := newCluster(t, localcluster.Config{Nodes: 1, Flags: []string{"--task-user", "65534"}})
	// Only the data folder's own mode may keep the task out.
	c.must(os.Chmod(c.Dir, 0o755))
	c.must(os.Chmod(c.Nodes[0].Dir, 0o755))
	c.startAll()
	c.apply(`{name: pry, tasks: [{name: a, command: 'id -u; ls . && ! ls %s && ! cat /proc/%d/environ'}]}`, c.Nodes[0].DataDir, c.Nodes[0].PID())
	c.says(0, "65534", "logs", string(c.settles(c.start("pry"), client.RunSucceeded).ID), "a")
}

func TestServerSettings(t *testing.T) {
	t.Parallel()
	c := newCluster(t, localcluster.Config{Nodes: 1, Env: []string{"REPRISE_SLOTS=7", "REPRISE_LEASE=4m"}})
	file := filepath.Join(t.TempDir(), "reprise.yaml")
	for text, want := range map[string]string{
		"http-addr: 192.0.2.1:7420":             "reprise secret generate",
		"peers: {n1: '192.0.2.1:7520'}":         "reprise secret generate",
		"slots: 1\nlaese: 5s":                   `reprise.yaml:2:1: unknown key "laese"; did you mean "lease"?`,
		"lease: 30":                             `1:8: lease: "30" is not a duration`,
		"slots: [1]":                            "single value",
		"data-dir: a\ndata_dir: b":              "given twice",
		"advertise-url: https://a.test/reprise": "no path",
	} {
		c.says(2, want, "server", "--config", c.writeFile(file, text))
	}
	c.says(1, "inside --secrets-dir", "server", "--cluster-secret-file", file, "--secrets-dir", filepath.Dir(file))

	c.writeFile(file, "\ufeffslots: 3\r\nlease: 1m\r\nLog_Format: json\r\nrunner: {dbt: 'dbt run a=b,c'}\r\nhost-name: [a.test]\r\n")
	c.Nodes[0].Flags = append(c.Nodes[0].Flags, "--config", file)
	c.startAll()
	if node := c.status().Nodes[0]; node.Slots != 7 || node.Lease.String() != "5m" || len(node.Runners) != 1 {
		t.Errorf("a flag must win over the environment, and that over the file: %+v", node)
	}
	if log := c.Nodes[0].LogTail(); !strings.Contains(log, `"msg":"serving"`) || strings.Contains(log, "WARN") {
		t.Errorf("the log is\n%s", log)
	}
}
