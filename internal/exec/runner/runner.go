// Package runner performs one attempt of a task on this node: a command, a mapping,
// an HTTP request, a wait for a file, or a notification.
//
// Commands inherit the server's environment, without any REPRISE_* variable or
// CREDENTIALS_DIRECTORY, and run under package supervisor. Unless a task user is set
// they have the server's own rights, and so can read its data and secrets folders.
//
// The values of a task's secrets are masked in its output, tail, message, outputs and
// checkpoints. An output or checkpoint that held a secret is therefore stored changed.
//
// An HTTP task speaks HTTP/1.1, heeds HTTP_PROXY, HTTPS_PROXY and NO_PROXY, follows
// no redirect, and sends its request at most once for each attempt.
package runner

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/reprise/reprise/internal/exec/container"
	"github.com/reprise/reprise/internal/exec/supervisor"
	"github.com/reprise/reprise/internal/exec/watch"
	"github.com/reprise/reprise/internal/notify"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/store/offsite"
	"github.com/reprise/reprise/internal/store/output"
)

// DefaultKillGrace is the default of Config.KillGrace.
const DefaultKillGrace = 10 * time.Second

// Config describes the node. Only DataDir is required.
type Config struct {
	NodeID string
	// DataDir gets the folders "output", "attempts", "runs" and "containers", and the supervisor's lock.
	DataDir string
	// WorkDir is where tasks run; it is created if need be. The default is the current folder.
	WorkDir    string
	SecretsDir string
	// Runners maps a name to a shell command. A mapping's arguments arrive as "$@",
	// which is appended unless the command uses $@, $* or $1 to $9 itself.
	Runners map[string]string
	// TaskUser runs commands as "user" or "user:group", by name or number. It needs a
	// server that runs as root, and it closes DataDir to everyone else.
	TaskUser string
	Isolation
	// Nice lowers the priority of commands, from 0 to 19.
	Nice int
	// KillGrace is the time between TERM and KILL.
	KillGrace time.Duration
	// Linger is how long what a command leaves running may go on after it.
	Linger time.Duration
	SMTP   notify.SMTP
	Logger *slog.Logger
	// MinFree, Cluster, Forwards and Archive are those of the output.Config.
	MinFree  int64
	Cluster  output.Cluster
	Forwards bool
	Archive  offsite.Store
	// Inherited is set after a reload. Each of its commands must be given to Resume.
	Inherited *Inheritance
}

// Runner performs attempts, any number at once. It starts none before ExtendLease is called.
type Runner struct {
	config Config
	// user is nil for the server's own, and then no folder has users. Those are in the order of their grant.
	user        *taskUser
	folderUsers map[string][]*taskUser
	grants      model.Grants
	engine      *container.Engine // nil unless containers are allowed
	environment map[string]string
	supervisor  *supervisor.Supervisor
	scratch     *scratch
	inputs      inputFolders
	runs        *runFolders
	lookups     lookups
	diskOf      func(*taskUser) watch.Disk
	outputs     *output.Store
	notifier    *notify.Sender
	transport   *http.Transport
	inFlight    inFlight
	closeOnce   sync.Once
	detached    bool

	inherited inherited
}

// Check reports what New would refuse in the settings. It changes nothing.
func (c Config) Check() error {
	_, err := configure(c)
	return err
}

// CreateFolders makes the data and work folders, as New would.
func (c Config) CreateFolders() error {
	w, err := configure(c)
	if err != nil {
		return err
	}
	return w.prepareFolders()
}

