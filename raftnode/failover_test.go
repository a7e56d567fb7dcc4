package raftnode

import (
	"context"
	"errors"
	"math"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/limits"
)

func TestDeadLeaderIsReplacedWithoutATimerInOneTerm(t *testing.T) {
	t.Parallel()
	for size, format := range map[int]uint32{3: firstFormat, 5: firstFormat + 1} { // the formats ask in different ways
		c := startUntimed(t, size)
		c.requireFormat(format)
		c.write(3)
		c.converge()
		old := c.leader()
		term := old.Stats().Term
		c.stop(old.ID())
		c.write(3)
		c.converge()
		if got := c.leader().Stats().Term; got != term+1 {
			t.Errorf("%d nodes went from term %d to %d", size, term, got)
		}
	}
}

func (c *cluster) requireFormat(format uint32) {
	for _, m := range c.up {
		must(c.t, m.RequireFormat(format))
	}
}

func TestFollowersKeepTheConnectionsOfAFailoverThroughARestart(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, func(cfg *Config) { cfg.Format = firstFormat + 1 })
	c.requireFormat(firstFormat + 1)
	followers := c.except(c.leader().ID())
	// One is for votes and one for appends.
	hasBoth := func(to, from string) bool { return len(c.up[to].port.on(route{from, inboundRaft})) >= 2 }
	connected := func() bool { return hasBoth(followers[0], followers[1]) && hasBoth(followers[1], followers[0]) }
	eventually(t, "connections", connected)
	c.stop(followers[0])
	c.start(followers[0])
	eventually(t, "new connections", connected)
}

func TestAnAbandonedRequestLeavesTheSharedConnectionOpenFromFormat2(t *testing.T) {
	t.Parallel()
	callers := make(chan string)
	c := startCluster(t, 1, func(cfg *Config) {
		cfg.Format, cfg.Timing.Heartbeat = firstFormat+1, patience // so that no ping is late
		cfg.Handler = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			callers <- r.RemoteAddr
			<-r.Context().Done()
		})
	})
	node := c.leader()
	abandon := func() string {
		ctx, cancel := context.WithCancel(t.Context())
		var asking sync.WaitGroup
		defer asking.Wait()
		defer cancel()
		asking.Go(func() { _, _ = node.request(ctx, node.ID(), "/") })
		return <-callers
	}
	if first, second := abandon(), abandon(); first == second {
		t.Error("format 1 has used HTTP/2")
	}
	c.requireFormat(firstFormat + 1)
	if first, second := abandon(), abandon(); first != second {
		t.Errorf("the requests came from %s and %s", first, second)
	}
}

func TestASilentSharedConnectionIsReplaced(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, func(cfg *Config) {
		cfg.Format, cfg.Handler = firstFormat+1, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	})
	c.requireFormat(firstFormat + 1)
	ctx, path := deadline(t), c.proxies[[2]string{"n2", "n3"}]
	answers := func() bool {
		_, err := c.up["n2"].request(ctx, "n3", "/")
		return err == nil
	}
	eventually(t, "an answer", answers)
	path.set(swallowing)
	if answers() || ctx.Err() != nil {
		t.Fatal("the connection was not given up")
	}
	path.set(passing)
	eventually(t, "an answer on a new connection", answers)
}

func TestSurvivorWithTheLongerLogStands(t *testing.T) {
	t.Parallel()
	c := startUntimed(t, 3)
	c.proxies[[2]string{"n1", "n2"}].set(refusing) // n2 would win a tie
	c.write(3)
	c.stop("n1")
	if got := c.leader().ID(); got != "n3" {
		t.Errorf("%s leads", got)
	}
	c.converge()
}

func TestFalseAlarmDoesNotDeposeTheLeader(t *testing.T) {
	t.Parallel()
	c := startUntimed(t, 3)
	term := c.leader().Stats().Term
	c.proxies[[2]string{"n2", "n1"}].set(refusing)
	c.proxies[[2]string{"n1", "n2"}].set(refusing)
	if !c.up["n2"].foundDead("n1") {
		t.Fatal("the alarm did not go off")
	}
	c.up["n2"].considerStanding("n1", term)
	c.write(3, "n1")
	for id, m := range c.up {
		if got := m.Stats().Term; got != term {
			t.Errorf("%s went from term %d to %d", id, term, got)
		}
	}
}

func TestSilenceThatOneFollowerHearsDoesNotDeposeTheLeader(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, func(cfg *Config) { cfg.Timing.Heartbeat = 3 * time.Second })
	leader := c.leader()
	term, deaf := leader.Stats().Term, c.up[c.except(leader.ID())[0]]
	c.proxies[[2]string{leader.ID(), deaf.ID()}].set(swallowing)
	eventually(t, "the silence to count", func() bool { return deaf.foundDead(leader.ID()) })
	deaf.considerStanding(leader.ID(), term)
	c.write(3, leader.ID())
	for id, m := range c.up {
		if got := m.Stats().Term; got != term {
			t.Errorf("%s went from term %d to %d", id, term, got)
		}
	}
}

