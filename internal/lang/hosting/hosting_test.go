package hosting

import (
	"path"
	"strings"
	"testing"
)

func FuzzAMountAddsNoOptionAndCoversNoOwnFile(f *testing.F) {
	for _, text := range []string{"/srv/in:/in:ro", "/a/../b:/x/../.reprise/y", "/a,readonly=false:/b"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		mount, err := ParseMount(text)
		if err != nil {
			return
		}
		again, err := ParseSource(mount.String())
		target := path.Join("/", mount.Target)
		if err != nil || again != mount.Source || strings.ContainsAny(mount.Path+mount.Target, ",\n") || target == "/" || strings.HasPrefix(target+"/", OwnFolder+"/") {
			t.Fatalf("got %#v, and then %#v, %v", mount, again, err)
		}
	})
}
