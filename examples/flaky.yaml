# Retries cover a task's own errors. Every attempt is kept: see `reprise status RUN`.
name: flaky
description: Fail once, then succeed on the retry
tasks:
  - name: fetch
    retries: 2
    retry_delay: 1s
    command: |
      if [ "$REPRISE_ATTEMPT" = 1 ]; then
        echo "the server is busy" >&2
        exit 75
      fi
      echo "fetched"
