package api

import (
	"bufio"
	"bytes"
	"hash/fnv"
	"io"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"github.com/reprise/reprise/client"
)

// jsonFormat is huma's own, except that it writes a run task by task.
var jsonFormat = huma.Format{
	Unmarshal: huma.DefaultJSONFormat.Unmarshal,
	Marshal: func(w io.Writer, answer any) error {
		if run, ok := answer.(client.Run); ok && len(run.Tasks) > 0 {
			return writeRun(w, run)
		}
		return huma.DefaultJSONFormat.Marshal(w, answer)
	},
}

// writeRun never holds all of a run's JSON: the whole node waits while a buffer of that size is copied.
func writeRun(w io.Writer, run client.Run) error {
	out, tasks := bufio.NewWriter(w), run.Tasks
	run.Tasks = nil
	var part bytes.Buffer
	if err := huma.DefaultJSONFormat.Marshal(&part, run); err != nil {
		return err
	}
	part.Truncate(part.Len() - len("}\n"))
	part.WriteString(`,"tasks":[`)
	for i := range tasks {
		if i > 0 {
			part.WriteByte(',')
		}
		if err := huma.DefaultJSONFormat.Marshal(&part, &tasks[i]); err != nil {
			return err
		}
		part.Truncate(part.Len() - len("\n"))
		if _, err := part.WriteTo(out); err != nil {
			return err
		}
	}
	part.WriteString("]}\n")
	_, _ = part.WriteTo(out) // Flush repeats the error
	return out.Flush()
}

// versionOf hashes all that a client sees of a run, so it is the same on every node.
func versionOf(run client.Run) (string, error) {
	hash := fnv.New64a()
	err := writeRun(hash, run)
	return strconv.FormatUint(hash.Sum64(), 36), err
}
