package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

const dkronWriters = 8

var dkronClient = &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: mostStarters}}

// dkronSystem is three agents of a given binary, or a cluster that was already running.
type dkronSystem struct {
	witness *witness
	urls    []string
	agents  []*dkronAgent
	dir     string
	ports   []*localcluster.Port
	defined []string
}

type dkronAgent struct {
	args []string
	cmd  *exec.Cmd
}

type dkronJob struct {
	Name     string            `json:"name"`
	Schedule string            `json:"schedule"`
	Parent   string            `json:"parent_job,omitempty"`
	Tags     map[string]string `json:"tags"`
	Executor string            `json:"executor"`
	Config   map[string]string `json:"executor_config"`
}

func (b *bench) withDkron(ctx context.Context, measure func(*dkronSystem) error) error {
	s := &dkronSystem{witness: b.witness, urls: b.dkronURLs}
	err := checkLoopback(s.urls)
	if err == nil && s.urls == nil {
		err = s.launch(ctx, b.dkronBinary)
	}
	if err == nil {
		b.witness.take()
		err = measure(s)
	}
	return errors.Join(err, s.close())
}

func checkLoopback(urls []string) error {
	for _, text := range urls {
		parsed, err := url.Parse(text)
		if err != nil {
			return err
		}
		if ip, err := netip.ParseAddr(parsed.Hostname()); parsed.Hostname() != "localhost" && (err != nil || !ip.IsLoopback()) {
			return fmt.Errorf("%s is not on loopback, where the witness is", text)
		}
	}
	return nil
}

func (s *dkronSystem) launch(ctx context.Context, binary string) (err error) {
	binary, err = filepath.Abs(binary)
	if err != nil {
		return err
	}
	s.dir, err = os.MkdirTemp("", "dkron-bench-")
	if err != nil {
		return err
	}
	for range 9 {
		port, err := localcluster.ReservePort(0)
		if err != nil {
			return err
		}
		s.ports = append(s.ports, port)
	}
	for i := range 3 {
		api, rpc := s.ports[3+i].Address(), s.ports[6+i].Address()
		_, rpcPort, _ := net.SplitHostPort(rpc)
		a := &dkronAgent{args: []string{
			binary, "agent", "--server", "--bootstrap-expect=3", "--disable-usage-stats", "--log-level=error",
			fmt.Sprint("--node-name=d", i), "--data-dir=" + filepath.Join(s.dir, fmt.Sprint(i)),
			"--http-addr=" + api, "--rpc-port=" + rpcPort,
		}}
		// The port's reservation is a UDP socket, which Dkron's gossip needs for itself.
		gossip := s.ports[i].Address()
		s.ports[i].Release()
		a.args = append(a.args, "--bind-addr="+gossip, "--advertise-addr="+gossip)
		for _, other := range s.ports[:3] {
			a.args = append(a.args, "--retry-join="+other.Address(), "--retry-interval=1s")
		}
		s.agents, s.urls = append(s.agents, a), append(s.urls, "http://"+api)
		// Agents that start together form no cluster.
		if err := errors.Join(a.start(s.dir), sleep.For(ctx, time.Second)); err != nil {
			return err
		}
	}
	if !await(ctx, time.Minute, func() bool { return s.leader(ctx) >= 0 }) {
		return errors.New("the Dkron agents elected no leader")
	}
	return sleep.For(ctx, time.Second)
}

func (a *dkronAgent) start(dir string) error {
	a.cmd = exec.Command(a.args[0], a.args[1:]...)
	a.cmd.Dir, a.cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "OTEL_SDK_DISABLED=true"}
	a.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return a.cmd.Start()
}

// kill ends the agent and its plugins.
func (a *dkronAgent) kill() {
	if a.cmd != nil && a.cmd.Process != nil {
		_ = syscall.Kill(-a.cmd.Process.Pid, syscall.SIGKILL) // it may have ended already
		_ = a.cmd.Wait()
		a.cmd = nil
	}
}

func (s *dkronSystem) close() (err error) {
	for _, a := range s.agents {
		a.kill()
	}
	for _, port := range s.ports {
		port.Release()
	}
	if s.dir != "" {
		return os.RemoveAll(s.dir)
	}
	for i := len(s.defined) - 1; i >= 0; i-- { // children before their parents
		err = errors.Join(err, s.send(context.Background(), http.MethodDelete, "/v1/jobs/"+s.defined[i], nil))
	}
	return err
}

// leader returns the position of the agent that says it leads, or -1.
func (s *dkronSystem) leader(ctx context.Context) int {
	for i, base := range s.urls {
		if get(ctx, base+"/v1/isleader", discard) == nil {
			return i
		}
	}
	return -1
}

func (s *dkronSystem) send(ctx context.Context, method, path string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, method, s.urls[0]+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := dkronClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s: %.200s", method, path, response.Status, answer)
	}
	return err
}

func dkronName(id int) string { return fmt.Sprint("reprise-bench-", id) }

func (s *dkronSystem) job(j job) dkronJob {
	d := dkronJob{
		Name: dkronName(j.id), Schedule: "* * * * * *",
		Tags:     map[string]string{"dc": "dc1:1"}, // one node, rather than all
		Executor: "http", Config: map[string]string{"method": "GET", "url": s.witness.url(j.id), "timeout": "60"},
	}
	if !j.at.IsZero() {
		d.Schedule = "@at " + j.at.UTC().Format(time.RFC3339)
	}
	if j.manual {
		d.Schedule = "@manually"
	}
	if j.shell {
		d.Executor, d.Config = "shell", map[string]string{"shell": "true", "command": s.witness.command(j.id)}
	}
	s.defined = append(s.defined, d.Name)
	return d
}

func (s *dkronSystem) create(ctx context.Context, d dkronJob) error {
	body, err := json.Marshal(d)
	if err != nil {
		return err
	}
	return s.send(ctx, http.MethodPost, "/v1/jobs", body)
}

func (s *dkronSystem) define(ctx context.Context, jobs []job) error {
	writers, ctx := errgroup.WithContext(ctx)
	writers.SetLimit(dkronWriters)
	for _, j := range jobs {
		d := s.job(j)
		writers.Go(func() error { return s.create(ctx, d) })
	}
	return writers.Wait()
}

func (s *dkronSystem) defineChain(ctx context.Context, steps int) error {
	for i, parent := 0, ""; i < steps; i++ {
		d := s.job(job{id: i, manual: true})
		d.Parent = parent
		if err := s.create(ctx, d); err != nil {
			return err
		}
		parent = d.Name
	}
	return nil
}

func (s *dkronSystem) start(ctx context.Context, id int) error {
	return s.send(ctx, http.MethodPost, "/v1/jobs/"+dkronName(id)+"/run", nil)
}
