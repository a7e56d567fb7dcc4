# The smallest useful workflow. With no schedule, it runs when you start it:
#   reprise start hello --param who=you --wait
name: hello
description: Greet someone
params:
  who: world
tasks:
  - name: greet
    # A parameter arrives as an environment variable, so its text is never run as shell.
    command: echo "Hello, $who, from node $REPRISE_NODE"
