package digest

import (
	"fmt"
	"testing"
)

func TestTheMinorityAtASharedIndexDiffers(t *testing.T) {
	// A letter is the sum at the index of its position, and a space is a digest that was not taken.
	for _, c := range []struct{ n1, n2, n3, want string }{
		{"ab", "ab", "ab", "map[n1:false n2:false n3:false]"},
		{"ab", "ab", "ax", "map[n1:false n2:false n3:true]"},
		{"ax", "ab", "ab", "map[n1:true n2:false n3:false]"},
		{"ab", "ax", "", "map[n1:true n2:true]"},
		{"abc", "ab", "axy", "map[n1:false n2:false n3:true]"},
		{"ab", "ab", "  c", "map[n1:false n2:false]"},
		{"ab", "", "", "map[]"},
	} {
		byNode := map[string][]digest{}
		for node, sums := range map[string]string{"n1": c.n1, "n2": c.n2, "n3": c.n3} {
			for index, sum := range []byte(sums) {
				if sum != ' ' {
					byNode[node] = append(byNode[node], digest{Index: uint64(index), Sum: [32]byte{sum}})
				}
			}
		}
		if got := fmt.Sprint(verdicts(byNode)); got != c.want {
			t.Errorf("%q, %q and %q give %s, want %s", c.n1, c.n2, c.n3, got, c.want)
		}
	}
}
