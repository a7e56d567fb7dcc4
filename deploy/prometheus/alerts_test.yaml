rule_files: [alerts.yaml]
tests:
  - name: one node of two is down, and then the other has no leader
    interval: 1m
    input_series:
      - {series: 'up{job="reprise", instance="a"}', values: 0x10}
      - {series: 'up{job="reprise", instance="b"}', values: 1x10}
      - {series: 'reprise_raft_has_leader{job="reprise", instance="b"}', values: 1x4 0x5}
    alert_rule_test:
      - {eval_time: 4m, alertname: RepriseNoLeader, exp_alerts: []}
      - {eval_time: 8m, alertname: RepriseCannotBeScraped, exp_alerts: []}
      - eval_time: 4m
        alertname: RepriseNodeDown
        exp_alerts:
          - exp_labels: {job: reprise, instance: a, severity: warning}
            exp_annotations: {summary: "a does not answer."}
      - eval_time: 8m
        alertname: RepriseNoLeader
        exp_alerts:
          - exp_labels: {job: reprise, severity: critical}
            exp_annotations: {summary: "There is no leader, so nothing fires."}
  - name: a scrape token that expires is announced, and is no lost leader
    interval: 1m
    input_series:
      - {series: 'up{job="reprise", instance="a"}', values: 1x4 0x5}
      - {series: 'reprise_raft_has_leader{job="reprise", instance="a"}', values: 1x4 stale}
      - {series: 'reprise_scrape_token_left_seconds{job="reprise", instance="a"}', values: 700000 240-60x3 stale}
    alert_rule_test:
      - {eval_time: 0m, alertname: RepriseScrapeTokenExpiring, exp_alerts: []}
      - eval_time: 2m
        alertname: RepriseScrapeTokenExpiring
        exp_alerts:
          - exp_labels: {job: reprise, severity: warning}
            exp_annotations: {summary: "The scrape's token expires within a week. See: reprise token create --help"}
      - {eval_time: 9m, alertname: RepriseNoLeader, exp_alerts: []}
      - {eval_time: 9m, alertname: RepriseNodeDown, exp_alerts: []}
      - eval_time: 9m
        alertname: RepriseCannotBeScraped
        exp_alerts:
          - exp_labels: {job: reprise, severity: critical}
            exp_annotations: {summary: "No node can be scraped. If /readyz answers, the scrape's token or certificate is at fault; if not, the cluster is down."}
  - name: a workflow may go without success for its own time, or else for 26 hours
    interval: 1m
    input_series:
      - {series: 'reprise_workflow_without_success_seconds{job="reprise", instance="a", workflow="a/daily"}', values: 93600 97200}
      - {series: 'reprise_workflow_without_success_seconds{job="reprise", instance="a", workflow="a/weekly"}', values: 200000x1}
      - {series: 'reprise_workflow_success_within_seconds{job="reprise", instance="a", workflow="a/weekly"}', values: 691200x1}
      - {series: 'reprise_workflow_without_success_seconds{job="reprise", instance="a", workflow="a/hourly"}', values: 60 10800}
      - {series: 'reprise_workflow_without_success_seconds{job="reprise", instance="cut-off", workflow="a/hourly"}', values: 20000x1}
      - {series: 'reprise_workflow_success_within_seconds{job="reprise", instance="a", workflow="a/hourly"}', values: 7200x1}
    alert_rule_test:
      - {eval_time: 0m, alertname: RepriseNoRecentSuccess, exp_alerts: []}
      - eval_time: 1m
        alertname: RepriseNoRecentSuccess
        exp_alerts:
          - exp_labels: {job: reprise, workflow: a/daily, severity: warning}
            exp_annotations: {summary: "a/daily has had no success for 1d 3h 0m 0s."}
          - exp_labels: {job: reprise, workflow: a/hourly, severity: warning}
            exp_annotations: {summary: "a/hourly has had no success for 3h 0m 0s."}
  - name: a calendar that runs out alerts once
    interval: 1m
    input_series:
      - {series: 'reprise_calendars_ending{job="reprise", instance="a"}', values: 0 1}
      - {series: 'reprise_calendars_ending{job="reprise", instance="b"}', values: 0 1}
    alert_rule_test:
      - {eval_time: 0m, alertname: RepriseCalendarEnding, exp_alerts: []}
      - eval_time: 1m
        alertname: RepriseCalendarEnding
        exp_alerts:
          - exp_labels: {job: reprise, severity: warning}
            exp_annotations: {summary: "A calendar is known for less than 30 days more. See: reprise calendar list"}
  - name: a miss alerts and an excluded day does not
    interval: 1m
    input_series:
      - {series: 'reprise_occurrences_skipped_total{job="reprise", reason="missed"}', values: 0x4 1x5}
      - {series: 'reprise_occurrences_skipped_total{job="reprise", reason="excluded"}', values: 0+1x10}
    alert_rule_test:
      - {eval_time: 3m, alertname: RepriseRunsMissed, exp_alerts: []}
      - eval_time: 7m
        alertname: RepriseRunsMissed
        exp_alerts:
          - exp_labels: {job: reprise, reason: missed, severity: warning}
            exp_annotations: {summary: "Occurrences did not run (missed)."}
  - name: a replica that differs alerts at once
    interval: 1m
    input_series:
      - {series: 'reprise_replica_differs{job="reprise", member="n2"}', values: 0x4}
      - {series: 'reprise_replica_differs{job="reprise", member="n3"}', values: 0x2 1x1}
    alert_rule_test:
      - {eval_time: 2m, alertname: RepriseReplicaDiffers, exp_alerts: []}
      - eval_time: 3m
        alertname: RepriseReplicaDiffers
        exp_alerts:
          - exp_labels: {job: reprise, member: n3, severity: critical}
            exp_annotations: {summary: "The state of n3 differs from the other nodes'. See: reprise cluster status"}
  - name: a low disk alerts once, whichever nodes report it
    interval: 1m
    input_series:
      - {series: 'reprise_low_disk{job="reprise", instance="a", member="n2"}', values: 0x1 1x3}
      - {series: 'reprise_low_disk{job="reprise", instance="b", member="n2"}', values: 0x1 1x3}
    alert_rule_test:
      - {eval_time: 2m, alertname: RepriseLowDisk, exp_alerts: []}
      - eval_time: 4m
        alertname: RepriseLowDisk
        exp_alerts:
          - exp_labels: {job: reprise, member: n2, severity: critical}
            exp_annotations: {summary: "n2 is below --min-free and takes no new task."}
  - name: an archive that is down alerts for output and then for backups
    interval: 1m
    input_series:
      - {series: 'reprise_blobs_archive_failing{job="reprise", instance="a"}', values: 1x70}
      - {series: 'reprise_backup_overdue_seconds{job="reprise", instance="a"}', values: 0+60x70}
    alert_rule_test:
      - {eval_time: 29m, alertname: RepriseOutputUnarchived, exp_alerts: []}
      - eval_time: 31m
        alertname: RepriseOutputUnarchived
        exp_alerts:
          - exp_labels: {job: reprise, instance: a, severity: warning}
            exp_annotations: {summary: "Output on a has waited half an hour for --archive. That node's log says why."}
      - {eval_time: 59m, alertname: RepriseBackupOverdue, exp_alerts: []}
      - eval_time: 62m
        alertname: RepriseBackupOverdue
        exp_alerts:
          - exp_labels: {job: reprise, severity: warning}
            exp_annotations: {summary: "The backup of --backup-every is an hour late. The leader's log says why."}
