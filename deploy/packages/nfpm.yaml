# The .deb and .rpm packages. deploy/dist.sh sets the variables.
name: reprise
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: admin
maintainer: The Reprise project
homepage: https://github.com/reprise/reprise
description: Highly available workflow scheduler
depends: [systemd]
umask: 0o022
contents:
  - {src: "${BINARY}", dst: /usr/bin/reprise, expand: true, file_info: {mode: 0o755}}
  - {src: deploy/systemd/*.service, dst: /usr/lib/systemd/system/, file_info: {mode: 0o644}}
  - {src: deploy/systemd/sysusers.conf, dst: /usr/lib/sysusers.d/reprise.conf, file_info: {mode: 0o644}}
  - {dst: /etc/reprise, type: dir, file_info: {mode: 0o700}}
  - {src: "${COMPLETION}.bash", dst: /usr/share/bash-completion/completions/reprise, expand: true}
  - {src: "${COMPLETION}.fish", dst: /usr/share/fish/vendor_completions.d/reprise.fish, expand: true}
  - {src: "${COMPLETION}.zsh", dst: /usr/share/zsh/vendor-completions/_reprise, expand: true, packager: deb}
  - {src: "${COMPLETION}.zsh", dst: /usr/share/zsh/site-functions/_reprise, expand: true, packager: rpm}
  - {src: docs, dst: /usr/share/doc/reprise, type: tree}
  - {src: deploy/prometheus/alerts.yaml, dst: /usr/share/reprise/alerts.yaml}
  - {src: deploy/grafana/dashboard.json, dst: /usr/share/reprise/dashboard.json}
scripts:
  postinstall: deploy/packages/after-install.sh
  preremove: deploy/packages/before-removal.sh
  postremove: deploy/packages/after-removal.sh
overrides:
  deb:
    depends: [systemd, procps] # for kill
    recommends: [ca-certificates]
