package cli

import "testing"

func TestADrainNamesTheRunsThatItWaitsFor(t *testing.T) {
	term := terminalWithNode(t)
	term.apply(`{name: w, suspend_on_error: true, tasks: [{name: a, command: "false"}]}`)
	id := term.start("w")
	term.fails(exitFailure, "wait", id)
	drain := term.background("", "cluster", "drain", "n1", "--wait")
	drain.stderr.await("run " + id + " of default/w is suspended")
	term.ok("cancel", id)
	drain.exits(exitSuccess).stdout.shows("nothing left")
}
