package work

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/template"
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

func (e *execution) readOutputs(path string) (map[string]string, error) {
	content, whole, err := e.worker.scratch.readEnd(path, limits.OutputValuesBytes)
	if err != nil {
		return nil, err
	}
	text := e.masker.Mask(string(content))
	if !whole || len(text) > limits.OutputValuesBytes {
		return nil, fmt.Errorf("more than %d bytes were written", limits.OutputValuesBytes)
	}
	return parseOutputs(text)
}

// parseOutputs reads key=value lines. Spaces around either are dropped; the last value for a key wins.
func parseOutputs(text string) (map[string]string, error) {
	var outputs map[string]string
	number := 0
	for line := range strings.Lines(lineEnds.Replace(text)) {
		number++
		// Each of several programs that append to the file may begin with a mark.
		line = strings.TrimSpace(strings.TrimPrefix(line, byteOrderMark))
		if line == "" {
			continue
		}
		if err := checkText(line); err != nil {
			return nil, fmt.Errorf("line %d %w", number, err)
		}
		key, value, ok := strings.Cut(line, "=")
		if !ok {
			return nil, fmt.Errorf("line %d is not key=value: %.60q", number, line)
		}
		if key = strings.TrimSpace(key); !isOutputKey(key) {
			return nil, fmt.Errorf("line %d: %.60q is not a key: use up to %d letters, digits and _, and no digit first", number, key, limits.NameBytes)
		}
		if outputs == nil {
			outputs = map[string]string{}
		}
		if outputs[key] = strings.TrimSpace(value); len(outputs) > limits.OutputValues {
			return nil, fmt.Errorf("more than %d keys were written", limits.OutputValues)
		}
	}
	return outputs, nil
}

func isOutputKey(key string) bool { return len(key) <= limits.NameBytes && template.IsName(key) }

// collectCheckpoint saves the file's last complete line, if that is new. Reading from
// the end costs the same however long the file grows, and lets a runner rewrite it.
func (e *execution) collectCheckpoint(path string) error {
	// Room for the longest line, an unfinished one after it, and their line ends.
	content, whole, err := e.worker.scratch.readEnd(path, 2*limits.CheckpointBytes+64)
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
