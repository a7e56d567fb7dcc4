# A continuous workflow starts its next run when the last one ends, and never has two at once.
name: consumer
description: Work through a queue without a break
schedule:
  continuous: true
history:
  runs: 50
tasks:
  - name: consume
    command: |
      for batch in 1 2 3 4 5 6 7 8 9 10; do
        echo "batch $batch on $REPRISE_NODE"
        sleep 2
      done
