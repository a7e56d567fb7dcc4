name: csv-load
description: Load a CSV file into SQLite, going on in mid-file after a crash
recovery: auto
params:
  file: examples/csv-load/orders.csv
  database: orders.db
tasks:
  - name: load
    mapping: {runner: csv-load, name: orders, args: ["--", "${file}", "${database}"]}
    idempotent: true
  - name: report
    needs: [load]
    command: echo "$load_rows rows; the last attempt began after row $load_resumed_at"
