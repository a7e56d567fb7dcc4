name: load-files
description: Load however many files arrived, five at a time, each once
recovery: auto # if a node dies, the items that it was loading run again
params:
  inbox: inbox
  target: target
  pause: "0.2" # seconds for each file, in place of a real load
tasks:
  # The sender writes READY last.
  - name: arrive
    wait: {file: "${inbox}/READY"}
    timeout: 2h

  - name: list
    needs: [arrive]
    command: |
      set -e
      mkdir -p "$target"
      { echo 'files<<END'; find "$inbox/" -name '*.csv' | sort; echo END; } >> "$REPRISE_OUTPUT"

  # An item that is cut off runs again with the same idempotency key. So it writes under that key,
  # and by a rename: the target never has half a file, and a second attempt replaces the first.
  - name: load
    needs: [list]
    for_each: {items: lines(tasks.list.outputs.files), as: file, limit: 5}
    command: |
      set -e
      part="$target/.$REPRISE_IDEMPOTENCY_KEY.part"
      trap 'rm -f "$part"' EXIT
      awk -F, '
        { sub(/\r$/, "") }
        NR == 1 || $0 == "" { next }
        NF != 2 || $2 !~ /^[0-9]+$/ { print "line " NR " is not an order and an amount: " $0 | "cat >&2"; exit 1 }
        { print }' < "$file" > "$part"
      echo "rows=$(($(wc -l < "$part")))" >> "$REPRISE_OUTPUT"
      sleep "$pause"
      mv "$part" "$target/$REPRISE_IDEMPOTENCY_KEY.csv"

  - name: total
    needs: [load]
    set:
      rows: sum(tasks.load.items, int(#.rows))
variables:
  rows: 0
