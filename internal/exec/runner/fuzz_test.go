package runner

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

func FuzzOutputsReadBackAsBlocks(f *testing.F) {
	f.Add("rows = 5\r\nfiles<<END\na\n b\nEND\n")
	f.Fuzz(func(t *testing.T, text string) {
		const end = "END_OF_THE_VALUE"
		outputs, err := parseOutputs(text)
		if err != nil || strings.Contains(text, end) || strings.Contains(text, byteOrderMark) {
			return
		}
		var blocks strings.Builder
		for key, value := range outputs {
			fmt.Fprintf(&blocks, "%s<<%s\n%s\n%s\n", key, end, value, end)
		}
		if again, err := parseOutputs(blocks.String()); err != nil || !maps.Equal(again, outputs) {
			t.Errorf("%q was read back as %q: %v", outputs, again, err)
		}
	})
}
