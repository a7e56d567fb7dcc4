// Command count prints how many rows a database's orders table has, and how many distinct ids.
// The tests of the main module run it, since that module has no SQLite driver.
package main

import (
	"database/sql"
	"fmt"
	"log"
	"os"

	_ "modernc.org/sqlite"
)

func main() {
	db, err := sql.Open("sqlite", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	var rows, distinct int
	if err := db.QueryRow("SELECT count(*), count(DISTINCT id) FROM orders").Scan(&rows, &distinct); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d rows, %d distinct", rows, distinct)
}