func configure(config Config) (*Runner, error) {
	if config.DataDir == "" {
		return nil, errors.New("a worker needs a data folder")
	}
	if config.Nice < 0 || config.Nice > 19 {
		return nil, fmt.Errorf("the niceness of tasks must be from 0 to 19, not %d", config.Nice)
	}
	if config.Linger < 0 {
		return nil, fmt.Errorf("--linger cannot be negative, as %s is", config.Linger)
	}
	config.KillGrace = cmp.Or(config.KillGrace, DefaultKillGrace)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	r := &Runner{config: config, transport: newTransport(), lookups: newLookups(), diskOf: (*taskUser).disk}
	err := r.readIsolation()
	if err != nil {
		return nil, err
	}
	r.environment = inheritedEnvironment()
	r.notifier, err = notify.New(config.SMTP, config.SecretsDir)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// New returns once no process of an earlier server on the same DataDir is alive, but for
// those that it inherits. The program must have called supervisor.MainIfRequested.
func New(config Config) (*Runner, error) {
	r, err := configure(config)
	if err != nil {
		return nil, err
	}
	if err := r.prepareFolders(); err != nil {
		return nil, err
	}
	r.warnOfOpenSecrets()
	supervision := supervisor.Config{Dir: r.config.DataDir}
	if inherited := r.config.Inherited; inherited != nil {
		r.config.Inherited = nil // it holds secrets
		if err := r.openFolders(inherited); err != nil {
			return nil, err
		}
		r.inherit(inherited, supervision)
		return r, nil
	}
	r.supervisor, err = supervisor.New(supervision, r.config.Logger)
	if err != nil {
		return nil, err
	}
	if err := r.openFolders(nil); err != nil {
		r.supervisor.Close()
		return nil, err
	}
	return r, nil
}

func (r *Runner) openFolders(inherited *Inheritance) (err error) {
	if err := r.openEngine(inherited != nil); err != nil {
		return err
	}
	c := &r.config
	openScratch, scratchParent := newScratch, ""
	var suspended []uint64
	if inherited != nil {
		openScratch, suspended = inheritScratch, inherited.tokens()
	}
	runsParent := c.DataDir
	if r.user != nil {
		scratchParent = cmp.Or(c.ScratchDir, os.TempDir())
	}
	r.scratch, err = openScratch(filepath.Join(c.DataDir, "attempts"), scratchParent)
	if err != nil {
		return fmt.Errorf("prepare the folder for attempts' files: %w", err)
	}
	if r.user != nil { // who cannot enter the data folder
		runsParent = cmp.Or(c.ScratchDir, r.scratch.dir)
	}
	r.runs, err = openRunFolders(filepath.Join(runsParent, runsFolder), c.MinFree)
	if err != nil {
		return errors.Join(fmt.Errorf("prepare the folder for runs: %w", err), r.scratch.close())
	}
	r.outputs, err = output.Open(output.Config{
		Dir: filepath.Join(c.DataDir, "output"), Suspended: suspended, MinFree: c.MinFree, Cluster: c.Cluster, Forwards: c.Forwards, Archive: c.Archive, Logger: c.Logger,
	})
	if err != nil {
		return errors.Join(err, r.scratch.close())
	}
	return nil
}

func (r *Runner) prepareFolders() (err error) {
	c := &r.config
	c.DataDir, err = filepath.Abs(c.DataDir)
	if err != nil {
		return err
	}
	c.WorkDir, err = filepath.Abs(c.WorkDir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.DataDir, 0o700); err != nil {
		return fmt.Errorf("create the data folder: %w", err)
	}
	_, missing := os.Stat(c.WorkDir)
	if err := os.MkdirAll(c.WorkDir, 0o755); err != nil {
		return fmt.Errorf("create the work folder: %w", err)
	}
	if r.user == nil {
		return nil
	}
	if relative, err := filepath.Rel(c.DataDir, c.WorkDir); err == nil && filepath.IsLocal(relative) {
		return fmt.Errorf("the task user cannot enter the data folder, so --work-dir %s must be outside it", c.WorkDir)
	}
	if missing != nil {
		if err := os.Chown(c.WorkDir, int(r.user.ids.Uid), int(r.user.ids.Gid)); err != nil {
			return err
		}
	}
	if closed := r.user.firstClosed(c.WorkDir); closed != "" {
		// Only a warning, as an access list may open it, and tasks may each name another folder.
		c.Logger.Warn("the task user may be unable to reach the work folder; chmod o+x the closed one", "work", c.WorkDir, "closed", closed)
	}
	return errors.Join(os.Chmod(c.DataDir, 0o700), r.prepareScratchDir())
}

func (r *Runner) prepareScratchDir() (err error) {
	c := &r.config
	if c.ScratchDir == "" {
		return nil
	}
	c.ScratchDir, err = filepath.Abs(c.ScratchDir)
	if err != nil {
		return err
	}
	if err := makePassage(c.ScratchDir); err != nil {
		return fmt.Errorf("--scratch-dir: %w", err)
	}
	if closed := r.user.firstClosed(c.ScratchDir); closed != "" {
		return fmt.Errorf("tasks cannot reach --scratch-dir %s, as %s is closed to them", c.ScratchDir, closed)
	}
	return nil
}

// Close kills whatever still runs, without a grace, and waits for every Run to return.
func (r *Runner) Close() (err error) {
	r.closeOnce.Do(func() {
		r.inFlight.close()
		r.supervisor.Close()
		r.inFlight.running.Wait()
		r.transport.CloseIdleConnections()
		err = r.outputs.Close()
		if r.detached {
			r.scratch.release()
		} else {
			err = errors.Join(err, r.scratch.close())
		}
	})
	return err
}

// Outputs returns the store of what attempts print and keep.
func (r *Runner) Outputs() *output.Store { return r.outputs }

// Notifier returns the node's means of sending messages.
func (r *Runner) Notifier() *notify.Sender { return r.notifier }

// ExtendLease lets attempts start and run until the given time, which should have a
// monotonic reading. When it passes, all but "on_isolation: continue" attempts are
// interrupted. It never shortens the lease, and never blocks.
func (r *Runner) ExtendLease(until time.Time) {
	deadline := supervisor.DeadlineAt(until)
	// The supervisor first, so that it knows of any lease that admits an attempt.
	r.supervisor.ExtendLease(deadline)
	r.inFlight.extendLease(deadline)
}
