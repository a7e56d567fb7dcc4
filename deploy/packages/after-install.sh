#!/bin/sh
# Nothing is started or reloaded here: a cluster is upgraded one node at a time, when its operator chooses.
set -e

systemd-sysusers reprise.conf
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  if systemctl --quiet is-active reprise; then
    echo "The earlier server is still running. To change over and keep its tasks: systemctl reload reprise"
  fi
  if systemctl --quiet is-active reprise-agent; then
    echo "The earlier agent is still running. To change over: systemctl restart reprise-agent"
  fi
fi
