# `missed: all` runs every occurrence, also those that fall due while no node is up.
# Kill the leader, then look for a gap or a double: reprise runs heartbeat
name: heartbeat
description: Tick every five seconds, and catch up after an outage
schedule:
  every: 5s
  missed: all
  overlap: allow
history:
  runs: 100
tasks:
  - name: tick
    command: echo "the tick for $REPRISE_SCHEDULED_AT ran on $REPRISE_NODE"
