# Three secured nodes on one host, with their APIs at https://localhost:7421 to 7423:
#   docker compose -f deploy/compose.yaml up --build -d
#   docker compose -f deploy/compose.yaml exec n1 reprise cluster status
x-node: &node
  image: ${REPRISE_IMAGE:-reprise:local}
  restart: unless-stopped
  # What the server needs to run tasks as another user. Tasks get none of it.
  cap_drop: [ALL]
  cap_add: [CHOWN, DAC_OVERRIDE, FOWNER, KILL, SETGID, SETUID]
  security_opt: ["no-new-privileges:true"]
  # Longer than --shutdown-timeout and --kill-grace together.
  stop_grace_period: 50s
  depends_on:
    secret: {condition: service_completed_successfully}
  environment:
    REPRISE_PEERS: n1=n1:7520,n2=n2:7520,n3=n3:7520
    REPRISE_HTTP_ADDR: 0.0.0.0:7420
    REPRISE_RAFT_ADDR: 0.0.0.0:7520
    REPRISE_CLUSTER_SECRET_FILE: /etc/reprise/cluster.secret
    REPRISE_LEASE: ${REPRISE_LEASE:-30s}
    # For the health check, and for commands run with exec.
    REPRISE_SERVER: https://localhost:7420

services:
  # Makes the cluster secret on the first start.
  secret:
    image: ${REPRISE_IMAGE:-reprise:local}
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    entrypoint: [sh, -c, "test -e /etc/reprise/cluster.secret || reprise secret generate /etc/reprise/cluster.secret"]
    healthcheck: {disable: true}
    network_mode: none
    volumes: ["secret:/etc/reprise"]
  n1:
    <<: *node
    command: server --node-id n1 --advertise-url https://localhost:${PORT1:-7421}
    ports: ["127.0.0.1:${PORT1:-7421}:7420"]
    volumes: ["n1:/var/lib/reprise", "secret:/etc/reprise:ro"]
  n2:
    <<: *node
    command: server --node-id n2 --advertise-url https://localhost:${PORT2:-7422}
    ports: ["127.0.0.1:${PORT2:-7422}:7420"]
    volumes: ["n2:/var/lib/reprise", "secret:/etc/reprise:ro"]
  n3:
    <<: *node
    command: server --node-id n3 --advertise-url https://localhost:${PORT3:-7423}
    ports: ["127.0.0.1:${PORT3:-7423}:7420"]
    volumes: ["n3:/var/lib/reprise", "secret:/etc/reprise:ro"]

volumes:
  secret:
  n1:
  n2:
  n3:
