package supervisor

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"
)

const leftoversNamed = 5

// linger gives what a command leaves behind its time to finish, and then has it killed.
func (k *keeper) linger(j *job) {
	ends := time.Now().Add(j.command.Linger)
	var left bool
	var strays []int
	k.await(func() bool {
		over := !k.lingers(j) || time.Now().After(ends)
		left, strays = j.exit.CutShort, k.straysOf(j)
		return over
	})
	if !left {
		return
	}
	names := nameProcesses(j.pid, strays) // it can block, so not under mu
	k.mu.Lock()
	defer k.mu.Unlock()
	j.exit.Leftovers = names
	if j.signal == 0 {
		k.stop(j, Exited, 0)
	}
}

// lingers reports whether a job whose leader is gone has other processes, and no signal is
// due. If it has none it is over, and no later stop changes its ending. A sweep must precede it.
func (k *keeper) lingers(j *job) bool {
	if j.signal != 0 {
		return false
	}
	j.exit.CutShort = deliver(-j.pid, 0) || len(k.straysOf(j)) > 0
	if !j.exit.CutShort {
		j.signal = syscall.SIGKILL
	}
	return j.exit.CutShort
}

func nameProcesses(group int, others []int) string {
	table, _ := processTable() // they are killed all the same
	var names []string
	for _, p := range table {
		if !p.zombie && (p.group == group || slices.Contains(others, p.pid)) {
			names = append(names, fmt.Sprintf("%s (pid %d)", p.name, p.pid))
		}
	}
	if more := len(names) - leftoversNamed; more > 0 {
		names = append(names[:leftoversNamed], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}
