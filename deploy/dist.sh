#!/bin/sh
# Builds static archives, .deb and .rpm packages and their checksums. Run it from the top of
# the checkout, as `make dist` does. PLATFORMS, VERSION and the folder DIST override the defaults.
set -eu

nfpm=github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
version=${VERSION:-$(git describe --tags --always --dirty 2>/dev/null || echo devel)}
dist=${DIST:-dist}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

build() {
  CGO_ENABLED=0 go build -trimpath -o "$1" \
    -ldflags "-s -w -X github.com/reprise/reprise/internal/version.Version=$version" ./cmd/reprise
}

# Package managers sort 1.2.0~rc1 before 1.2.0, and 1.2.0+3.gabc after it. A build with no tag sorts before all.
package_version=$(echo "$version" | sed -E 's/^v//; s/-([0-9]+)-g/+\1.g/; s/-dirty/+dirty/; s/-/~/g; /^[0-9]+\./!s/^/0~/')

build "$stage/native"
for shell in bash zsh fish; do
  "$stage/native" completion $shell >"$stage/completion.$shell"
done

mkdir -p "$dist"
rm -f "$dist"/reprise[-_]*
for platform in ${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}; do
  os=${platform%/*} arch=${platform#*/}
  name=reprise-$version-$os-$arch
  mkdir -p "$stage/$name/deploy/kubernetes"
  cp "$stage/native" "$stage/$name/reprise" # go build keeps it if it is the right one
  (export GOOS="$os" GOARCH="$arch" && build "$stage/$name/reprise")
  cp -R README.md docs "$stage/$name"
  cp -R deploy/systemd deploy/prometheus deploy/grafana "$stage/$name/deploy"
  cp deploy/kubernetes/reprise.yaml "$stage/$name/deploy/kubernetes"
  tar -C "$stage" -czf "$dist/$name.tar.gz" "$name"
  [ "$os" = linux ] || continue
  for format in deb rpm; do
    ARCH=$arch VERSION=$package_version BINARY=$stage/$name/reprise COMPLETION=$stage/completion \
      go run "$nfpm" package --config deploy/packages/nfpm.yaml --packager $format --target "$dist" >&2
  done
done
cd "$dist"
if command -v sha256sum >/dev/null; then sha256sum -- reprise[-_]*; else shasum -a 256 -- reprise[-_]*; fi >SHA256SUMS
cat SHA256SUMS
