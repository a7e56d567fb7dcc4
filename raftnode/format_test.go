package raftnode

import (
	"bytes"
	"errors"
	"testing"
)

func TestRequiredFormatKeepsOlderBuildsOutOfTheFolder(t *testing.T) {
	t.Parallel()
	older := Config{ID: "solo", Dir: t.TempDir()}
	newer := older
	newer.Format = 2
	must(t, open(t, newer).Close())
	must(t, open(t, older).Close()) // nothing is required yet

	m := open(t, newer)
	before := *m.folder.identity()
	wantError(t, m.RequireFormat(3), "reads only up to format 2")
	must(t, errors.Join(m.RequireFormat(2), m.RequireFormat(1)))
	must(t, m.folder.save(before)) // as a node does that was catching up meanwhile
	must(t, m.Close())
	_, err := Open(older, &journal{})
	wantError(t, err, "has format 2, but this build knows only format 1")
	must(t, open(t, newer).Sync(deadline(t)))
}

func TestRequiredFormatKeepsOlderPeersOut(t *testing.T) {
	t.Parallel()
	formats := map[string]uint32{"n1": 2, "n2": 2}
	c := startCluster(t, 3, func(cfg *Config) { cfg.Format = formats[cfg.ID] })
	c.stop("n3")
	must(t, c.up["n1"].RequireFormat(2))
	_, err := c.up["n2"].ask(deadline(t), "n1", "") // a peer that reads the format need not require it yet
	must(t, err)
	must(t, c.up["n2"].RequireFormat(2))
	c.start("n3")
	c.write(1, "n1", "n2")

	const cause = "the cluster has format 2, which the build of node n3 does not read: upgrade that node"
	_, err = c.up["n1"].ask(deadline(t), "n3", "")
	wantError(t, err, cause)
	_, err = c.up["n3"].ask(deadline(t), "n1", "")
	wantError(t, err, cause)
	address := c.config("n3").Peers["n3"]
	wantError(t, onLeader(c, func(leader member) error { return leader.AddMember(deadline(t), "n3", address, true) }), cause)
	_, newcomer := joiner(t, "n4")
	err = onLeader(c, func(leader member) error { return leader.AddMember(deadline(t), "n4", newcomer.Address(), true) })
	wantError(t, err, "the build of node n4 does not read")
	wantMembers(t, c, "n1 n2 n3")
	if got := c.up["n3"].state.all(); len(got) > 0 {
		t.Errorf("the older node was sent %v", got)
	}

	c.stop("n3")
	formats["n3"] = 2
	c.start("n3")
	c.converge()
}

func TestHandshakeAndFolderAreThoseOfFormat1UntilMoreIsRequired(t *testing.T) {
	t.Parallel()
	m := open(t, Config{ID: "solo", Dir: t.TempDir(), Format: 2})
	g := m.greeting("solo", forHTTP)
	var frames bytes.Buffer
	must(t, errors.Join(writeFrame(&frames, g), writeFrame(&frames, m.answer(g))))
	want := "RPRS\x00\x00\x00\x5f" + `{"version":1,"purpose":"http","cluster":"` + g.Cluster + `","from":"solo","to":"solo"}` + "RPRS\x00\x00\x00\x02{}"
	if frames.String() != want || m.folder.identity().Format != 1 {
		t.Errorf("the folder has format %d, and the handshake is\n%q, want\n%q", m.folder.identity().Format, &frames, want)
	}
}

func TestForcedFolderKeepsItsFormat(t *testing.T) {
	t.Parallel()
	cfg := Config{ID: "solo", Dir: t.TempDir(), Format: 2}
	m := open(t, cfg)
	must(t, errors.Join(m.RequireFormat(2), m.Close()))
	must(t, cfg.ForceMembers(&journal{}))
	wantError(t, ForceMembers(cfg.Dir, cfg.ID, nil, &journal{}), "has format 2")
}
