// Package supervisor runs a node's commands from a separate process, so that they
// end when they should even if the server is killed or frozen.
//
// The supervisor is the server's own binary, started again in a session of its own;
// ps shows it as "reprise __supervisor". It ignores SIGINT, SIGTERM and SIGHUP. Each
// command gets a process group, which is killed:
//
//   - a linger after the command's first process ends, so a task cannot leave a daemon behind;
//   - when the server asks, with TERM and, after a grace, KILL;
//   - when the lease runs out, unless the command may outlive it;
//   - when the server exits, however it does. A reload is an exec, and so no exit;
//   - on Linux, by the kernel when the supervisor dies.
//
// A container is beyond any group, and ends in the same cases by its Tether.
//
// If the supervisor dies, the server kills what is left of its commands and starts
// another. If the server is gone too, the next one on that data folder does.
//
// On Linux a process that leaves its group (setsid, a double fork) is adopted by the
// supervisor and recognised by REPRISE_SUPERVISION in its environment or by a descriptor
// of the command's output, so it ends with its command. One that has neither is killed
// once every command that might have started it has ended. docs/tasks.md lists what
// can escape.
package supervisor