func TestSilentLeaderIsReplacedAndReadsWaitForThat(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, nil)
	c.write(2)
	old := c.leader()
	_, changed := old.Leader()
	c.isolate(old.ID(), swallowing)
	must(t, c.up[c.except(old.ID())[0]].Sync(deadline(t)))
	<-changed
	c.write(2, c.except(old.ID())...)
	c.isolate(old.ID(), passing)
	c.converge()
}

// The voter that asks may have last heard the leader a moment before this one did.
func TestAWitnessCountsASilenceThatIsCompletedWhileItLooks(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, nil) // so that no election ends the silence
	leader := c.leader().ID()
	c.isolate(leader, swallowing)
	witness := c.up[c.except(leader)[0]]
	var heard time.Time
	eventually(t, "most of the silence", func() bool {
		heard = witness.raft.LastContact()
		return time.Since(heard) >= witness.cfg.Timing.Heartbeat*3/4
	})
	if !witness.foundDead(leader) && witness.raft.LastContact().Equal(heard) {
		t.Errorf("it doubts the leader's loss after a silence of %s", witness.silence())
	}
}

func TestSilentHeartbeatFreesTheAppendThatWaitsOnTheSamePeer(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, nil)
	leader := c.leader()
	silent := route{c.except(leader.ID())[0], appendLane}
	eventually(t, "a connection", func() bool { return len(leader.port.on(silent)) > 0 })
	c.proxies[[2]string{leader.ID(), silent.peer}].set(swallowing)
	start := time.Now()
	eventually(t, "its end", func() bool { return len(leader.port.on(silent)) == 0 })
	if time.Since(start) >= leader.cfg.Timing.bulkRPC()-leader.cfg.Timing.Heartbeat {
		t.Error("the append waited for its own timeout")
	}
}

// stallInASnapshot returns a cluster whose leader's link to a follower has fallen silent in the middle of a snapshot.
func stallInASnapshot(t *testing.T) (c *cluster, leader, follower string) {
	const stateBytes = 1 << 20
	c = startCluster(t, 3, smallLog)
	follower = c.except(c.leader().ID())[0]
	c.stop(follower)
	c.written = append(c.written, strings.Repeat("w", stateBytes))
	must(t, onLeader(c, func(leader member) error {
		_, _, err := leader.Apply(deadline(t), []byte(c.written[0]))
		return err
	}))
	c.write(40)
	for _, m := range c.up {
		eventually(t, "compaction", func() bool {
			first, _ := m.folder.logs.FirstIndex()
			return first > 10
		})
	}
	for _, from := range c.except(follower) {
		c.proxies[[2]string{from, follower}].swallowAfter(3 * stateBytes / 4)
	}
	c.start(follower)
	eventually(t, "a transfer to stall", func() bool {
		leader, _ = c.up[follower].Leader()
		return leader != "" && c.proxies[[2]string{leader, follower}].swallows()
	})
	c.proxies[[2]string{c.except(leader, follower)[0], follower}].swallowAfter(0)
	return c, leader, follower
}

func TestLeaderThatFreezesWhileSendingASnapshotIsReplaced(t *testing.T) {
	t.Parallel()
	c, frozen, _ := stallInASnapshot(t)
	c.isolate(frozen, swallowing)
	c.write(2, c.except(frozen)...)
	c.isolate(frozen, passing)
	c.converge()
}

func TestSnapshotFromALiveSenderMayStallForAWhile(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, func(cfg *Config) { cfg.Timing.Heartbeat = time.Second })
	receiver := c.up["n2"]
	conn, _, err := c.up["n1"].dial(deadline(t), c.up["n1"].greeting("n2", forRaft), "")
	must(t, err)
	defer conn.Close()
	incomingSnapshot{node: receiver.Node, sender: "n1"}.watchStall(within(t, 2*time.Second))
	must(t, conn.SetReadDeadline(time.Now().Add(50*time.Millisecond)))
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the sender's connection ended: %v", err)
	}
}

func TestDeposedLeaderWithALongTailTakesOneSnapshot(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, smallLog)
	old := c.leader()
	c.isolate(old.ID(), swallowing)
	var doomed sync.WaitGroup
	for range limits.ProposalsInFlight {
		doomed.Go(func() {
			if _, _, err := old.Apply(deadline(t), []byte("doomed")); err == nil {
				t.Error("committed with no quorum")
			}
		})
	}
	doomed.Wait()
	others := c.except(old.ID())
	c.write(60, others...)
	eventually(t, "a snapshot", func() bool { return c.leader(others...).Stats().SnapshotIndex > old.Applied()+30 })
	c.isolate(old.ID(), passing)
	c.converge()
	snapshot := old.Stats().SnapshotIndex
	if first, _ := old.folder.logs.FirstIndex(); old.state.restores == 0 || old.state.restores > 3 || (first != 0 && first+20 < snapshot) {
		t.Errorf("%d restores; the log begins at %d under snapshot %d", old.state.restores, first, snapshot)
	}
	c.stop(old.ID())
	c.start(old.ID())
	c.converge()
}

