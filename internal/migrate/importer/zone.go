package importer

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/lang/calendar"
)

// HostZone returns this host's zone under its IANA name, which time.Local does not tell.
func HostZone() (*time.Location, error) {
	name, set := os.LookupEnv("TZ")
	name = strings.TrimPrefix(name, ":")
	if !set || name == "/etc/localtime" {
		var err error
		name, err = os.Readlink("/etc/localtime")
		if errors.Is(err, fs.ErrNotExist) {
			return time.UTC, nil
		} else if err != nil {
			return nil, errors.New("/etc/localtime does not name this host's time zone")
		}
	}
	if _, below, ok := strings.Cut(name, "zoneinfo/"); ok {
		name = strings.TrimPrefix(below, "posix/")
	}
	return calendar.Zone(name)
}
