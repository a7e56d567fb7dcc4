package cli

import (
	"errors"
	"io"
	"log/slog"

	"github.com/spf13/pflag"
)

// logSettings is how a server logs.
type logSettings struct {
	level  logLevel
	format outputFormat
}

func (l *logSettings) addFlags(f *pflag.FlagSet) {
	l.format = "text"
	f.Var(&l.level, "log-level", "the least `level` to log: debug, info, warn or error")
	f.Var(&l.format, "log-format", "how to write the log")
}

func (l *logSettings) logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: l.level.Level}
	if l.format == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

type logLevel struct{ slog.Level }

func (*logLevel) Type() string { return "level" }

func (l *logLevel) Set(text string) error {
	if l.UnmarshalText([]byte(text)) != nil {
		return errors.New("use debug, info, warn or error")
	}
	return nil
}
