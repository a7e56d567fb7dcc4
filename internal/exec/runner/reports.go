package runner

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/reprise/reprise/internal/lang/template"
	"github.com/reprise/reprise/internal/limits"
)

const (
	byteOrderMark   = "\ufeff"
	checkpointEvery = 50 * time.Millisecond
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// checkText refuses what the log or a later task's environment could not carry.
func checkText(value string) error {
	if !utf8.ValidString(value) || strings.Contains(value, "\x00") {
		return errors.New("is not UTF-8 text")
	}
	return nil
}

func (e *execution) readOutputs() (map[string]string, error) {
	content, whole, err := e.program.readEnd(outputFile, int64(e.OutputBytes()))
	if err != nil {
		return nil, err
	}
	text := e.masker.Mask(string(content))
	if !whole || len(text) > e.OutputBytes() {
		return nil, fmt.Errorf("more than %d bytes were written", e.OutputBytes())
	}
	return parseOutputs(text)
}

// parseOutputs reads key=value lines, with spaces around either dropped, and blocks from
// key<<END to END, whose lines are kept as they are. The last value for a key wins.
func parseOutputs(text string) (map[string]string, error) {
	lines := strings.Split(lineEnds.Replace(text), "\n")
	for i, line := range lines {
		if err := checkText(line); err != nil {
			return nil, fmt.Errorf("line %d %w", i+1, err)
		}
		// Each of several programs that append to the file may begin with a mark.
		lines[i] = strings.TrimPrefix(line, byteOrderMark)
	}
	var outputs map[string]string
	for i := 0; i < len(lines); i++ {
		if strings.TrimSpace(lines[i]) == "" {
			continue
		}
		key, value, more, err := parseOutput(lines[i:])
		if err != nil {
			return nil, fmt.Errorf("line %d %w", i+1, err)
		}
		if !isOutputKey(key) {
			return nil, fmt.Errorf("line %d: %.60q is not a key: use up to %d letters, digits and _, and no digit first", i+1, key, limits.NameBytes)
		}
		if outputs == nil {
			outputs = map[string]string{}
		}
		outputs[key] = value
		if len(outputs) > limits.OutputValues {
			return nil, fmt.Errorf("more than %d keys were written", limits.OutputValues)
		}
		i += more
	}
	return outputs, nil
}

// parseOutput reads the output that begins on the first line, and says how many more lines it has.
func parseOutput(lines []string) (key, value string, more int, err error) {
	key, end, isBlock := strings.Cut(lines[0], "<<")
	if !isBlock || strings.Contains(key, "=") {
		key, value, isPair := strings.Cut(lines[0], "=")
		if !isPair {
			return "", "", 0, fmt.Errorf("is not key=value: %.60q; write a value of several lines between key<<END and END", strings.TrimSpace(lines[0]))
		}
		return strings.TrimSpace(key), strings.TrimSpace(value), 0, nil
	}
	end = strings.TrimSpace(end)
	if end == "" {
		return "", "", 0, errors.New("needs a word after <<, as in key<<END")
	}
	length := slices.IndexFunc(lines[1:], func(line string) bool { return strings.TrimSpace(line) == end })
	if length < 0 {
		return "", "", 0, fmt.Errorf("begins a value that never ends: no later line holds only %.60q", end)
	}
	return strings.TrimSpace(key), strings.Join(lines[1:1+length], "\n"), 1 + length, nil
}

func isOutputKey(key string) bool { return len(key) <= limits.NameBytes && template.IsName(key) }

// collectCheckpoint saves the file's last complete line, if that is new. Reading from
// the end costs the same however long the file grows, and lets a runner rewrite it.
func (e *execution) collectCheckpoint() error {
	// Room for the longest line, an unfinished one after it, and their line ends.
	content, whole, err := e.program.readEnd(checkpointFile, 2*limits.CheckpointBytes+64)
	if err != nil {
		return fmt.Errorf("REPRISE_CHECKPOINT_FILE: %w", err)
	}
	complete := bytes.TrimRight(content[:bytes.LastIndexByte(content, '\n')+1], "\r\n")
	start := bytes.LastIndexByte(complete, '\n') + 1
	checkpoint := e.masker.Mask(strings.TrimPrefix(string(complete[start:]), byteOrderMark))
	if start == 0 && !whole || len(checkpoint) > limits.CheckpointBytes {
		return fmt.Errorf("REPRISE_CHECKPOINT_FILE: a checkpoint is longer than %d bytes", limits.CheckpointBytes)
	}
	if err := checkText(checkpoint); err != nil {
		return fmt.Errorf("REPRISE_CHECKPOINT_FILE: a checkpoint %w", err)
	}
	if checkpoint != "" && checkpoint != e.Checkpoint {
		e.Checkpoint = checkpoint
		if e.SaveCheckpoint != nil {
			e.SaveCheckpoint(checkpoint)
		}
	}
	return nil
}