func TestHandoverMovesLeadershipAndTermsDoNotOverlap(t *testing.T) {
	t.Parallel()
	var begun atomic.Uint64
	c := startCluster(t, 3, func(cfg *Config) {
		var running atomic.Bool
		var previous Term
		cfg.OnLead = func(ctx context.Context, term Term) {
			if running.Swap(true) || term.Number <= previous.Number || term.FirstIndex <= previous.FirstIndex {
				t.Errorf("term %v overlaps or does not follow %v", term, previous)
			}
			previous = term
			begun.Store(max(begun.Load(), term.Number))
			<-ctx.Done()
			time.Sleep(100 * time.Millisecond) // long enough for the node's next term to begin
			running.Store(false)
		}
	})
	for _, to := range []string{"n2", "n3", "n2", "n3", ""} {
		from := c.leader()
		must(t, from.Handover(deadline(t), to))
		if now, _ := from.Leader(); now != to && (to != "" || now == from.ID()) {
			t.Errorf("%s leads after a handover from %s to %q", now, from.ID(), to)
		}
		c.write(1)
		eventually(t, "OnLead", func() bool { return begun.Load() == c.leader().Stats().Term })
	}
	c.converge()
	if got := c.up["n1"].Stats().LeaderChanges; got < 5 {
		t.Errorf("%d changes of leader were counted", got)
	}

	leader := c.leader()
	dead, follower := c.except(leader.ID())[0], c.up[c.except(leader.ID())[1]]
	c.stop(dead)
	wantError(t, leader.Handover(deadline(t), "n9"), "not a voter")
	if err := leader.Handover(deadline(t), dead); !errors.Is(err, ErrNoSuccessor) {
		t.Errorf("to a dead node: %v", err)
	}
	if err := follower.Handover(deadline(t), ""); !errors.Is(err, ErrNotLeader) {
		t.Errorf("from a follower: %v", err)
	}
}

func TestHandoverReachesADistantNode(t *testing.T) {
	t.Parallel()
	const heartbeat = 2 * time.Second
	c := startCluster(t, 3, func(cfg *Config) { cfg.Timing.Heartbeat = heartbeat })
	leader := c.leader()
	c.write(1)
	c.converge()
	// Asking the successor takes over half a heartbeat, and the transfer longer than Raft waits. The third node keeps the quorum.
	distant := c.except(leader.ID())[0]
	for _, way := range [][2]string{{leader.ID(), distant}, {distant, leader.ID()}} {
		c.proxies[way].delay.Store(int64(heartbeat * 2 / 5))
	}
	must(t, leader.Handover(deadline(t), distant))
}

func TestHandoverDoesNotWaitForAVoterThatHasJustFrozen(t *testing.T) {
	t.Parallel()
	const heartbeat = 2 * time.Second
	c := startCluster(t, 3, func(cfg *Config) { cfg.Timing.Heartbeat = heartbeat })
	leader := c.leader()
	c.write(1)
	c.converge()
	others := c.except(leader.ID())
	c.isolate(others[0], swallowing)
	successor, err := leader.chooseSuccessor(within(t, leader.cfg.Timing.quickRPC()), others) // all that one question may take
	if successor != others[1] {
		t.Errorf("chose %q of %v: %v", successor, others, err)
	}
}

func TestLeaderKnowsWhatADeadPeerCannotHaveSeen(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, func(cfg *Config) { cfg.Timing.Heartbeat = 2 * time.Second })
	leader := c.leader()
	peer := c.except(leader.ID())[0]
	seen, _, err := leader.Apply(deadline(t), []byte("seen"))
	must(t, err)
	must(t, c.up[peer].WaitApplied(deadline(t), seen))
	if got := leader.CommitOffered(peer); !leader.Contact(peer) || got < seen {
		t.Errorf("a live peer: contact %v, offered %d, applied %d", leader.Contact(peer), got, seen)
	}
	if follower := c.up[peer]; follower.Contact(leader.ID()) || follower.CommitOffered(leader.ID()) != math.MaxUint64 {
		t.Error("a follower claims a leader's knowledge")
	}

	c.stop(peer)
	for leader.Contact(peer) {
		<-leader.ContactChanged()
	}
	unseen, _, err := leader.Apply(deadline(t), []byte("unseen"))
	must(t, err)
	must(t, leader.Sync(deadline(t)))
	if got := leader.CommitOffered(peer); got >= unseen {
		t.Errorf("offered %d to a dead peer, which includes %d", got, unseen)
	}

	c.start(peer)
	if end, known := c.up[peer].LogEndAtOpen(); !known || end < seen || end >= unseen {
		t.Errorf("LogEndAtOpen = %d, %v, want from %d to before %d", end, known, seen, unseen)
	}
	for !leader.Contact(peer) {
		<-leader.ContactChanged()
	}
	must(t, c.up[peer].WaitApplied(deadline(t), unseen))
}

func TestLeaderNoticesADeathWithoutATimer(t *testing.T) {
	t.Parallel()
	c := startUntimed(t, 3)
	leader := c.leader()
	eventually(t, "contact", func() bool { return leader.Contact("n3") })
	c.stop("n3")
	eventually(t, "the loss of contact", func() bool { return !leader.Contact("n3") })
}
