package raftnode

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"
)

func FuzzOnlyAGreetingFromTheSameClusterOpensAConnection(f *testing.F) {
	node := startCluster(f, 1, nil).leader()
	self := node.folder.identity()
	for _, why := range []purpose{forRaft, forHTTP, forStatus} {
		var frame bytes.Buffer
		must(f, writeFrame(&frame, node.greeting(node.ID(), why)))
		f.Add(append(frame.Bytes(), "what follows"...))
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		conn := bytes.NewReader(sent)
		g, err := readFrame[greeting](conn)
		if err != nil {
			return
		}
		if end := binary.Size(frameHeader{}) + int(binary.BigEndian.Uint32(sent[len(handshakeMagic):])); conn.Len() != len(sent)-end {
			t.Errorf("%d bytes are left of %q", conn.Len(), sent)
		}
		g.Suspect = "" // or the node would dial it
		answer := node.answer(g)
		opens := answer.Refusal == "" && answer.Status == nil
		belongs := g.Cluster == self.Cluster && g.To == node.ID() && g.Version == self.Format
		if opens != (belongs && slices.Contains([]purpose{forRaft, forHTTP}, g.Purpose)) {
			t.Errorf("%+v is answered with %+v", g, answer)
		}
	})
}
