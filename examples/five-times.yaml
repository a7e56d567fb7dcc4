# The count is replicated. If every node is killed after two runs, exactly three more follow.
# To count again from nought: reprise reset five-times
name: five-times
description: Run five times, whatever happens to the nodes
schedule:
  every: 20s
  times: 5
tasks:
  - name: count
    command: echo "run $REPRISE_RUN_ID"
