package output

import (
	"bytes"
	"encoding/binary"
	"path/filepath"
	"testing"
)

func FuzzANameStandsForOneBlobInTheFolder(f *testing.F) {
	for _, name := range []string{"11.log", "0-4108.pack", "12-11-0.file", "12-11-0.file.15.739cbb450d3b7d95.archived", "../1.log"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		e, known := parseFileName(name)
		if again, _ := parseFileName(e.fileName()); known && (again != e || filepath.Base(name) != name) {
			t.Errorf("%q is %+v, which is stored as %+v", name, e, again)
		}
		_, isLog := tokenOfLog(name)
		_, isKept := parseKept(name)
		if (isLog || isKept) && (!known || e.sealed) {
			t.Errorf("an agent may send %q, which the store would not find again", name)
		}
	})
}

func FuzzAPackThatIsCutShortLosesOnlyItsEnd(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x00\x00\x00\x00\x07\x00\x00\x00\x02ok\x00\x00\x00\x00\x00\x00\x00\x08\x00\x00\x00\x00"), uint16(20))
	f.Fuzz(func(t *testing.T, pack []byte, cut uint16) {
		rewrite := func(pack []byte) (written []byte) {
			for token, text := range records(pack) {
				written = append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(written, token), uint32(len(text))), text...)
			}
			return written
		}
		whole := rewrite(pack)
		if !bytes.HasPrefix(pack, whole) || !bytes.HasPrefix(whole, rewrite(pack[:min(int(cut), len(pack))])) || !bytes.Equal(rewrite(whole), whole) {
			t.Errorf("%x is read as %x", pack, whole)
		}
	})
}
