// Package supervisor runs a node's commands from a separate process, so that they
// end when they should even if the server is killed or frozen.
//
// The supervisor is the server's own binary, started again in a session of its own;
// ps shows it as "reprise __supervisor". It ignores SIGINT, SIGTERM and SIGHUP. Each
// command gets a process group, which is killed:
//
//   - when the command's first process ends, so a task cannot leave a daemon behind;
//   - when the server asks, with TERM and, after a grace, KILL;
//   - when the lease runs out, unless the command may outlive it;
//   - when the server exits, however it does. A reload is an exec, and so no exit.
//
// If the supervisor is killed, the server kills its commands and starts another. If
// both are, Linux kills each command's first process, and the rest run on until a
// server next starts on that data folder. A service manager or a container, which
// ends a whole cgroup, closes that gap.
//
// On Linux a process that leaves its group (setsid, a double fork) is adopted by the
// supervisor and recognised by REPRISE_SUPERVISION in its environment, so it ends with
// its command. One that also hides its environment is killed once every command that
// might have started it has ended, and is not found if the supervisor is killed. On
// macOS a process that leaves its session is not followed at all. Nowhere can a process
// be killed that the server's user may not signal, such as one under sudo, or that
// another service started on the command's behalf.
package supervisor
