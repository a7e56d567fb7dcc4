package raftnode

// Each test here pins one thing that this package takes from hashicorp/raft or Bolt without their promising it,
// and names the code that needs it. If one fails after an upgrade, that code must be thought through again.

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
)

// moment is how long a test watches for something that must not happen.
const moment = 100 * time.Millisecond

// For Timing.electionTimeout and Node.become.
func TestRaftStandsOnlyAfterItsTimeoutWhichCanBeLowered(t *testing.T) {
	b := newBare(t, "a").start()
	b.wantNotes("set CurrentTerm")
	time.Sleep(moment)
	b.wantNotes()
	if b.raft.State() != raft.Follower {
		t.Fatalf("the only voter is %s", b.raft.State())
	}
	b.config.LeaderLeaseTimeout = leastHeartbeat
	must(t, b.raft.Shutdown().Error())
	settings := b.start().raft.ReloadableConfig()
	settings.HeartbeatTimeout, settings.ElectionTimeout = leastHeartbeat, leastHeartbeat
	must(t, b.raft.ReloadConfig(settings))
	eventually(t, "an election", func() bool { return b.raft.State() == raft.Leader })
}

// For transport.standAfter.
func TestRaftStandsAtOnceOnTimeoutNowFromItself(t *testing.T) {
	b := newBare(t, "a", "b").start()
	b.accepts(Position{}, 0)
	notes := b.lead().takeNotes()
	if slices.Contains(notes, "ask for a pre-vote") || !slices.Contains(notes, "ask for a vote despite a leader") {
		t.Errorf("Raft did %q", notes)
	}
}

// For transport.forgetLeader.
func TestRaftForgetsItsLeaderOnAHeartbeatFromNobody(t *testing.T) {
	b := newBare(t, "a", "b").start()
	for _, leader := range []string{"b", "", "b"} {
		b.call(&raft.AppendEntriesRequest{RPCHeader: from(leader), Term: 2})
		if _, got := b.raft.LeaderWithID(); string(got) != leader {
			t.Errorf("the leader is %q, want %q", got, leader)
		}
	}
}

// For Node.considerStanding.
func TestRaftGivesUpItsPreVoteOnAHeartbeatFromNobody(t *testing.T) {
	b := newBare(t, "a", "b")
	b.onNote = func(note string) {
		if note == "ask for a pre-vote" {
			<-t.Context().Done()
		}
	}
	b.config.LeaderLeaseTimeout = leastHeartbeat
	settings := b.start().raft.ReloadableConfig()
	impatient := settings
	impatient.HeartbeatTimeout, impatient.ElectionTimeout = leastHeartbeat, leastHeartbeat
	must(t, b.raft.ReloadConfig(impatient))
	eventually(t, "a pre-vote", func() bool { return b.raft.State() == raft.Candidate })
	must(t, b.raft.ReloadConfig(settings))
	b.call(&raft.AppendEntriesRequest{RPCHeader: from(""), Term: b.raft.CurrentTerm()})
	b.call(&raft.TimeoutNowRequest{RPCHeader: from("a")})
	eventually(t, "a vote", func() bool { return slices.Contains(b.takeNotes(), "ask for a vote despite a leader") })
}

// For Node.connectTo.
func TestRaftIgnoresAnAppendOfTermZero(t *testing.T) {
	b := newBare(t, "a", "b", "c").start()
	b.accepts(Position{}, 0)
	heard := b.raft.LastContact()
	b.call(&raft.AppendEntriesRequest{RPCHeader: from("c")})
	if _, leader := b.raft.LeaderWithID(); leader != "b" || !b.raft.LastContact().Equal(heard) {
		t.Errorf("the leader is %q, last heard %s later", leader, b.raft.LastContact().Sub(heard))
	}
}

// For link.addBarrier.
func TestRaftCountsAnEntryThatIsAddedToARequest(t *testing.T) {
	b := newBare(t, "a", "b")
	b.onAppend = func(req *raft.AppendEntriesRequest) {
		if len(req.Entries) == 0 {
			return
		}
		var next raft.Log
		if last := req.Entries[len(req.Entries)-1]; last.Type == raft.LogNoop {
			eventually(t, "the next entry", func() bool { return b.GetLog(last.Index+1, &next) == nil })
			req.Entries = append(req.Entries, &next)
		} else {
			t.Errorf("entry %d was sent again", last.Index)
		}
	}
	must(t, b.start().lead().raft.Apply([]byte("x"), 0).Error())
}

