package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/store/history"
	"github.com/reprise/reprise/raftnode"
)

// samples gathers one scrape, so that the state is not held while it is sent.
type samples []prometheus.Metric

// family adds a sample, given one value for each of its labels.
type family func(value float64, labels ...string)

func (s *samples) family(kind prometheus.ValueType, name, help string, labels []string) family {
	desc := prometheus.NewDesc("reprise_"+name, help, labels, nil)
	return func(value float64, labels ...string) {
		*s = append(*s, prometheus.MustNewConstMetric(desc, kind, value, labels...))
	}
}

func (s *samples) gauge(name, help string, labels ...string) family {
	return s.family(prometheus.GaugeValue, name, help, labels)
}

func (s *samples) counter(name, help string, labels ...string) family {
	return s.family(prometheus.CounterValue, name, help, labels)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (s *samples) schedules(view fsm.View, now time.Time) {
	var overdue time.Duration
	for w := range view.Due(0) {
		overdue = max(now.Sub(w.Schedule.Due.Std()), 0)
		break
	}
	s.gauge("schedule_overdue_seconds", "How long the most overdue schedule has waited to fire.")(overdue.Seconds())
	s.gauge("safe_mode", "1 while the cluster keeps schedules and fires nothing.")(oneIf(view.SafeMode()))

	s.gauge("calendars_ending", "Calendars in use whose through is less than 30 days away, or past.")(float64(len(view.CalendarsEnding(now))))

	workflows := s.gauge("workflows", "Workflows, by the state of their schedule.", "state")
	for status, n := range view.Counts().Schedules {
		workflows(float64(n), model.ScheduleStatus(status).String())
	}
	skipped := s.counter("occurrences_skipped_total", "Occurrences that did not run.", "reason")
	for reason, n := range view.Totals().Skipped {
		skipped(float64(n), model.SkipReason(reason).String())
	}
}

// archive returns the archived runs in each state, or none if no node says so at once.
func (s *samples) archive(archive *history.History) [model.RunStates]int {
	status := archive.Status()
	s.gauge("archive_bytes", "Size of this node's archive of ended runs.")(float64(status.Bytes))
	s.gauge("archive_limit_bytes", "The most that this node's archive may take: --history-size.")(float64(status.Size))
	s.gauge("archive_incomplete", "1 while this node's archive lacks runs, and for a day after some were lost.")(oneIf(status.Incomplete))
	s.counter("archive_dropped_total", "Runs that left this node's archive early, for its size.")(float64(status.Dropped))
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	runs, _ := archive.Counts(ctx, nil)
	return runs
}

func (s *samples) runs(view fsm.View, archived [model.RunStates]int) {
	counts, totals := view.Counts(), view.Totals()
	held := s.gauge("runs", "Runs that are alive or in the history.", "state")
	ended := s.counter("runs_ended_total", "Runs that have ended.", "state")
	for state := range model.RunStates {
		held(float64(counts.Runs[state]+archived[state]), state.String())
		if state.Ended() {
			ended(float64(totals.RunsEnded[state]), state.String())
		}
	}
	s.counter("runs_created_total", "Runs that have been made.")(float64(totals.RunsCreated))
	s.gauge("runs_recoverable", "Ended runs that can be recovered.")(float64(counts.Recoverable))
	s.gauge("tasks_awaiting_slot", "Tasks that wait for a node or a pool.")(float64(counts.AwaitingSlot))
	s.gauge("tasks_awaiting_approval", "Human tasks that wait for a person.")(float64(counts.Asking))
	s.gauge("live_bytes", "Estimated size of the live runs.")(float64(counts.LiveBytes))
	s.gauge("history_bytes", "Estimated size of the ended runs that are in memory.")(float64(counts.HistoryBytes))
	s.gauge("notifications_pending", "Notifications in the outbox.")(float64(counts.Outbox))
	s.counter("notifications_sent_total", "Notifications that were delivered.")(float64(totals.NotificationsSent))
	s.counter("notifications_dropped_total", "Notifications that were given up.")(float64(totals.NotificationsDropped))
}

func (s *samples) nodes(view fsm.View) {
	var valid, expired, slots, used float64
	lowDisk := s.gauge("low_disk", "1 while a node takes no new task, since it has less free space than --min-free.", "member")
	for _, node := range view.Nodes() {
		lowDisk(oneIf(node.Leased && node.Profile.LowDisk), node.ID)
		if node.Leased {
			valid, slots, used = valid+1, slots+float64(node.Profile.Slots), used+float64(node.SlotsUsed)
		} else {
			expired++
		}
	}
	leases := s.gauge("leases", "Nodes, by the state of their lease.", "state")
	leases(valid, "valid")
	leases(expired, "expired")
	s.counter("leases_expired_total", "Nodes that were lost without stopping.")(float64(view.Totals().LeasesExpired))
	s.gauge("format", "The format in which the cluster stores its data.")(float64(view.Format()))
	s.gauge("slots", "Slots on the nodes that hold a lease.")(slots)
	s.gauge("slots_used", "Slots in which a task is executing.")(used)
	s.gauge("slots_free", "Slots that a new run could take now.")(float64(view.FreeSlots()))
}

func (s *samples) raft(node *raftnode.Node, differs func(member string) bool) {
	stats := node.Stats()
	leader, _ := node.Leader()
	s.gauge("raft_leader", "1 on the leader.")(oneIf(leader == node.ID()))
	s.gauge("raft_has_leader", "1 while this node knows a leader.")(oneIf(leader != ""))
	s.counter("raft_leader_changes_total", "Leaders that this process has known.")(float64(stats.LeaderChanges))
	s.gauge("raft_term", "This node's term.")(float64(stats.Term))
	s.gauge("raft_last_index", "The last entry in this node's log.")(float64(stats.LastIndex))
	s.gauge("raft_commit_index", "The last entry that this node knows to be committed.")(float64(stats.CommitIndex))
	s.gauge("raft_applied_index", "The last entry that this node has applied.")(float64(stats.AppliedIndex))
	s.gauge("raft_snapshot_index", "The last entry in this node's newest snapshot.")(float64(stats.SnapshotIndex))
	s.gauge("raft_snapshot_bytes", "Size of this node's newest snapshot.")(float64(stats.SnapshotBytes))
	s.gauge("raft_log_bytes", "Size of this node's log file.")(float64(stats.LogFileBytes))

	lag := s.gauge("raft_member_lag_entries", "Entries that a member has not acknowledged. Only the leader has it.", "member")
	contact := s.gauge("raft_member_in_contact", "1 while the leader hears from a member. Only the leader has it.", "member")
	differing := s.gauge("replica_differs", "1 if a member's state differs from the others'. Only the leader has it.", "member")
	var voters, workers float64
	for _, member := range node.Members() {
		voters, workers = voters+oneIf(member.Voter), workers+oneIf(!member.Voter)
		if leader == node.ID() {
			lag(float64(member.Lag), member.ID)
			contact(oneIf(member.Contact), member.ID)
			differing(oneIf(differs(member.ID)), member.ID)
		}
	}
	members := s.gauge("raft_members", "Members of the cluster.", "role")
	members(voters, "voter")
	members(workers, "worker")
}
