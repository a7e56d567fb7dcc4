package workflow

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/reprise/reprise/internal/limits"
)

// CheckName reports why name cannot name a workflow, folder, task, calendar or pool.
func CheckName(name string) error {
	switch {
	case name == "":
		return errors.New("the name is empty")
	case len(name) > limits.NameBytes:
		return fmt.Errorf("the name %.20q... has %d bytes; the limit is %d", name, len(name), limits.NameBytes)
	case name[0] == '.' || name[0] == '-':
		return fmt.Errorf("the name %q must not begin with %q", name, name[:1])
	}
	for _, r := range name {
		if !isWordCharacter(r) && r != '-' && r != '.' {
			return fmt.Errorf(`the name %q holds %q; use ASCII letters, digits, "_", "-" and "."`, name, string(r))
		}
	}
	return nil
}

func isWordCharacter(r rune) bool {
	return r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// SplitPath splits "folder/name". A bare name is in DefaultFolder.
func SplitPath(path string) (folder, name string) {
	if folder, name, ok := strings.Cut(path, "/"); ok {
		return folder, name
	}
	return DefaultFolder, path
}

// Resolve returns the path of a workflow that w names as a child or in its trigger.
func (w *Workflow) Resolve(name string) string {
	if strings.Contains(name, "/") {
		return name
	}
	return cmp.Or(w.Folder, DefaultFolder) + "/" + name
}
