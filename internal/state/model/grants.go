package model

import (
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/lang/hosting"
	"github.com/reprise/reprise/workflow"
)

// Grants is what a node allows the tasks of each folder.
type Grants map[string]HostGrant

// HostGrant is what a node allows the tasks of one folder.
type HostGrant struct {
	Users      []string `cbor:"1,keyasint,omitempty"`
	Containers bool     `cbor:"2,keyasint,omitempty"`
	// Mounts holds the text of each hosting.Source that a container may have.
	Mounts []string `cbor:"3,keyasint,omitempty"`
}

// Claim is what a task needs a HostGrant for. It is comparable, and zero for a task that needs none.
type Claim struct {
	folder, user string
	container    bool
	// mounts holds the text of each hosting.Source, with a comma between two.
	mounts string
}

// ClaimOf returns the claim of a task of the workflow at "folder/name".
func ClaimOf(workflowPath string, task *workflow.Task) (c Claim) {
	if task.User == "" && task.Container == nil {
		return c
	}
	c.folder, _ = workflow.SplitPath(workflowPath)
	c.user, c.container = task.User, task.Container != nil
	if c.container {
		sources := make([]string, len(task.Container.Mounts))
		for i, text := range task.Container.Mounts {
			mount, _ := hosting.ParseMount(text) // it was validated
			sources[i] = mount.String()
		}
		c.mounts = strings.Join(sources, ",")
	}
	return c
}

// Allow takes a mount's path as it was granted, and none below it: a task could put a link there.
func (all Grants) Allow(c Claim) bool {
	g := all[c.folder]
	if c.user != "" && !slices.Contains(g.Users, c.user) || c.container && !g.Containers {
		return false
	}
	for source := range strings.SplitSeq(c.mounts, ",") {
		if source != "" && !slices.Contains(g.Mounts, source) && !slices.Contains(g.Mounts, strings.TrimSuffix(source, ":ro")) {
			return false
		}
	}
	return true
}

// String returns the flags with which a node would allow the claim.
func (c Claim) String() string {
	var flags []string
	if c.user != "" {
		flags = append(flags, "--allow-user "+c.folder+"="+c.user)
	}
	if c.container {
		flags = append(flags, strings.TrimSuffix("--allow-containers "+c.folder+"="+c.mounts, "="))
	}
	return strings.Join(flags, " ")
}
