package raftnode

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/reprise/reprise/internal/limits"
)

var handshakeMagic = [4]byte{'R', 'P', 'R', 'S'}

// purpose says what follows the handshake.
type purpose string

const (
	forRaft   purpose = "raft"
	forHTTP   purpose = "http"
	forStatus purpose = "status" // nothing follows
)

// greeting opens every connection.
type greeting struct {
	// Version is a format that both ends must read: the one that the sender requires, or that a reply asked for.
	Version uint32  `json:"version"`
	Purpose purpose `json:"purpose"`
	Cluster string  `json:"cluster,omitempty"`
	From    string  `json:"from"`
	To      string  `json:"to"`
	// Servers tells a node that waits to join where the cluster is.
	Servers []server `json:"seats,omitempty"`
	// Suspect asks the other node to see for itself whether this leader is dead.
	Suspect string `json:"suspect,omitempty"`
}

// reply answers a greeting.
type reply struct {
	Refusal string `json:"refusal,omitempty"`
	// Needs comes with the refusal of a version below the format that the node requires.
	Needs  uint32  `json:"needs,omitempty"`
	Status *status `json:"status,omitempty"`
}

// status is what a node tells others of itself.
type status struct {
	identity
	Address     string   `json:"address"`
	Join        bool     `json:"join,omitempty"`
	Peers       []string `json:"peers,omitempty"`
	Servers     []server `json:"seats,omitempty"`
	Term        uint64   `json:"term"`
	LogEnd      Position `json:"log_end"`
	SuspectDead bool     `json:"suspect_dead,omitempty"`
}

// server is a member, as it stands in Raft's configuration.
type server struct {
	ID      string `json:"id"`
	Address string `json:"address"`
	Voter   bool   `json:"voter,omitempty"`
}

// refusedError is a live node's answer to a greeting that it does not accept.
type refusedError string

func (e refusedError) Error() string { return "refused: " + string(e) }

type frameHeader struct {
	Magic [4]byte
	Bytes uint32
}

func writeFrame[T greeting | reply](w io.Writer, message T) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	frame, err := binary.Append(nil, binary.BigEndian, frameHeader{handshakeMagic, uint32(len(body))})
	if err != nil {
		return err
	}
	_, err = w.Write(append(frame, body...))
	return err
}

// readFrame reads no further than the frame's end, because another protocol follows.
func readFrame[T greeting | reply](r io.Reader) (message T, err error) {
	var header frameHeader
	if err := binary.Read(r, binary.BigEndian, &header); err != nil {
		return message, err
	}
	if header.Magic != handshakeMagic {
		return message, errors.New("the other end is not a node's peer port, or only one end uses TLS")
	}
	if header.Bytes > limits.HandshakeBytes {
		return message, fmt.Errorf("a handshake of %d bytes is over the limit of %d", header.Bytes, limits.HandshakeBytes)
	}
	body := make([]byte, header.Bytes)
	if _, err := io.ReadFull(r, body); err != nil {
		return message, err
	}
	err = json.Unmarshal(body, &message)
	return message, err
}

func (n *Node) greeting(to string, why purpose) greeting {
	self := n.folder.identity()
	g := greeting{Version: self.Format, Purpose: why, Cluster: self.Cluster, From: n.cfg.ID, To: to}
	if why == forRaft {
		g.Servers = n.servers()
	}
	return g
}

func (n *Node) answer(g greeting) reply {
	self := n.folder.identity()
	cluster := self.Cluster
	var fault string
	switch {
	case g.Version > n.cfg.Format:
		fault = fmt.Sprintf("node %s %s %d, not %d", n.cfg.ID, tooNew, n.cfg.Format, g.Version)
	case g.To != n.cfg.ID:
		fault = fmt.Sprintf("this address belongs to node %s, not %.64q", n.cfg.ID, g.To)
	case g.Cluster != "" && cluster != "" && g.Cluster != cluster:
		fault = fmt.Sprintf("node %s belongs to another cluster (%s, not %.64q)", n.cfg.ID, cluster, g.Cluster)
	case g.Purpose != forRaft && g.Purpose != forHTTP && g.Purpose != forStatus:
		fault = fmt.Sprintf("node %s does not know the purpose %.64q", n.cfg.ID, g.Purpose)
	}
	if fault != "" {
		n.throttled.warn("refused a connection", "from", fmt.Sprintf("%.64s", g.From), "reason", fault)
		return reply{Refusal: fault}
	}
	if g.Version < self.Format { // not logged: a build that reads the format greets again
		return reply{Refusal: outdatedError{g.From, self.Format}.Error(), Needs: self.Format}
	}
	if cluster == "" && g.Cluster != "" {
		if g.Purpose == forRaft {
			n.invitation.Store(&g.Servers)
		}
		n.greeted.raise()
	}
	switch {
	case g.Purpose == forStatus:
		if g.Cluster != cluster {
			g.Suspect = ""
		}
		return reply{Status: n.status(g.Suspect)}
	case cluster == "":
		return reply{Refusal: fmt.Sprintf("node %s is not in a cluster yet", n.cfg.ID)}
	case g.Cluster == "":
		return reply{Refusal: fmt.Sprintf("node %.64q is not in a cluster yet", g.From)}
	}
	return reply{}
}

// status looks at the suspect first, if there is one, so that the log's end covers all that it sent.
func (n *Node) status(suspect string) *status {
	dead := suspect != "" && n.confirmDeath(suspect)
	return &status{
		identity: *n.folder.identity(), Address: n.cfg.Advertise, Join: n.cfg.Join, Peers: n.firstVoters(),
		Servers: n.servers(), Term: n.raft.CurrentTerm(), LogEnd: n.logEnd(), SuspectDead: dead,
	}
}

func (n *Node) logEnd() Position { return n.folder.positionOfLast(n.raft.LastIndex()) }

// ask fetches a node's status and, if suspect is set, its opinion of that leader.
func (n *Node) ask(ctx context.Context, id, suspect string) (*status, error) {
	if suspect != "" && n.folder.identity().Format > firstFormat {
		return n.askOverHTTP(ctx, id, suspect)
	}
	g := n.greeting(id, forStatus)
	g.Suspect = suspect
	conn, answer, err := n.dial(ctx, g, "")
	if err != nil {
		return nil, err
	}
	_ = conn.Close()
	return answer.statusOf(id)
}

func (r reply) statusOf(id string) (*status, error) {
	if r.Status == nil {
		return nil, fmt.Errorf("node %s sent no status", id)
	}
	return r.Status, nil
}

// askAll asks nodes at once. The error names those that gave no answer.
func (n *Node) askAll(ctx context.Context, ids []string, suspect string) (map[string]*status, error) {
	answers, errs := make([]*status, len(ids)), make([]error, len(ids))
	var asking sync.WaitGroup
	for i, id := range ids {
		asking.Go(func() { answers[i], errs[i] = n.ask(ctx, id, suspect) })
	}
	asking.Wait()
	byID := map[string]*status{}
	for i, id := range ids {
		if errs[i] == nil {
			byID[id] = answers[i]
		}
	}
	return byID, errors.Join(errs...)
}
