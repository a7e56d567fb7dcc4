package model

import (
	"slices"

	"github.com/reprise/reprise/internal/limits"
)

// AgentRole is the Role of the API tokens with which agents connect.
const AgentRole = "agent"

// Agent is what is known of a node that is not trusted with the cluster. It is replaced, never changed.
type Agent struct {
	// Token, Hash and Folders are those of the API token that holds the node's id.
	Token   string   `cbor:"1,keyasint"`
	Hash    string   `cbor:"2,keyasint"`
	Folders []string `cbor:"3,keyasint,omitempty"`
	// Given lists its latest attempts in order, since their output may come after they have ended.
	Given []FencingToken `cbor:"4,keyasint,omitempty"`
}

// Serves reports whether a folder's tasks may go to the agent. Nil, which is a server, serves all.
func (a *Agent) Serves(folder string) bool {
	return a == nil || len(a.Folders) == 0 || slices.Contains(a.Folders, folder)
}

// WithAttempt returns the agent with one more attempt given to it. Nil stays nil.
func (a *Agent) WithAttempt(token FencingToken) *Agent {
	if a == nil {
		return nil
	}
	next := *a
	next.Given = append(next.Given, token)
	next.Given = next.Given[max(len(next.Given)-limits.AgentAttemptsKept, 0):]
	return &next
}

// BelongsTo reports whether the node is an agent of the API token with that hash. Nil belongs to none.
func (n *Node) BelongsTo(hash string) bool { return n != nil && n.Agent != nil && n.Agent.Hash == hash }

// WasGiven reports whether an agent has an attempt now, or had it lately.
func (n *Node) WasGiven(token FencingToken) bool {
	_, live := n.Attempts[token]
	_, recent := slices.BinarySearch(n.Agent.Given, token)
	return live || recent
}