// For Node.silence.
func TestRaftCountsAHeartbeatAsContact(t *testing.T) {
	b, before := newBare(t, "a", "b").start(), time.Now()
	if !b.raft.LastContact().IsZero() {
		t.Error("there was contact before any request")
	}
	b.accepts(Position{}, 0)
	if b.raft.LastContact().Before(before) {
		t.Error("a heartbeat is no contact")
	}
}

// For logStore.Set, and the keys.
func TestRaftStoresItsTermThenTheVotesTermThenTheCandidate(t *testing.T) {
	b := newBare(t, "a", "b").start()
	b.takeNotes()
	vote := func(candidate string) []string {
		return []string{"set " + string(currentTermKey), "set " + string(voteTermKey), "set " + string(voteCandidateKey) + " to " + candidate}
	}
	b.call(&raft.RequestVoteRequest{RPCHeader: from("b"), Term: 5, LastLogIndex: 1, LastLogTerm: 1})
	b.wantNotes(vote("b")...)
	if b.call(&raft.RequestVoteRequest{RPCHeader: from("b"), Term: 4, LastLogIndex: 1, LastLogTerm: 1}).(*raft.RequestVoteResponse).Granted {
		t.Error("it voted in a term that it has left")
	}
	own := slices.DeleteFunc(b.lead().takeNotes(), func(note string) bool { return !strings.HasPrefix(note, "set ") })
	if !slices.Equal(own, vote("a")) {
		t.Errorf("for itself it did %q", own)
	}
}

// For transport.acceptCandidate.
func TestRaftLooksUpACandidateByItsIDAndVotesForItsAddress(t *testing.T) {
	b := newBare(t, "a", "b").start()
	grants := func(id, address string) bool {
		header := from(id)
		header.Addr = []byte(address)
		return b.call(&raft.RequestVoteRequest{RPCHeader: header, Term: 5, LastLogIndex: 2, LastLogTerm: 1}).(*raft.RequestVoteResponse).Granted
	}
	got := []bool{grants("x", "x"), grants("b", "x"), grants("b", "y"), grants("b", "b")}
	if !slices.Equal(got, []bool{false, true, false, false}) {
		t.Errorf("the votes of one term are %v", got)
	}
}

// For Node.prepareFolder.
func TestRaftBootstrapsWithTerm1AndOneEntry(t *testing.T) {
	b := newBare(t, "a", "b")
	var got raft.Log
	must(t, b.GetLog(1, &got))
	want := raft.Log{Index: 1, Term: 1, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(votersNamed("a", "b"))}
	term, _ := b.GetUint64(currentTermKey)
	if last, _ := b.LastIndex(); last != 1 || term != 1 || !reflect.DeepEqual(got, want) {
		t.Errorf("term %d, %d entries, the first %+v", term, last, got)
	}
}

// For logStore.abandon.
func TestRaftShutsDownAfterItsMainLoopWasEnded(t *testing.T) {
	b, ended := newBare(t, "a", "b").start(), make(chan struct{})
	b.onNote = func(string) {
		close(ended)
		runtime.Goexit()
	}
	b.send(&raft.AppendEntriesRequest{RPCHeader: from("b"), Term: 2}, nil)
	<-ended
	var down atomic.Bool
	go func() { down.Store(b.raft.Shutdown().Error() == nil) }()
	eventually(t, "the shutdown", down.Load)
}

// For Node.observe.
func TestRaftWaitsForAnObserversFilterBeforeItLeads(t *testing.T) {
	b := newBare(t, "a", "b")
	var observed atomic.Bool
	b.onAppend = func(*raft.AppendEntriesRequest) {
		if !observed.Load() {
			t.Error("a request came before the observation")
		}
	}
	b.start().raft.RegisterObserver(raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		if change, ok := o.Data.(raft.LeaderObservation); ok && change.LeaderID == "a" {
			time.Sleep(moment)
			observed.Store(true)
		}
		return false
	}))
	must(t, b.lead().raft.Barrier(0).Error())
}

// For transport.AppendEntries and link.append.
func TestRaftSendsEmptyHeartbeatsWhileAnAppendWaits(t *testing.T) {
	b := newBare(t, "a", "b")
	b.config.HeartbeatTimeout, b.config.ElectionTimeout, b.config.LeaderLeaseTimeout = time.Second, time.Second, time.Second
	var appending atomic.Bool
	var heartbeats atomic.Int64
	b.onAppend = func(req *raft.AppendEntriesRequest) {
		if req.PrevLogEntry != 0 || len(req.Entries) != 0 || req.LeaderCommitIndex != 0 {
			appending.Store(true)
			<-t.Context().Done()
		} else if appending.Load() {
			heartbeats.Add(1)
		}
	}
	b.start().lead()
	eventually(t, "heartbeats", func() bool { return heartbeats.Load() >= 2 })
}

