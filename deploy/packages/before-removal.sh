#!/bin/sh
set -e

# This also runs in an upgrade. For a removal, dpkg passes "remove" and rpm passes 0.
case $1 in
remove | 0)
  systemctl disable reprise reprise-agent
  if [ -d /run/systemd/system ]; then
    systemctl stop reprise reprise-agent
  fi
  ;;
esac
