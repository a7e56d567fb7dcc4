// Package localcluster runs a cluster of real server processes on loopback, for the demo,
// the drills, the benchmarks and the tests.
package localcluster

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/sleep"
)

const (
	pollInterval   = 20 * time.Millisecond
	probeTimeout   = time.Second
	supervisorWait = 5 * time.Second
)

// Config describes a cluster. Its zero value is three nodes of the running binary.
type Config struct {
	// Binary is the reprise executable. The default is this process's own.
	Binary string
	// Nodes defaults to 3.
	Nodes int
	// Dir holds a folder for each node. The default is a temporary one, which Close removes.
	Dir string
	// HTTPPorts are preferred for the first nodes. A port that is taken is replaced.
	HTTPPorts []int
	// Flags and Env are given to every node.
	Flags, Env []string
	// Prepare may add to a node's Flags and Env before its first start.
	Prepare func(*Node)
	// Route returns the address at which one node dials another, such as that of a proxy
	// for to.RaftAddr. It is called once for each ordered pair.
	Route func(from, to *Node) (string, error)
	// Client configures the clients. Its Servers are filled in.
	Client client.Config
}

// Cluster is a set of nodes. Call Close when done with it.
type Cluster struct {
	Nodes []*Node
	// Agents are left alone by the methods for all nodes, but for Close.
	Agents []*Node
	Dir    string

	config Config
	ports  []*Port
	// replaced holds the nodes whose place another has taken.
	replaced []*Node
	client   *client.Client
}

