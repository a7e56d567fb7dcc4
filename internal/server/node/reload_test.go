package node

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/state/command"
)

func TestTheCheckRefusesWhatCannotFollowTheRunningServer(t *testing.T) {
	var taken [2]string
	for i := range taken {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		taken[i] = listener.Addr().String()
	}
	own, other := taken[0], taken[1]
	for want, change := range map[string]func(*Config){
		"":                         func(c *Config) { c.Slots, c.HTTPAddr = 1, strings.Replace(own, "127.0.0.1", "localhost", 1) },
		"hands over in format 2":   func(c *Config) { c.Predecessor.HandoverFormat = 2 },
		"knows only format":        func(c *Config) { c.Predecessor.DataFormat = command.Format + 1 },
		`--node-id was "n1"`:       func(c *Config) { c.ID = "n2" },
		"--data-dir was":           func(c *Config) { c.DataDir += "/other" },
		`--lease was "30s"`:        func(c *Config) { c.Lease = 3 * time.Second },
		"--http-addr: listen tcp ": func(c *Config) { c.HTTPAddr = other },
		"--raft-addr: listen tcp ": func(c *Config) { c.RaftAddr = other },
	} {
		c := Defaults()
		c.DataDir, c.HTTPAddr = t.TempDir(), own
		c.Predecessor = &Predecessor{
			HandoverFormat: HandoverFormat, DataFormat: command.Format, ID: c.ID, DataDir: c.DataDir, Lease: c.Lease, HTTPAddr: own,
		}
		change(&c)
		if err := c.Rehearse(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
