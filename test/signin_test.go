package test

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/server/openid/openidtest"
	"github.com/reprise/reprise/internal/server/peertls"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/verify/localcluster"
	"github.com/reprise/reprise/workflow"
)

// secured is a cluster with a secret, whose clients trust another secret's authority too.
type secured struct {
	*cluster
	secret, spare, secretFile, caFile string
	trust                             *tls.Config
}

func startSecured(t *testing.T, flags ...string) *secured {
	dir := t.TempDir()
	c := &secured{secret: peertls.NewSecret() + "\n", spare: peertls.NewSecret() + "\r\n", secretFile: filepath.Join(dir, "secret")}
	both, err := peertls.ParseSecret(c.secret + c.spare)
	if err != nil {
		t.Fatal(err)
	}
	c.trust = &tls.Config{RootCAs: x509.NewCertPool()}
	c.cluster = newCluster(t, localcluster.Config{
		Flags:  append(flags, "--cluster-secret-file", c.secretFile),
		Client: client.Config{TLS: c.trust, Token: both.SignToken(time.Now().Add(time.Hour))},
	})
	authorities, err := both.APIAuthority()
	c.must(err)
	c.trust.RootCAs.AppendCertsFromPEM(authorities)
	c.caFile = c.writeFile(filepath.Join(dir, "ca.pem"), string(authorities))
	c.writeFile(c.secretFile, c.secret)
	c.startAll()
	return c
}

func (c *secured) clientWith(token string, servers ...string) *client.Client {
	api, err := client.New(client.Config{Servers: servers, Token: token, TLS: c.trust, FailoverWait: time.Minute})
	c.must(err)
	c.t.Cleanup(api.Close)
	return api
}

func TestLoginGoesThroughAFailover(t *testing.T) {
	t.Parallel()
	provider := openidtest.Start(t)
	provider.Vouch(openidtest.Claims{"email": "staff@example.com", "groups": []string{"sales"}})
	provider.SetDown(true)
	c := startSecured(t, "--oidc-issuer", provider.Issuer, "--oidc-client-id", openidtest.ClientID, "--oidc-group", "sales=operator:sales")
	c.apply(`{folder: sales, name: job, tasks: [{name: a, command: "true"}]}`)
	c.says(1, "tokens still work", "login", "--port", "0", "--no-browser", "--ca-file", c.caFile)
	provider.SetDown(false)

	// The first server is the one that begins the sign-in, and is lost.
	first, home := c.leader(), t.TempDir()
	servers := []string{first.URL, c.others(first)[0].URL, c.others(first)[1].URL}
	asPerson := func(args ...string) *exec.Cmd {
		cmd, _ := c.command(append(args, "--ca-file", c.caFile)...)
		cmd.Env = append(cmd.Environ(), "HOME="+home, "XDG_CONFIG_HOME="+home, "REPRISE_SERVER="+strings.Join(servers, ","))
		cmd.Stdout, cmd.Stderr = nil, nil
		return cmd
	}
	says := func(part string, args ...string) {
		t.Helper()
		if printed, _ := asPerson(args...).CombinedOutput(); !strings.Contains(string(printed), part) {
			t.Fatalf("reprise %s lacks %q:\n%s", args, part, printed)
		}
	}
	login := asPerson("login", "--port", "0", "--no-browser")
	prompts, err := login.StderrPipe()
	c.must(errors.Join(err, login.Start()))
	prompt, err := bufio.NewReader(prompts).ReadString('\n')
	c.must(err)
	first.Kill()
	page, err := http.Get(strings.TrimSpace(strings.TrimPrefix(prompt, "Sign in at ")))
	c.must(err)
	c.must(errors.Join(page.Body.Close(), login.Wait()))

	provider.SetDown(true)
	leader := c.leader()
	follower := c.others(first)[0]
	if follower == leader {
		follower = c.others(first)[1]
	}
	says("succeeded", "start", "sales/job", "--wait", "--server", follower.URL)
	says("needs the role admin", "token", "list")
	says("needs a token", "list", "--server", strings.Replace(leader.URL, "127.0.0.1", "localhost", 1))
	c.says(0, "staff@example.com  127.0.0.1  start-run", "audit", "--action", "start-run", "--cluster-secret-file", c.secretFile)
	c.says(0, "staff@example.com#", "token", "list", "--cluster-secret-file", c.secretFile)
	says("Signed out", "logout", "--server", follower.URL)
	says("reprise login", "list")
	c.says(0, "No tokens", "token", "list", "--cluster-secret-file", c.secretFile)
}

func TestTheSecretIsReplacedWithNoOutage(t *testing.T) {
	t.Parallel()
	c := startSecured(t)
	token, err := c.Client().CreateToken(c.ctx, client.TokenRequest{Name: "ops", Role: client.Admin})
	c.must(err)
	api, gate := c.clientWith(token.Text, c.URLs()...), filepath.Join(t.TempDir(), "gate")
	c.apply(`{name: long, tasks: [{name: a, command: 'until [ -e %s ]; do sleep 0.1; done'}]}`, gate)
	long := c.start("long")
	c.untilTask(long, "a", client.TaskRunning)

	writing, stop := context.WithCancel(c.ctx)
	defer stop()
	failed := make(chan error, 1)
	go func() {
		var err error
		for n := 1; err == nil && sleep.For(writing, 20*time.Millisecond) == nil; n++ {
			_, err = api.PutPool(c.ctx, workflow.Pool{Name: "p", Limit: n})
		}
		failed <- err
	}()
	for round, content := range []string{c.secret + c.spare, c.spare + c.secret, c.spare} {
		c.writeFile(c.secretFile, content)
		for _, node := range c.Nodes {
			c.must(node.Signal(syscall.SIGHUP))
			c.until(node.ID+" has reloaded", func() bool { return c.linesWith("reloaded=true", node) > round })
			c.must(node.WaitReady(c.ctx))
		}
	}
	stop()
	c.must(<-failed)

	c.must(os.WriteFile(gate, nil, 0o600))
	c.says(0, "succeeded", "wait", string(long), "--cluster-secret-file", c.secretFile)
	c.says(1, "not signed", "list", "--ca-file", c.caFile, "--cluster-secret-file", c.writeFile(gate, c.secret))
	if c.linesWith("refused a connection", c.Nodes...) > 0 {
		t.Error("a node was refused during the replacement")
	}
	stranger := c.Nodes[0]
	stranger.Kill()
	stranger.Flags = append(stranger.Flags, "--cluster-secret-file", gate)
	c.must(stranger.Start())
	c.until("a node with the old secret is refused", func() bool { return c.linesWith("refused a connection", c.Nodes...) > 0 })
}