// Start makes a cluster, starts every node and waits until all are ready.
func Start(ctx context.Context, config Config) (*Cluster, error) {
	c, err := New(config)
	if err != nil {
		return nil, err
	}
	err = c.StartAll()
	if err == nil {
		err = c.WaitReady(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// New reserves the ports and makes the folders of a cluster, and starts no node.
func New(config Config) (*Cluster, error) {
	c := &Cluster{config: config}
	if err := c.prepare(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) prepare() (err error) {
	if c.config.Binary == "" {
		c.config.Binary, err = os.Executable()
	} else {
		c.config.Binary, err = filepath.Abs(c.config.Binary)
	}
	if err != nil {
		return err
	}
	if c.config.Dir == "" {
		c.Dir, err = os.MkdirTemp("", "reprise-")
	} else {
		c.Dir, err = filepath.Abs(c.config.Dir)
	}
	if err != nil {
		return err
	}
	for range cmp.Or(c.config.Nodes, 3) {
		if _, err := c.AddNode(); err != nil {
			return err
		}
	}
	for _, node := range c.Nodes {
		if err := c.introduce(node); err != nil {
			return err
		}
	}
	c.client, err = c.newClient(c.URLs()...)
	return err
}

// introduce tells a node of its peers.
func (c *Cluster) introduce(from *Node) error {
	var peers []string
	for _, to := range c.Nodes {
		address := to.RaftAddr
		if c.config.Route != nil && to != from {
			var err error
			address, err = c.config.Route(from, to)
			if err != nil {
				return err
			}
		}
		peers = append(peers, to.ID+"="+address)
	}
	from.Flags = append([]string{"--peers", strings.Join(peers, ",")}, from.Flags...)
	if c.config.Prepare != nil {
		c.config.Prepare(from)
	}
	return nil
}

// AddNode makes one more node, which is neither started nor told of its peers: the caller
// adds the Flags with which it joins. No other method may be running meanwhile.
func (c *Cluster) AddNode() (*Node, error) {
	preferred := 0
	if i := len(c.Nodes); i < len(c.config.HTTPPorts) {
		preferred = c.config.HTTPPorts[i]
	}
	id := fmt.Sprintf("n%d", len(c.Nodes)+1)
	node, err := c.newNode(id, filepath.Join(c.Dir, id), preferred)
	if err != nil {
		return nil, err
	}
	c.Nodes = append(c.Nodes, node)
	return node, nil
}

// AddAgent makes an agent with a token of its own name, and does not start it. The cluster's client
// must have an admin's token. Without a --server among its Flags, it dials every node.
func (c *Cluster) AddAgent(ctx context.Context, id string, folders ...string) (*Node, error) {
	token, err := c.client.CreateToken(ctx, client.TokenRequest{Name: id, Role: client.Agent, Folders: folders})
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(c.Dir, id)
	agent := &Node{
		ID: id, Dir: dir, DataDir: filepath.Join(dir, "data"), LogFile: filepath.Join(dir, "agent.log"), Binary: c.config.Binary,
		Env:   []string{"REPRISE_TOKEN=" + token.Text, "REPRISE_SERVER=" + strings.Join(c.URLs(), ",")},
		agent: true, client: c.client,
	}
	c.Agents = append(c.Agents, agent)
	return agent, os.MkdirAll(dir, 0o700)
}

// Guard makes the first token of an open cluster, which is the one that its clients were given.
func (c *Cluster) Guard(ctx context.Context) error {
	body := fmt.Sprintf(`{"name": "admin", "role": "admin", "sha256": "%x"}`, sha256.Sum256([]byte(c.config.Client.Token)))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.Nodes[0].URL+"/v1/tokens", strings.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusCreated {
		return fmt.Errorf("create the first token: %s", response.Status)
	}
	return nil
}

// Replace puts in a node's place one with the same id, other ports and an empty folder, as
// on a new machine. It neither starts the new node nor stops the old, and it is for Route
// to lead the others to the new one. No other method may be running meanwhile.
func (c *Cluster) Replace(old *Node) (*Node, error) {
	node, err := c.newNode(old.ID, old.Dir+"-replacement", 0)
	if err != nil {
		return nil, err
	}
	c.Nodes[slices.Index(c.Nodes, old)], c.replaced = node, append(c.replaced, old)
	return node, c.introduce(node)
}

func (c *Cluster) newNode(id, dir string, httpPort int) (*Node, error) {
	var addresses []string
	for _, number := range []int{httpPort, 0} {
		port, err := ReservePort(number)
		if err != nil {
			return nil, err
		}
		c.ports, addresses = append(c.ports, port), append(addresses, port.Address())
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	scheme := "http://"
	if c.config.Client.TLS != nil {
		scheme = "https://"
	}
	node := &Node{
		ID: id, URL: scheme + addresses[0], HTTPAddr: addresses[0], RaftAddr: addresses[1],
		Dir: dir, DataDir: filepath.Join(dir, "data"), LogFile: filepath.Join(dir, "server.log"),
		Binary: c.config.Binary, Flags: slices.Clone(c.config.Flags), Env: slices.Clone(c.config.Env),
	}
	var err error
	node.client, err = c.newClient(node.URL)
	return node, err
}

func (c *Cluster) newClient(servers ...string) (*client.Client, error) {
	config := c.config.Client
	config.Servers = servers
	return client.New(config)
}

// Client returns a client that knows the first nodes and moves between them.
func (c *Cluster) Client() *client.Client { return c.client }

// URLs returns the API of every node.
func (c *Cluster) URLs() []string {
	urls := make([]string, len(c.Nodes))
	for i, node := range c.Nodes {
		urls[i] = node.URL
	}
	return urls
}

// Node returns the server or agent with that id, or nil.
func (c *Cluster) Node(id string) *Node {
	for _, node := range slices.Concat(c.Nodes, c.Agents) {
		if node.ID == id {
			return node
		}
	}
	return nil
}

// StartAll starts every node that is not running. It does not wait.
func (c *Cluster) StartAll() error {
	for _, node := range c.Nodes {
		if !node.Running() {
			if err := node.Start(); err != nil {
				return err
			}
		}
	}
	return nil
}

// KillAll kills the nodes together, so that none has time to react to the end of another.
func (c *Cluster) KillAll() {
	for _, node := range c.Nodes {
		_ = node.Signal(syscall.SIGKILL) // it fails only for a node that is down
	}
	for _, node := range c.Nodes {
		node.Kill()
	}
}

// StopAll stops the nodes together, as [Node.Stop] does.
func (c *Cluster) StopAll(ctx context.Context) error {
	failures := make([]error, len(c.Nodes))
	var stopping sync.WaitGroup
	for i, node := range c.Nodes {
		stopping.Go(func() { failures[i] = node.Stop(ctx) })
	}
	stopping.Wait()
	return errors.Join(failures...)
}

// WaitReady waits until every node is ready, but for those that were never started or
// that Kill, Stop or Freeze took down.
func (c *Cluster) WaitReady(ctx context.Context) error {
	for _, node := range c.Nodes {
		if node.expected() {
			if err := node.WaitReady(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// Leader waits until a node says that it leads, in a read that a quorum confirms.
func (c *Cluster) Leader(ctx context.Context) (*Node, error) {
	for {
		for _, node := range c.Nodes {
			if node.answering() && node.leads(ctx) {
				return node, nil
			}
		}
		if sleep.For(ctx, pollInterval) != nil {
			return nil, fmt.Errorf("no node leads: %w", ctx.Err())
		}
	}
}

// Close kills every node, frees the ports and removes the folder if it was temporary.
func (c *Cluster) Close() error {
	for _, node := range slices.Concat(c.Nodes, c.Agents, c.replaced) {
		node.mu.Lock()
		node.closed = true
		node.mu.Unlock()
		node.client.Close()
	}
	c.KillAll()
	for _, node := range slices.Concat(c.Nodes, c.Agents, c.replaced) {
		node.Kill()
		node.awaitSupervisor()
	}
	if c.client != nil {
		c.client.Close()
	}
	for _, port := range c.ports {
		port.Release()
	}
	if c.config.Dir != "" {
		return nil
	}
	return os.RemoveAll(c.Dir)
}
