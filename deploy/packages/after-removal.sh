#!/bin/sh
# The settings, the secret, the data and the user stay, even in a purge: they may be a cluster's last copy.
set -e

if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
fi
