#!/bin/sh
# Boots systemd as process 1 of a test's container, which needs no added capability. systemd gets
# a user namespace of its own, in which it may mount and make control groups, but has no power
# over the host's kernel. /proc/sys and /sys stay read-only.
set -eu

case ${1:-} in
"")
  # Only a process outside the namespace may give it more users than one.
  (
    until [ "$(readlink /proc/1/ns/user)" != "$(readlink /proc/self/ns/user)" ]; do sleep 0.05; done
    for map in gid_map uid_map; do echo 0 0 65536 >/proc/1/$map; done
  ) &
  exec unshare --user "$0" await-users
  ;;
await-users)
  until grep -q . /proc/self/uid_map; do sleep 0.05; done
  exec unshare --mount --cgroup "$0" boot
  ;;
boot)
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  exec env container=docker /lib/systemd/systemd
  ;;
esac
