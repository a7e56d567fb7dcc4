# A seed for FuzzParse, with the keys of format 2 that everything.yaml lacks.
{kind: calendar, name: bank, dates: [2027-03-02], weekend: [fri, sat], through: 2027-12-31}
---
name: load
tags: [nightly]
priority: 5
params: {region: eu}
defaults: {retries: 2}
schedule: {repeat: {months: 1, on: [2nd last workday], at: "09:00"}, workdays: bank, day_starts: "06:00", overlap_key: params.region}
deadline: {start_by: "10:00", finish_by: "11:00", success_within: 26h}
tasks:
  - {name: before, wait: {workflow: load, days: -1}, retries: 0}
  - {name: prices, wait: {event: prices, dated: true}}
  - {name: files, wait: {file: "/in/*.csv", stable: 10s}}
  - {name: each, needs: files, for_each: {items: lines(tasks.files.outputs.files), as: file, limit: 4}, lock: "db-${region}", command: x}
  - {name: ready, for_each: {items: [a, b]}, command: x, poll: {every: 30s, until: self.outputs.state == "done"}}
---
name: report
params: {ref: ""}
schedule: {cron: "0 1 1 * *", workdays: bank, shift: next}
trigger:
  - {all: [load, stock]}
  - {file: /in/*.csv, stable: 10s, lookback: 2h}
  - {webhook: {secret: HOOK, params: {ref: "body.commits[0].id"}}}
tasks: [{name: a, raise: {event: prices, dated: true}}]
