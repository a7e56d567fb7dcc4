#!/bin/sh
# Makes the tests' images on a Debian host, pulling none: reprise-base from Debian's packages,
# with systemd for the tests that boot it, and reprise-go from that and the Go on this host.
# It needs root and debootstrap, and keeps images that are already there.
set -eu

go_image=reprise-go:$(go env GOVERSION)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if ! docker run --rm --pull=never --network=none reprise-base test -x /bin/systemctl 2>/dev/null; then
  debootstrap --variant=minbase --include=systemd,procps bookworm "$scratch/root" >&2
  rm -rf "$scratch/root/var/cache/apt" "$scratch/root/var/lib/apt/lists" "$scratch/root/usr/share/doc"
  tar -C "$scratch/root" -c . | docker import - reprise-base >&2
fi
if ! docker image inspect "$go_image" >/dev/null 2>&1; then
  container=$(docker create reprise-base true)
  tar -C "$(go env GOROOT)" --exclude=./test --exclude=testdata --exclude='*_test.go' --transform='s,^\.,go,' -c . |
    docker cp - "$container:/usr/local"
  tar -C / -ch etc/ssl/certs/ca-certificates.crt | docker cp - "$container:/"
  # deploy/copy-build-cache.sh fills that cache.
  docker commit --change 'ENV PATH=/usr/local/go/bin:/usr/bin:/bin GOCACHE=/src/.gocache' "$container" "$go_image" >&2
  docker rm "$container" >&2
fi
echo "$go_image"
