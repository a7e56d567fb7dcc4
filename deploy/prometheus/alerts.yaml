# Scrape every node, with one job for each cluster. Every node reports the replicated
# figures alike, so the rules take the greatest rather than the sum.
groups:
  - name: reprise
    rules:
      - alert: RepriseNodeDown
        expr: up{job=~"reprise.*"} == 0 and on (job) max by (job) (up) == 1
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} does not answer."}
      - alert: RepriseCannotBeScraped
        expr: max by (job) (up{job=~"reprise.*"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "No node can be scraped. If /readyz answers, the scrape's token or certificate is at fault; if not, the cluster is down."}
      - alert: RepriseScrapeTokenExpiring
        expr: min by (job) (reprise_scrape_token_left_seconds) < 7 * 86400
        labels: {severity: warning}
        annotations: {summary: "The scrape's token expires within a week. See: reprise token create --help"}
      - alert: RepriseNoLeader
        expr: max by (job) (reprise_raft_has_leader) == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "There is no leader, so nothing fires."}
      - alert: RepriseLeaderFlapping
        expr: max by (job) (increase(reprise_raft_leader_changes_total[15m])) > 6
        labels: {severity: warning}
        annotations: {summary: "The leader keeps changing. Check the disks and the network, or raise --heartbeat."}
      - alert: RepriseFollowerBehind
        expr: reprise_raft_member_lag_entries > 1000
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.member }} is not keeping up with the log."}
      - alert: RepriseReplicaDiffers
        expr: reprise_replica_differs == 1
        labels: {severity: critical}
        annotations: {summary: "The state of {{ $labels.member }} differs from the other nodes'. See: reprise cluster status"}
      - alert: RepriseLowDisk
        expr: max by (job, member) (reprise_low_disk) == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.member }} is below --min-free and takes no new task."}
      - alert: RepriseHistoryCutShort
        expr: increase(reprise_archive_dropped_total[1h]) > 0
        labels: {severity: warning}
        annotations: {summary: "Runs leave the history of {{ $labels.instance }} early. Raise --history-size."}
      - alert: RepriseArchiveIncomplete
        expr: reprise_archive_incomplete == 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The archive of runs on {{ $labels.instance }} is not whole. See: reprise cluster status"}
      - alert: RepriseScheduleOverdue
        expr: min by (job) (reprise_schedule_overdue_seconds) > 60 unless on (job) reprise_safe_mode == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "A schedule is due and has not fired."}
      - alert: RepriseRunsMissed
        expr: max by (job, reason) (increase(reprise_occurrences_skipped_total{reason=~"missed|overlap"}[10m])) > 0
        labels: {severity: warning}
        annotations: {summary: "Occurrences did not run ({{ $labels.reason }})."}
      - alert: RepriseNoRecentSuccess
        # A node that is cut off has not seen the latest success, so this takes the least.
        expr: |
          min by (job, workflow) (reprise_workflow_without_success_seconds) > on (job, workflow) (
            max by (job, workflow) (reprise_workflow_success_within_seconds)
            or 26 * 3600 * group by (job, workflow) (reprise_workflow_without_success_seconds)
          )
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.workflow }} has had no success for {{ $value | humanizeDuration }}."}
      - alert: RepriseWorkflowsUnmeasured
        expr: max by (job) (reprise_workflows_unmeasured) > 0
        labels: {severity: warning}
        annotations: {summary: "More workflows ask for metrics than the limit allows, so the newest have none."}
      - alert: RepriseRunsLate
        expr: histogram_quantile(0.99, sum by (job, le) (rate(reprise_lateness_seconds_bucket[5m]))) > 5
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Runs start more than 5 s late."}
      - alert: RepriseRunsSuspended
        expr: max by (job) (reprise_runs{state="suspended"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Runs wait to be recovered. See: reprise runs --state suspended"}
      - alert: RepriseSchedulesHeld
        expr: max by (job) (reprise_workflows{state="held"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A failed run holds a schedule. See: reprise list --state held"}
      - alert: RepriseCalendarEnding
        expr: max by (job) (reprise_calendars_ending) > 0
        labels: {severity: warning}
        annotations: {summary: "A calendar is known for less than 30 days more. See: reprise calendar list"}
      - alert: RepriseTasksUnplaced
        expr: max by (job) (reprise_tasks_awaiting_slot) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Tasks have been waiting for a node or a pool for half an hour."}
      - alert: RepriseNodeLost
        expr: max by (job) (increase(reprise_leases_expired_total[10m])) > 0
        labels: {severity: warning}
        annotations: {summary: "A node's lease ran out, which interrupts its tasks."}
      - alert: RepriseCopiesLacking
        expr: max by (job) (reprise_blobs_single) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Some output or kept files are on one node only. That node's log says why."}
      - alert: RepriseCopyDamaged
        expr: increase(reprise_blobs_damaged_total[1h]) > 0
        labels: {severity: warning}
        annotations: {summary: "Stored output or a kept file was damaged on {{ $labels.instance }}. Check its disk."}
      - alert: RepriseOutputUnarchived
        expr: reprise_blobs_archive_failing == 1
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Output on {{ $labels.instance }} has waited half an hour for --archive. That node's log says why."}
      - alert: RepriseBackupOverdue
        expr: max by (job) (reprise_backup_overdue_seconds) > 3600
        labels: {severity: warning}
        annotations: {summary: "The backup of --backup-every is an hour late. The leader's log says why."}
      - alert: RepriseNotificationsDropped
        expr: max by (job) (increase(reprise_notifications_dropped_total[30m])) > 0
        labels: {severity: warning}
        annotations: {summary: "Notifications could not be delivered. The leader's log says why."}
      - alert: RepriseSafeMode
        expr: max by (job) (reprise_safe_mode) == 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The cluster is in safe mode, so nothing fires."}
