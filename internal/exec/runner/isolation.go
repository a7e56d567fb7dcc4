package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/exec/container"
	"github.com/reprise/reprise/internal/lang/hosting"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// nobody runs the other folders' tasks on a node that has no task user, as root could read everyone's files.
const nobody = "65534"

// Isolation is what a node lets the tasks of each folder ask for. Each field is the flag of its name.
type Isolation struct {
	// AllowUsers holds "folder=user" or "folder=user:group". The first for a folder is its default.
	AllowUsers []string
	// AllowContainers holds "folder" or "folder=mount". A mount alone is for the folder before it.
	AllowContainers []string
	ContainerEngine string
	// ScratchDir holds the run folders of users who cannot enter the data folder.
	ScratchDir string
}

// DefaultUser returns who runs the tasks of a folder that has no user of its own, or "" for the server's.
func (c Config) DefaultUser() string {
	if c.TaskUser == "" && len(c.AllowUsers) > 0 {
		return nobody
	}
	return c.TaskUser
}

// Grants returns what the node must tell the cluster, to be given the tasks that it allows.
func (r *Runner) Grants() model.Grants { return r.grants }

func (r *Runner) readIsolation() (err error) {
	c := &r.config
	if len(c.AllowUsers)+len(c.AllowContainers) > limits.NodeGrants {
		return fmt.Errorf("--allow-user and --allow-containers have at most %d entries together", limits.NodeGrants)
	}
	r.grants, r.folderUsers = model.Grants{}, map[string][]*taskUser{}
	for _, entry := range c.AllowUsers {
		if err := r.allowUser(entry); err != nil {
			return fmt.Errorf("--allow-user %s: %w", entry, err)
		}
	}
	var folder string
	for _, entry := range c.AllowContainers {
		folder, err = r.allowContainers(folder, strings.TrimSpace(entry))
		if err != nil {
			return fmt.Errorf("--allow-containers %s: %w", entry, err)
		}
	}
	if len(c.AllowContainers) > 0 {
		c.ContainerEngine, err = container.Find(c.ContainerEngine)
		if err != nil {
			return fmt.Errorf("--allow-containers: %w", err)
		}
	}
	r.user, err = lookUpTaskUser(c.DefaultUser())
	return err
}

func (r *Runner) allowUser(entry string) error {
	folder, spec, found := strings.Cut(entry, "=")
	if !found {
		return errors.New("write it as folder=user")
	}
	folder, spec = strings.TrimSpace(folder), strings.TrimSpace(spec)
	name, _, _ := strings.Cut(spec, ":")
	if err := cmp.Or(workflow.CheckName(folder), hosting.CheckUser(name)); err != nil {
		return err
	}
	user, err := lookUpTaskUser(spec)
	if err != nil {
		return err
	}
	grant := r.grants[folder]
	grant.Users = append(grant.Users, name)
	r.grants[folder], r.folderUsers[folder] = grant, append(r.folderUsers[folder], user)
	return nil
}

// allowContainers returns the folder that the entry was for.
func (r *Runner) allowContainers(previous, entry string) (string, error) {
	folder, mount, hasMount := strings.Cut(entry, "=")
	if strings.HasPrefix(entry, "/") && previous != "" {
		folder, mount, hasMount = previous, entry, true
	}
	folder = strings.TrimSpace(folder)
	if err := workflow.CheckName(folder); err != nil {
		return "", fmt.Errorf("write it as folder or folder=/path: %w", err)
	}
	grant := r.grants[folder]
	grant.Containers = true
	if hasMount {
		source, err := hosting.ParseSource(strings.TrimSpace(mount))
		if err != nil {
			return "", err
		}
		grant.Mounts = append(grant.Mounts, source.String())
	}
	r.grants[folder] = grant
	return folder, nil
}

// userOf returns the user of that name whom the workflow's folder may use or, with no name, its default.
func (r *Runner) userOf(workflowPath, name string) *taskUser {
	folder, _ := workflow.SplitPath(workflowPath)
	for i, allowed := range r.grants[folder].Users {
		if name == "" || name == allowed {
			return r.folderUsers[folder][i]
		}
	}
	return r.user
}

// taskUsers returns everyone who may run a task, unless that is the server's own user.
func (r *Runner) taskUsers() []*taskUser {
	if r.user == nil {
		return nil
	}
	users := []*taskUser{r.user}
	for _, own := range r.folderUsers {
		users = append(users, own...)
	}
	return users
}

// warnOfOpenSecrets names the first secret that a task could read without asking for it.
func (r *Runner) warnOfOpenSecrets() {
	dir, err := filepath.Abs(r.config.SecretsDir)
	if err != nil || r.config.SecretsDir == "" {
		return
	}
	shared, _ := fs.Glob(os.DirFS(dir), "*") // the patterns are well formed
	scoped, _ := fs.Glob(os.DirFS(dir), "*/*")
	users := r.taskUsers()
	for _, name := range slices.Concat(shared, scoped) {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			continue
		}
		if i := slices.IndexFunc(users, func(u *taskUser) bool { return u.ids.Uid != 0 && u.mayRead(path) }); i >= 0 {
			r.config.Logger.Warn("a task user can read a secret's file; chmod 700 the secrets folder", "user", users[i].name, "file", path)
			return
		}
	}
}
