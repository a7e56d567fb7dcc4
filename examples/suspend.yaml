# When a task fails, the other branch finishes and the run waits for you, however long
# that takes. `reprise recover RUN` runs the failed task again and goes on through the join.
name: month-end
folder: finance
description: Stop at an error and wait to be recovered
suspend_on_error: true
tasks:
  - name: close-ledger
    command: echo "ledger closed"
  - name: convert-currencies
    needs: [close-ledger]
    # This stands for a fault that you would fix: only the first attempt fails.
    command: |
      echo "reading exchange rates"
      if [ "$REPRISE_ATTEMPT" = 1 ]; then
        echo "error: no rate for CHF" >&2
        exit 1
      fi
      echo "converted"
  - name: accrue-interest
    needs: [close-ledger]
    command: echo "interest accrued"
  - name: report
    needs: [convert-currencies, accrue-interest]
    command: echo "report written"
