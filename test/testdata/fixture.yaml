# What TestWriteFixtures stores.
{kind: calendar, name: closed, dates: [2020-01-01..2099-12-31]}
---
{kind: pool, name: warehouse, limit: 2}
---
name: counted
schedule: {every: 200ms, times: 3, overlap: queue}
variables: {total: {type: int, persistent: true}}
tasks:
  - {name: a, pool: warehouse, command: 'echo rows=7 >> "$REPRISE_OUTPUT"'}
  - {name: b, needs: [a], set: {total: vars.total + 1}}
---
{name: continuous, schedule: {continuous: true, times: 2}, tasks: [{name: a, command: "true"}]}
---
{name: excluded, schedule: {every: 500ms, except: [closed]}, tasks: [{name: a, command: "true"}]}
---
folder: sales
name: nightly
schedule: {cron: "0 2 29 2 *", timezone: Europe/Berlin, jitter: 1m, missed: all}
tasks: [{name: a, command: "true"}]
---
name: weekly
schedule: {repeat: {weeks: 2, on: [mon], at: "09:00"}, start: "2090-01-01T00:00:00Z", times: 5}
tasks: [{name: a, command: "true"}]
---
{name: failed, params: {region: eu}, tasks: [{name: a, retries: 1, command: "echo no; exit 1"}]}
---
{name: recoverable, recovery: manual, tasks: [{name: a, command: '[ "$REPRISE_ATTEMPT" != 1 ] || exit 75'}]}
---
{name: suspended, suspend_on_error: true, tasks: [{name: a, command: '[ "$REPRISE_ATTEMPT" != 1 ]'}]}
---
{name: approval, tasks: [{name: a, human: "Go on?"}]}
---
{name: parent, tasks: [{name: a, workflow: approval}]}
---
{name: listener, tasks: [{name: a, wait: {event: arrived}}]}
---
{name: sleeper, tasks: [{name: a, wait: 3000d}]}
