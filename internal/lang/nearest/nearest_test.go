package nearest

import (
	"crypto/sha512"
	"fmt"
	"slices"
	"testing"
)

func TestAmongManyLongNamesFewAreComparedAndTheRightOneIsFound(t *testing.T) {
	names := make([]string, 10_000)
	for i := range names {
		names[i] = fmt.Sprintf("%x", sha512.Sum512(fmt.Append(nil, i)))
	}
	meant := names[4321]
	for _, typed := range []string{"X" + meant[1:], meant[:60] + meant[61:], meant + "x"} {
		if got := Name(typed, slices.Values(names)); got != meant {
			t.Errorf("%s: got %q", typed, got)
		}
		if compared := len(likeliest(typed, slices.Values(names), len(typed))); compared > 100 {
			t.Errorf("%d names were compared", compared)
		}
	}
}
