package built

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
)

// released is the commit of the last release, which reads only format 1.
const released = "7d11a589f53cb2d7ea12ee1f245e2fa14a4c3da8"

// Release returns the binary of the last release, which it builds from the git history at
// the first call. Without the history it skips the test, but not in CI.
func Release(t *testing.T) string {
	t.Helper()
	if err := run(".", "git", "cat-file", "-e", released+"^{commit}"); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatalf("CI needs the git history, to build release %.7s: %v", released, err)
		}
		t.Skipf("this needs the git history, to build release %.7s: %v", released, err)
	}
	binary, err := buildRelease()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

var buildRelease = sync.OnceValues(func() (string, error) {
	archive, source, binary := filepath.Join(dir, "release.tar"), filepath.Join(dir, "release"), filepath.Join(dir, "reprise-released")
	// From a folder below the top, git would archive that folder alone.
	if err := run(".", "sh", "-c", `cd "./$(git rev-parse --show-cdup)" && git archive --prefix release/ -o "$1" "$2"`, "sh", archive, released); err != nil {
		return "", err
	}
	if err := run(dir, "tar", "-xf", archive); err != nil {
		return "", err
	}
	return binary, run(source, "go", "build", "-o", binary, program)
})
