# A batch night: three loads, a report that needs them all by 05:00, and a close on the fourth working day.
#   reprise forecast --folder night
#   reprise dates night/report
#   touch /tmp/stock-is-down; reprise rerun night/stock --date yesterday --downstream --wait
#   reprise why night/report --date yesterday
#   rm /tmp/stock-is-down; reprise rerun night/stock --date yesterday --downstream --wait
kind: calendar
name: bank
description: Days on which the banks are closed
dates: [2027-01-01, 2027-03-26, 2027-03-29, 2027-12-27, 2027-12-28]
---
name: orders
folder: night
description: Load the day's orders
schedule: {cron: "0 1 * * *", missed: all}
recovery: auto
tasks:
  - name: load
    command: sleep 2; echo "loaded the orders of $REPRISE_DATE, since $REPRISE_PREVIOUS_AT"
---
name: stock
folder: night
description: Load the day's stock
schedule: {cron: "0 1 * * *", missed: all}
recovery: auto
tasks:
  - name: load
    command: sleep 1; test ! -e /tmp/stock-is-down && echo "loaded the stock of $REPRISE_DATE"
---
name: prices
folder: night
description: Load the day's prices
schedule: {cron: "0 1 * * *", missed: all}
recovery: auto
tasks:
  - name: load
    command: sleep 1; echo "loaded the prices of $REPRISE_DATE"
---
name: report
folder: night
description: Report on the day, once all three loads have succeeded for it
trigger: {all: [orders, stock, prices]}
deadline: {finish_by: "05:00"}
notifications:
  - {on: [at_risk, deadline], email: ops@example.com}
recovery: auto
tasks:
  - name: build
    command: sleep 2; echo "reported on $REPRISE_DATE"
---
name: close
folder: night
description: Close the month on the fourth working day, after that day's report
schedule:
  repeat: {months: 1, on: 4th workday, at: "06:00"}
  workdays: bank
recovery: auto
tasks:
  - name: report
    wait: {workflow: report}
    timeout: 12h
  - name: close
    needs: [report]
    command: sleep 1; echo "closed the month on $REPRISE_DATE"
