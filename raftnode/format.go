package raftnode

import (
	"fmt"
	"strings"
)

// firstFormat is that of a new folder.
const firstFormat = 1

// RequireFormat records that the state has reached a format. From then on a build whose [Config.Format] is lower
// cannot open the data folder, and gets no new connection to or from this node. The requirement is never lowered,
// and a call that does not raise it costs nothing. A crash leaves the folder marked or as it was.
func (n *Node) RequireFormat(format uint32) error {
	if format > n.cfg.Format {
		return fmt.Errorf("format %d cannot be required by a build that reads only up to format %d", format, n.cfg.Format)
	}
	if format > n.folder.identity().Format {
		defer n.reconnect.raise()
	}
	return n.folder.raiseFormat(format)
}

// outdatedError says that a node's build cannot read the cluster's state.
type outdatedError struct {
	node   string
	format uint32
}

func (e outdatedError) Error() string {
	return fmt.Sprintf("the cluster has format %d, which the build of node %.64s does not read: upgrade that node", e.format, e.node)
}

// tooNew marks the refusal of a greeting whose version is above the build's format. Released builds use these words.
const tooNew = "speaks protocol"

// refusalOf returns why a greeting was refused, or nil.
func refusalOf(g greeting, answer reply) error {
	switch {
	case answer.Refusal == "":
		return nil
	case strings.Contains(answer.Refusal, tooNew):
		return outdatedError{g.To, g.Version}
	}
	return refusedError(answer.Refusal)
}
