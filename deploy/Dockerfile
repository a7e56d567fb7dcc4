# From the top of the checkout: docker build -f deploy/Dockerfile -t reprise .
# Commands run inside this image, so choose a RUNTIME_IMAGE that has the tools they need.
ARG BUILD_IMAGE=golang:1.26-bookworm
ARG RUNTIME_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
ARG VERSION=
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /reprise \
      -ldflags "-s -w -X github.com/reprise/reprise/internal/version.Version=${VERSION}" ./cmd/reprise

FROM ${RUNTIME_IMAGE}
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /reprise /usr/local/bin/reprise
RUN mkdir -p /var/lib/reprise/work /etc/reprise && chown -R 7420:7420 /var/lib/reprise /etc/reprise
USER 7420:7420
WORKDIR /var/lib/reprise/work
ENV HOME=/var/lib/reprise/work REPRISE_DATA_DIR=/var/lib/reprise/data
VOLUME /var/lib/reprise
EXPOSE 7420 7520
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["reprise", "ready"]
# No init is needed: the server's supervisor adopts and reaps whatever a task leaves behind.
ENTRYPOINT ["reprise"]
CMD ["server"]
