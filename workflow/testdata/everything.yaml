kind: calendar
name: holidays
description: Days without trade
dates: ['2027-12-25', 2027-12-27..2027-12-31]
---
kind: pool
name: warehouse
limit: 4
---
kind: folder
name: finance
description: The books
owner: finance@example.com
notifications:
  - on: [failure, at_risk]
    email: [finance@example.com]
env:
  BUCKET: books
run_on:
  zone: b
defaults:
  retries: 2
  timeout: 1h
---
name: close
folder: finance
defaults:
  idempotent: true
  retries: 0
  dir: /srv/${BUCKET}
tasks:
  - name: post
    command: ./post.sh
    idempotent: false
    retry_delay: 0s
    dir: ''
    secrets: []
    run_on: {}
---
name: nightly-load
folder: sales
description: Load yesterday's orders
schedule:
  cron: 0 2 * * *
  timezone: Europe/Berlin
  times: 5
  start: '2027-01-01'
  end: 2028-01-01 12:00
  jitter: 1m30s
  except: [holidays, '2027-05-01']
  missed: all
  missed_window: 7d
  grace: 0s
  overlap: queue
  on_start: true
  on_failure: hold
  paused: true
recovery: auto
max_recoveries: 0
recovery_delay: 500ms
suspend_on_error: true
deadline: 1d12h
notifications:
  - on: [failure, deadline]
    email: [ops@example.com]
  - on: [missed]
    slack: ${SLACK_URL}
    secrets: [SLACK_URL]
history:
  runs: 10
  age: 30d
metrics: true
params:
  batch: 500
  code: '007'
  dry: false
  ratio:
    type: float
    default: '0.5'
  region:
    default: eu
    choices: [eu, us]
variables:
  mark:
    type: time
    persistent: true
  total: 0
env:
  PATH: /usr/bin:/bin
run_on:
  zone: a
spread: true
tasks:
  - name: extract
    command: |
      ./extract.sh "$region"
      echo rows=3 >> "$REPRISE_OUTPUT"
    idempotent: true
    retries: 3
    retry_delay: 10s
    recoverable_exits: any
    timeout: 30m
    dir: data/${region}
    secrets: [TOKEN]
    pool: warehouse
    on_isolation: continue
    keep: [orders.csv, parts/*]
    user: etl
    container:
      image: etl:2027.03
      memory: 2GiB
      cpus: 0.5
      mounts: ['/srv/in:/in:ro']
  - name: count
    needs: [extract]
    set:
      total: vars.total + tasks.extract.outputs.rows
      mark: run.scheduled_at
  - name: choose
    needs: [count]
    decision:
      mode: inclusive
      branches:
        - when: vars.total > 0
          then: [load]
      default: [stop]
  - name: load
    needs: [choose]
    mapping:
      runner: dbt
      args: ['${extract_rows}']
    strategy: skip
    recoverable_exits: []
  - name: stop
    needs: [choose]
    terminate: true
  - name: refresh
    needs: [load, stop]
    join: any
    when: '!params.dry'
    http:
      url: http://127.0.0.1:9000/${region}
      method: PUT
      headers:
        Content-Type: application/json
      body: '{"run": "${REPRISE_RUN_ID}"}'
      expect: [200, 404]
    allow_failure: true
  - name: review
    human:
      prompt: Publish?
      inputs:
        reason:
          required: true
  - name: tell
    notify:
      webhook: https://example.com/hook
      subject: Done
      message: Loaded ${total}
    disabled: true
  - name: child
    workflow:
      name: default/report
      params:
        day: ${REPRISE_SCHEDULED_AT}
---
name: report
schedule:
  repeat:
    months: 1
    on: [last friday]
    at: 09:00
trigger: other
tasks:
  - name: list
    command: [ls, -l]
    recoverable_exits: [3, 4]
  - name: ping
    http: https://example.com
  - name: pause
    wait: 5m
  - name: file
    wait:
      file: ready.flag
      delete: true
  - name: signal
    raise: ready
  - name: ask
    human: Go on?
  - name: sub
    workflow: other
  - name: end
    terminate: No more
