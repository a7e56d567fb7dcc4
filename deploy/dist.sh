#!/bin/sh
# Builds static archives and their checksums in dist/. Run it from the top of the checkout,
# as `make dist` does. PLATFORMS and VERSION override the defaults.
set -eu

version=${VERSION:-$(git describe --tags --always --dirty 2>/dev/null || echo devel)}
rm -rf dist
for platform in ${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}; do
  name=reprise-$version-${platform%/*}-${platform#*/}
  mkdir -p "dist/$name/deploy"
  GOOS=${platform%/*} GOARCH=${platform#*/} CGO_ENABLED=0 go build -trimpath -o "dist/$name/reprise" \
    -ldflags "-s -w -X github.com/reprise/reprise/internal/version.Version=$version" ./cmd/reprise
  cp -R README.md docs "dist/$name"
  cp -R deploy/systemd deploy/kubernetes deploy/prometheus deploy/grafana "dist/$name/deploy"
  tar -C dist -czf "dist/$name.tar.gz" "$name"
  rm -r "dist/$name"
done
cd dist
if command -v sha256sum >/dev/null; then sha256sum -- *.tar.gz; else shasum -a 256 -- *.tar.gz; fi >SHA256SUMS
cat SHA256SUMS
