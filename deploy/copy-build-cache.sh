#!/bin/sh
# Copies into the folder $1 the part of this host's Go build cache that the Dockerfile's build
# can use, so that the tests compile the product once. Go checks every entry against its
# source, and compiles whatever is missing.
set -eu

outputs=$(CGO_ENABLED=0 go list -trimpath -deps -export -f '{{.Export}}' ../cmd/reprise | grep -o '[0-9a-f]\{64\}')
mkdir -p "$1"
cd "$(go env GOCACHE)"
{
  echo "$outputs" | sed -E 's,(..).*,\1/&-d,'
  grep -rlF --include='*-a' "$outputs" .
} | xargs cp --parents -t "$1"
