// Reprise is a highly available workflow scheduler: its server and its command line.
package main

import (
	"os"

	"github.com/reprise/reprise/internal/cli"
	"github.com/reprise/reprise/internal/exec/container"
	"github.com/reprise/reprise/internal/exec/supervisor"
)

func main() {
	supervisor.MainIfRequested()
	container.MainIfRequested()
	os.Exit(cli.Main(os.Args))
}
