// Package hosting reads what a task asks of its host: a user, and a container's memory and mounts.
package hosting

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/reprise/reprise/internal/limits"
)

// OwnFolder is where a container holds the files through which its node controls it.
const OwnFolder = "/.reprise"

var userName = regexp.MustCompile(`^\w[\w.@-]{0,63}\$?$`)

// CheckUser reports why name is neither the name nor the number of an account.
func CheckUser(name string) error {
	if !userName.MatchString(name) {
		return fmt.Errorf("%.80q is not the name or number of a user", name)
	}
	return nil
}

// ParseMemory returns a container's limit in bytes.
func ParseMemory(text string) (uint64, error) {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes < limits.LeastContainerMemory || bytes > limits.ContainerMemory {
		return 0, fmt.Errorf("%.40q is not a size from %s to %s, as in 500MB or 2GiB",
			text, humanize.IBytes(limits.LeastContainerMemory), humanize.IBytes(limits.ContainerMemory))
	}
	return bytes, nil
}

// Source is a path of the host, as a task asks for it or a node allows it.
type Source struct {
	Path     string
	ReadOnly bool
}

// ParseSource reads PATH, PATH:ro or PATH:rw.
func ParseSource(text string) (source Source, err error) {
	name, mode, hasMode := strings.Cut(text, ":")
	source.ReadOnly = mode == "ro"
	if hasMode && mode != "ro" && mode != "rw" {
		return source, fmt.Errorf("%.40q is neither ro nor rw", mode)
	}
	source.Path, err = cleanPath(name)
	return source, err
}

func (s Source) String() string {
	if s.ReadOnly {
		return s.Path + ":ro"
	}
	return s.Path
}

// Mount shows a Source in a container.
type Mount struct {
	Source
	Target string
}

// ParseMount reads HOST:CONTAINER, with :ro or :rw after it if need be.
func ParseMount(text string) (mount Mount, err error) {
	parts := strings.Split(text, ":")
	if len(parts) != 2 && len(parts) != 3 {
		return mount, errors.New("write a mount as /on/host:/in/container, with :ro after it to forbid writing")
	}
	mount.Source, err = ParseSource(strings.Join(append(parts[:1:1], parts[2:]...), ":"))
	if err != nil {
		return mount, err
	}
	mount.Target, err = cleanPath(parts[1])
	if mount.Target == "/" || strings.HasPrefix(mount.Target+"/", OwnFolder+"/") {
		return mount, fmt.Errorf("nothing can be mounted at / or in %s", OwnFolder)
	}
	return mount, err
}

func cleanPath(name string) (string, error) {
	switch {
	case len(name) > limits.MountPathBytes:
		return "", fmt.Errorf("a path has %d bytes; the limit is %d", len(name), limits.MountPathBytes)
	case !path.IsAbs(name):
		return "", fmt.Errorf("%.130q is not an absolute path", name)
	case strings.ContainsAny(name, ",\r\n"):
		return "", fmt.Errorf("%.130q holds a comma or a line break, which a mount cannot", name)
	case strings.Contains(name, "${"):
		return "", fmt.Errorf("%.130q is no template; a mount's paths are fixed", name)
	}
	return path.Clean(name), nil
}