// For boundAppend, and for transport.AppendEntriesPipeline.
func TestRaftCountsOnlyTheEntriesLeftInARequest(t *testing.T) {
	b := newBare(t, "a", "b")
	var delivered, shortened atomic.Uint64
	delivered.Store(1)
	b.onAppend = func(req *raft.AppendEntriesRequest) {
		eventually(t, "entries to gather", func() bool { return b.raft.LastIndex() == 7 })
		if len(req.Entries) == 0 {
			return
		}
		shortened.Add(uint64(len(req.Entries) - 1))
		req.Entries = req.Entries[:1]
		if got := req.Entries[0].Index; got != delivered.Add(1) {
			t.Errorf("entry %d was sent out of turn", got)
		}
	}
	var last raft.ApplyFuture
	b.start().lead()
	for range 5 {
		last = b.raft.Apply([]byte("x"), 0)
	}
	must(t, last.Error())
	if delivered.Load() != last.Index() || shortened.Load() == 0 {
		t.Errorf("entry %d is committed with %d delivered and %d held back", last.Index(), delivered.Load(), shortened.Load())
	}
}

// For link.announceCommits.
func TestRaftTakesACommitFromAnEmptyAppendAndTruncatesNothing(t *testing.T) {
	b := newBare(t, "a", "b").start()
	b.accepts(Position{1, 1}, 0, entryAt(2), entryAt(3), entryAt(4))
	accepted := b.accepts(Position{3, 2}, 3) && b.accepts(Position{2, 2}, 2)
	if !accepted || b.raft.CommitIndex() != 3 || b.raft.LastIndex() != 4 {
		t.Errorf("accepted: %t; committed %d of %d", accepted, b.raft.CommitIndex(), b.raft.LastIndex())
	}
}

// For skipCovered.
func TestRaftChecksNoPreviousEntryWhenItsIndexIsZero(t *testing.T) {
	b := newBare(t, "a", "b").start()
	if b.accepts(Position{9, 2}, 0, entryAt(10)) || !b.accepts(Position{}, 0, entryAt(10)) || b.raft.LastIndex() != 10 {
		t.Errorf("the log ends at %d", b.raft.LastIndex())
	}
}

// For incomingSnapshot.
func TestRaftReadsASnapshotFromTheRequestsReaderAndGoesOnAfterAnError(t *testing.T) {
	b, cut := newBare(t, "a", "b").start(), errors.New("cut")
	if answer := <-b.send(snapshotAt(5, 100), iotest.ErrReader(cut)); !errors.Is(answer.Error, cut) {
		t.Errorf("the answer is %+v", answer)
	}
	vote := &raft.RequestVoteRequest{RPCHeader: from("b"), Term: 4, LastLogIndex: 1, LastLogTerm: 1}
	if !b.call(vote).(*raft.RequestVoteResponse).Granted {
		t.Error("it does not vote afterwards")
	}
}

// For machine.restore, which looks the snapshot up and clears the log under it.
func TestRaftStoresASnapshotBeforeRestoringItAndLeavesTheLog(t *testing.T) {
	b := newBare(t, "a", "b")
	var err error
	b.snapshots, err = raft.NewFileSnapshotStore(t.TempDir(), 1, io.Discard)
	must(t, err)
	var listed atomic.Int64
	b.onNote = func(note string) {
		if list, _ := b.snapshots.List(); note == "restore" {
			listed.Store(int64(len(list)))
		}
	}
	b.start().accepts(Position{1, 1}, 0, entryAt(2), entryAt(3))
	must(t, (<-b.send(snapshotAt(2, 1), strings.NewReader("s"))).Error)
	if err := b.GetLog(2, new(raft.Log)); listed.Load() != 1 || err != nil {
		t.Errorf("%d snapshots were listed; the superseded entry: %v", listed.Load(), err)
	}
}

