# A warehouse load in miniature, with echo and sleep in place of the work. It shows a
# calendar, a pool, outputs, a decision, a watermark and automatic recovery.
#   reprise start sales/nightly-load --wait
kind: calendar
name: holidays
description: Days without trade
dates: [2030-01-01, 2030-12-24..2030-12-26]
---
kind: pool
name: warehouse
description: Connections that the warehouse allows
limit: 2
---
name: nightly-load
folder: sales
description: Load yesterday's orders into the warehouse
schedule:
  cron: "0 2 * * *"
  timezone: Europe/Berlin
  except: [holidays]
  missed: latest # after an outage, load once
recovery: auto # if a node dies, its task runs again and what succeeded stays
params:
  region: {default: eu, choices: [eu, us]}
variables:
  loaded_until: {type: time, persistent: true} # kept from one successful run to the next
tasks:
  - name: check-sources
    command: echo "loading $region since $loaded_until"

  # What a task writes to $REPRISE_OUTPUT reaches later tasks as <task>_<key>.
  - name: extract-orders
    needs: [check-sources]
    command: sleep 3; echo "read 1200 orders"; echo "rows=1200" >> "$REPRISE_OUTPUT"
    timeout: 30m
    retries: 3
    retry_delay: 10s
  - name: extract-customers
    needs: [check-sources]
    command: sleep 2; echo "read 310 customers"
  - name: extract-products
    needs: [check-sources]
    command: sleep 1; echo "read 85 products"

  # The pool lets two of these three run at once.
  - name: stage-orders
    needs: [extract-orders]
    pool: warehouse
    command: sleep 2; echo "staged $extract_orders_rows orders"
  - name: load-customers
    needs: [extract-customers]
    pool: warehouse
    command: sleep 3; echo "customers loaded"
  - name: load-products
    needs: [extract-products]
    pool: warehouse
    command: sleep 3; echo "products loaded"

  - name: any-orders
    needs: [stage-orders, load-customers, load-products]
    decision:
      branches:
        - when: tasks["extract-orders"].outputs.rows > 0
          then: [load-facts]
      default: [note-quiet-day]
  - name: load-facts
    needs: [any-orders]
    pool: warehouse
    command: sleep 3; echo "facts loaded"
  - name: note-quiet-day
    needs: [any-orders]
    command: echo "no orders today"

  - name: move-watermark
    needs: [load-facts, note-quiet-day]
    join: any
    set:
      loaded_until: run.scheduled_at
  - name: refresh-reports
    needs: [move-watermark]
    allow_failure: true
    command: sleep 1; echo "reports refreshed"
