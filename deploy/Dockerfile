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
RUN install -d -m 700 /etc/reprise && install -d -o 7421 -g 7421 /var/lib/reprise/work \
 && echo 'reprise-tasks:x:7421:7421::/var/lib/reprise/work:/bin/sh' >> /etc/passwd && echo 'reprise-tasks:x:7421:' >> /etc/group
WORKDIR /var/lib/reprise/work
# The server is root so that it can run tasks as a user who cannot read its secret or its data.
ENV REPRISE_TASK_USER=7421 REPRISE_DATA_DIR=/var/lib/reprise/data REPRISE_SCRATCH_DIR=/var/lib/reprise/scratch
VOLUME /var/lib/reprise
EXPOSE 7420 7520
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["reprise", "ready"]
# No init is needed: the server's supervisor adopts and reaps whatever a task leaves behind.
ENTRYPOINT ["reprise"]
CMD ["server"]
