package fsm

import (
	"fmt"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// succeedKeeping records a task's files with its success, so that no task after it can begin without them.
func (s *state) succeedKeeping(r *runRecord, i int, c *command.Finish) {
	if count := len(r.Files) + len(c.Files); count > limits.KeptFilesPerRun {
		s.fail(r, i, model.OtherError, fmt.Sprintf("keep: the run would have %d kept files; the limit is %d", count, limits.KeptFilesPerRun))
		return
	}
	if len(c.Files) > 0 {
		r.Files = append(r.Files, c.Files...)
		s.resize(r, filesBytes(c.Files))
	}
	s.succeed(r, i, c.Message, c.Outputs)
}

// filesOfKeptTasks returns the files of old whose tasks do not run again in r, which restarts it.
func filesOfKeptTasks(old, r *runRecord) (files []model.File) {
	for _, file := range old.Files {
		if i, found := r.Find(file.Task); found && r.Tasks[i].State == model.TaskSucceeded {
			files = append(files, file)
		}
	}
	return files
}

func filesBytes(files []model.File) (bytes int) {
	for _, file := range files {
		bytes += bytesPerFile + len(file.Name) + len(file.Task)
	}
	return bytes
}
