package cli

import (
	"github.com/spf13/pflag"

	"github.com/reprise/reprise/internal/exec/host"
	"github.com/reprise/reprise/internal/exec/runner"
)

// addTaskFlags adds the flags that a server and an agent share.
func addTaskFlags(f *pflag.FlagSet, c *host.Settings) {
	f.DurationVar(&c.Lease, "lease", c.Lease, "how long a silent node keeps its tasks; at least 3s")
	f.IntVar(&c.Slots, "slots", c.Slots, "tasks that may execute here at once; with 0, a server only votes")
	f.Var((*sizeFlag)(&c.MinFree), "min-free", "take no new task, copy or kept file while the disk has less free")
	f.Var(&pairsFlag{pairs: &c.Labels, separator: ","}, "label", "a label for run_on, as `name=value`; repeatable")
	f.BoolVar(&c.Reserved, "reserved", false, "take only tasks whose run_on names one of this node's labels")
	f.Var(&pairsFlag{pairs: &c.Runners}, "runner", "a runner for mapping tasks, as `name=command`; repeatable")
	f.StringVar(&c.WorkDir, "work-dir", "", "`folder` in which tasks run (default: the current one)")
	f.StringVar(&c.SecretsDir, "secrets-dir", "", "`folder` with one file for each secret")
	f.StringVar(&c.TaskUser, "task-user", "", "run commands as `user[:group]`; needs root")
	f.StringSliceVar(&c.Isolation.AllowUsers, "allow-user", nil, "let a folder's tasks run as a user, as `folder=user`; repeatable, and the first is the folder's default; needs root")
	f.StringSliceVar(&c.Isolation.AllowContainers, "allow-containers", nil, "let a folder's tasks run in containers, with a path that they may mount, as `folder[=path[:ro]]`; repeatable")
	f.StringVar(&c.Isolation.ContainerEngine, "container-engine", "", "the `program` that runs containers (default: docker, or else podman)")
	f.StringVar(&c.Isolation.ScratchDir, "scratch-dir", "", "`folder` for the run folders of tasks that run as other users (default: a temporary one)")
	f.IntVar(&c.TaskNice, "task-nice", c.TaskNice, "lower the priority of commands, from 0 to 19")
	f.DurationVar(&c.KillGrace, "kill-grace", runner.DefaultKillGrace, "time between TERM and KILL")
	f.DurationVar(&c.Linger, "linger", c.Linger, "how long what a command leaves running may go on after it")
	f.DurationVar(&c.ShutdownTimeout, "shutdown-timeout", c.ShutdownTimeout, "how long SIGTERM waits for this node's tasks")
	f.StringVar(&c.SMTP.Addr, "smtp-addr", "", "`host:port` of the mail server")
	f.StringVar(&c.SMTP.From, "smtp-from", "", "sender `address` (default reprise@localhost)")
	f.StringVar(&c.SMTP.User, "smtp-user", "", "user name for the mail server")
	f.StringVar(&c.SMTP.Password, "smtp-password", "", "its password; best given in the environment")
	f.StringVar((*string)(&c.SMTP.TLS), "smtp-tls", "", "`policy`: opportunistic, required, implicit or none (default: implicit on port 465, else opportunistic)")
	f.StringVar(&c.SMTP.CAFile, "smtp-ca-file", "", "certificate `file` of the authority that signs the mail server's certificate (default: the system's)")
}
