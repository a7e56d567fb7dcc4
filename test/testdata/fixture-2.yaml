# What TestWriteFixtures stores beside fixture.yaml, from format 2 on.
# OPENED is in the environment of the node that opens a fixture, and not of the one that wrote it.
{kind: folder, name: shop, owner: team@example.com, env: {SITE: north}, defaults: {retries: 2}, metrics: true}
---
{folder: shop, name: revised, tags: [second], tasks: [{name: a, command: '[ "$SITE $REPRISE_ATTEMPT" = "north 3" ]'}]}
---
folder: shop
name: remote
tasks: [{name: a, run_on: {role: db}, dir: "${REPRISE_RUN_DIR}", command: echo from the agent | tee proof, keep: [proof]}]
---
{name: answered, params: {url: ""}, tasks: [{name: a, http: {url: "${url}"}}]}
---
name: keeper
tasks:
  - {name: make, dir: "${REPRISE_RUN_DIR}", command: echo kept > proof, keep: [proof]}
  - {name: ask, needs: make, human: "Go on?"}
  - {name: use, needs: ask, command: 'grep kept "$REPRISE_RUN_DIR/proof"'}
---
{name: orders, tasks: [{name: a, command: "true"}]}
---
{name: stock, tasks: [{name: a, command: '[ "$OPENED" ]'}]}
---
{name: report, trigger: {all: [orders, stock]}, tasks: [{name: a, command: "true"}]}
---
{name: waiter, tasks: [{name: a, wait: {workflow: stock}}]}
---
{name: priced, tasks: [{name: a, wait: {event: prices, dated: true}}]}
---
name: fan
recovery: auto
recovery_delay: 100ms
priority: 5
tasks:
  - {name: each, for_each: {items: [a, b, c], limit: 1}, lock: db, command: '[ "$item" = a ] || [ "$OPENED" ] || sleep 600'}
---
{name: poller, tasks: [{name: a, command: '[ "$OPENED" ]', poll: {every: 10m}}]}
---
{name: mended, suspend_on_error: true, tasks: [{name: a, command: "false"}]}
---
# A file is remembered by its absolute path, and this one is the same on every Linux machine.
{name: inbox, trigger: {file: /proc/self/cwd/*.csv, stable: 100ms}, tasks: [{name: a, command: "true"}]}
---
{name: hooked, trigger: {webhook: {secret: HOOK}}, tasks: [{name: a, command: "true"}]}
---
{name: held, schedule: {every: 500ms, on_failure: hold}, tasks: [{name: a, command: "false"}]}
---
# This passes between the writing and the opening. With no mail server, the node only logs the notification.
name: punctual
deadline: {finish_by: "09:30"}
notifications: [{on: [deadline], email: ops@example.com}]
tasks: [{name: a, command: "true"}]
---
{name: zoned, schedule: {cron: "0 12 * * *", timezone: Asia/Tokyo, start: "2090-01-01T00:00:00Z"}, tasks: [{name: a, command: "true"}]}