// For openSnapshots.
func TestRaftKeepsAnUnfinishedSnapshotInATmpFolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	store, err := raft.NewFileSnapshotStore(dir, 1, io.Discard)
	must(t, err)
	sink, err := store.Create(raft.SnapshotVersionMax, 1, 1, votersNamed("a"), 1, &transport{})
	must(t, err)
	_, unfinished := os.Stat(filepath.Join(dir, "snapshots", sink.ID()+".tmp"))
	must(t, errors.Join(unfinished, sink.Close()))
	_, err = os.Stat(filepath.Join(dir, "snapshots", sink.ID()))
	must(t, err)
}

// For Node.compact.
func TestRaftCompactsByTheTrailingLogsLastLoaded(t *testing.T) {
	b := newBare(t, "a").start().lead()
	for range 10 {
		must(t, b.raft.Apply([]byte("x"), 0).Error())
	}
	settings := b.raft.ReloadableConfig()
	settings.TrailingLogs = 3
	must(t, errors.Join(b.raft.ReloadConfig(settings), b.raft.Snapshot().Error()))
	if first, _ := b.FirstIndex(); first != b.raft.LastIndex()-2 {
		t.Errorf("the log holds entries %d to %d", first, b.raft.LastIndex())
	}
}

// For Node.commitBarrier.
func TestRaftGivesAnEmptyCommandToTheStateMachine(t *testing.T) {
	b := newBare(t, "a").start().lead()
	b.takeNotes()
	must(t, b.raft.Apply(nil, 0).Error())
	b.wantNotes("apply ")
}

// For classify and Node.propose.
func TestRaftWritesNothingThatItRefusesAsFollowerOrDuringAHandover(t *testing.T) {
	b := newBare(t, "a", "b")
	b.onAppend = func(*raft.AppendEntriesRequest) { <-t.Context().Done() } // so the handover cannot finish
	if err := b.start().raft.Apply([]byte("x"), 0).Error(); !errors.Is(err, raft.ErrNotLeader) || b.raft.LastIndex() != 1 {
		t.Errorf("a follower answered %v, and has %d entries", err, b.raft.LastIndex())
	}
	b.lead().raft.LeadershipTransferToServer("b", "b")
	eventually(t, "the handover to begin", func() bool {
		return errors.Is(b.raft.LeadershipTransferToServer("b", "b").Error(), raft.ErrLeadershipTransferInProgress)
	})
	if err := b.raft.Apply([]byte("x"), 0).Error(); !errors.Is(err, raft.ErrLeadershipTransferInProgress) || b.raft.LastIndex() != 2 {
		t.Errorf("the leader answered %v, and has %d entries", err, b.raft.LastIndex())
	}
}

// For Node.storeAddress.
func TestRaftLeavesAVoterItsVoteWhenAddNonvoterMovesIt(t *testing.T) {
	b := newBare(t, "a", "b").start().lead()
	must(t, b.raft.AddNonvoter("b", "elsewhere", 0, 0).Error())
	if got, _ := findServer(serversOf(b.raft.GetConfiguration().Configuration()), "b"); got != (server{"b", "elsewhere", true}) {
		t.Errorf("b is %+v", got)
	}
}

// For ForceMembers, and for the rebuild that changes the state in that one snapshot.
func TestRaftRecoversByApplyingTheWholeLogAndTakingOneSnapshot(t *testing.T) {
	b := newBare(t, "a", "b")
	must(t, b.StoreLogs([]*raft.Log{entryAt(2), entryAt(3)}))
	must(t, raft.RecoverCluster(b.config, b, b, b, b.snapshots, &transport{}, votersNamed("a")))
	b.wantNotes("apply x", "apply x", "snapshot")
	list, _ := b.snapshots.List()
	if last, _ := b.LastIndex(); last != 0 || list[0].Index != 3 || list[0].Term != 2 || len(list[0].Configuration.Servers) != 1 {
		t.Errorf("the log ends at %d, and the snapshot is %+v", last, list[0])
	}
}

// For throttledLog.Accept.
func TestRaftLogsAFailedTransferAsAnErrorAboutASnapshot(t *testing.T) {
	b := newBare(t, "a", "b")
	var log bytes.Buffer
	b.config.Logger = newThrottledLog(slog.New(slog.NewTextHandler(&log, nil))).forRaft()
	if b.start().raft.Snapshot().Error() == nil {
		t.Fatal("there was something to take a snapshot of")
	}
	<-b.send(snapshotAt(5, 100), strings.NewReader("short"))
	if got := log.String(); !strings.Contains(got, "whole snapshot") || strings.Contains(got, "take snapshot") {
		t.Errorf("the log is %q", got)
	}
}

