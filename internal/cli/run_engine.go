package cli

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/server/node"
	"github.com/reprise/reprise/internal/server/peertls"
	"github.com/reprise/reprise/internal/sleep"
)

// localKillGrace is short, because a person who has pressed Ctrl-C is waiting.
const localKillGrace = 3 * time.Second

// engine is a node inside this process, with its data in a temporary folder.
type engine struct {
	dir  string
	node *node.Node
	api  *client.Client
}

// startEngine returns once the node is ready.
func startEngine(ctx context.Context, config node.Config, logTo io.Writer) (*engine, error) {
	dir, err := os.MkdirTemp("", "reprise-run-")
	if err != nil {
		return nil, err
	}
	e := &engine{dir: dir}
	config.Logger = slog.New(slog.NewTextHandler(logTo, &slog.HandlerOptions{Level: slog.LevelError}))
	if err := e.start(ctx, config); err != nil {
		return nil, errors.Join(err, e.close())
	}
	return e, nil
}

func (e *engine) start(ctx context.Context, config node.Config) error {
	config.ID, config.DataDir, config.HTTPAddr = "local", filepath.Join(e.dir, "data"), "127.0.0.1:0"
	config.MinFree, config.KillGrace = 0, localKillGrace
	// Without a secret, any user of this machine could have the node run commands.
	config.ClusterSecretFile, config.PlainHTTP = filepath.Join(e.dir, "secret"), true
	if err := os.WriteFile(config.ClusterSecretFile, []byte(peertls.NewSecret()), 0o600); err != nil {
		return err
	}
	secret, err := peertls.ReadSecret(config.ClusterSecretFile)
	if err != nil {
		return err
	}
	if e.node, err = node.Start(config); err != nil {
		return err
	}
	for e.node.Ready() != nil {
		select {
		case err := <-e.node.Fatal():
			return err
		default:
		}
		if err := sleep.For(ctx, 2*time.Millisecond); err != nil {
			return err
		}
	}
	return e.signIn(ctx, secret)
}

// signIn makes a token whose name suits the notes on tasks, as in "approved by you".
func (e *engine) signIn(ctx context.Context, secret *peertls.Secret) error {
	config := client.Config{Servers: []string{e.node.URL()}, Token: secret.SignToken(time.Now().Add(limits.SecretTokenLife))}
	holder, err := client.New(config)
	if err != nil {
		return err
	}
	defer holder.Close()
	token, err := holder.CreateToken(ctx, client.TokenRequest{Name: "you", Role: client.Admin, ExpiresIn: "never"})
	if err != nil {
		return err
	}
	config.Token = token.Text
	e.api, err = client.New(config)
	return err
}

// close kills whatever still runs, and removes the folder.
func (e *engine) close() (err error) {
	if e.api != nil {
		e.api.Close()
	}
	if e.node != nil {
		err = e.node.Close()
	}
	return errors.Join(err, os.RemoveAll(e.dir))
}