// dialer is a stream layer that only dials.
type dialer struct {
	*connQueue
	dial func() (net.Conn, error)
}

func (d dialer) Dial(raft.ServerAddress, time.Duration) (net.Conn, error) { return d.dial() }

func networkTransport(t *testing.T, timeout time.Duration, dial func() (net.Conn, error)) (*raft.NetworkTransport, *connQueue) {
	inbound := newConnQueue(&net.TCPAddr{})
	transport := raft.NewNetworkTransport(dialer{inbound, dial}, poolSize, timeout, io.Discard)
	t.Cleanup(func() { _ = transport.Close() })
	return transport, inbound
}

// For transport.SetHeartbeatHandler and transport.screen.
func TestRaftsTransportQueuesAHeartbeatWhenItHasNoHandler(t *testing.T) {
	t.Parallel()
	near, far := net.Pipe()
	sender, _ := networkTransport(t, patience, func() (net.Conn, error) { return near, nil })
	receiver, inbound := networkTransport(t, patience, nil)
	inbound.push(far)
	go func() {
		rpc := <-receiver.Consumer()
		rpc.Respond(nil, errStaleTerm)
	}()
	err := sender.AppendEntries("b", "b", &raft.AppendEntriesRequest{RPCHeader: from("a"), Term: 1}, new(raft.AppendEntriesResponse))
	wantError(t, err, errStaleTerm.Error())
}

// For link.send, pastStaleConns and timedOut.
func TestRaftsTransportKeepsTheCauseOfAFailure(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	failure := func(dial func() (net.Conn, error)) error {
		sender, _ := networkTransport(t, moment, dial)
		return sender.AppendEntries("b", "b", &raft.AppendEntriesRequest{}, new(raft.AppendEntriesResponse))
	}
	if err := failure(func() (net.Conn, error) { return nil, ErrUnreachable }); !errors.Is(err, ErrUnreachable) {
		t.Errorf("a failed dial gives %v", err)
	}
	if err := failure(func() (net.Conn, error) { return net.Dial("tcp", silent.Addr().String()) }); !timedOut(err) {
		t.Errorf("silence gives %v", err)
	}
}

// For logStore, which keeps each entry's checksum in Extensions.
func TestRaftLeavesExtensionsEmptyAndBoltStoresThem(t *testing.T) {
	b := newBare(t, "a").start().lead()
	must(t, b.raft.Apply([]byte("x"), 0).Error())
	store, err := raftboltdb.NewBoltStore(filepath.Join(t.TempDir(), logFile))
	must(t, err)
	defer store.Close()
	for index := range b.raft.LastIndex() {
		var entry, stored raft.Log
		must(t, b.GetLog(index+1, &entry))
		entry.Extensions = append(entry.Extensions, "sum"...)
		must(t, errors.Join(store.StoreLog(&entry), store.GetLog(entry.Index, &stored)))
		if string(stored.Extensions) != "sum" {
			t.Errorf("entry %d has the extensions %q", entry.Index, stored.Extensions)
		}
	}
}

// For commitRecord and verifyCommitRecords.
func TestBoltWritesTwoCommitRecordsInTurnAndFallsBackOnTheOlder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, logFile)
	store, err := openLog(path, diskOptions{})
	must(t, err)
	must(t, errors.Join(store.SetUint64(currentTermKey, 1), store.SetUint64(currentTermKey, 2), store.Close()))
	var newer, older commitRecord
	changeRecord(t, dir, false, func(record []byte) { older = commitRecord(record) })
	changeRecord(t, dir, true, func(record []byte) { newer = commitRecord(record); clear(record) })
	if !newer.sound() || !older.sound() || newer.transaction() != older.transaction()+1 || newer.pageSize() != int64(os.Getpagesize()) {
		t.Fatalf("the records are %x and %x", older, newer)
	}
	store, err = openLog(path, diskOptions{})
	must(t, err)
	defer store.Close()
	if got := store.currentTerm(); got != 1 {
		t.Errorf("the term is %d", got)
	}
}

// For verifyLog, which could not recover from a panic on another goroutine.
func TestBoltReadsNoDataPageWhenOpenedReadOnly(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), logFile)
	store, err := openLog(path, diskOptions{})
	must(t, err)
	must(t, errors.Join(store.StoreLog(entryAt(1)), store.Close()))
	rewrite(t, path, func(data []byte) []byte { clear(data[2*os.Getpagesize():]); return data })
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true})
	must(t, err)
	must(t, db.Close())
}
