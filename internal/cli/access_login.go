package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"runtime"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
)

const loginWait = 10 * time.Minute

func newLoginCommand() *cobra.Command {
	var port uint16
	var noBrowser bool
	cmd := &cobra.Command{
		Use:   "login",
		Short: "Sign in through the cluster's OpenID provider",
		Long: `Sign in through the cluster's OpenID provider, in a browser.

The session is kept in a file that only you can read. Later commands use it for the same
servers when they are given no token. The provider must allow http://127.0.0.1:7429/sign-in.`,
		Example: "  reprise login\n  ssh -L 7429:127.0.0.1:7429 host reprise login --no-browser",
		Args:    positional(),
	}
	cmd.Flags().Uint16Var(&port, "port", 7429, "loopback `port` to which the browser comes back; 0 for any")
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the address to open")
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, _ []string) error {
		config, err := clientConfig(cmd)
		if err != nil {
			return err
		}
		listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(int(port)))
		if err != nil {
			return fmt.Errorf("--port: %w", err)
		}
		defer listener.Close()
		redirect := "http://" + listener.Addr().String() + "/sign-in"
		login, err := api.BeginLogin(ctx, client.LoginRequest{RedirectURI: redirect})
		if err != nil {
			return err
		}
		printerTo(cmd.ErrOrStderr()).linef("Sign in at %s", login.URL)
		if !noBrowser {
			go openBrowser(login.URL)
		}
		back, err := awaitBrowser(ctx, listener, login.State)
		if err != nil {
			return err
		}
		session, err := api.FinishLogin(ctx, client.LoginAnswer{RedirectURI: redirect, Verifier: login.Verifier, Code: back.Get("code"), State: back.Get("state")})
		if err != nil {
			return err
		}
		if err := saveSession(config.Servers, session.Token); err != nil {
			return err
		}
		me := session.Identity
		return out.result(me, func() {
			out.linef("Signed in as %s (%s, folders: %s) until %s.", me.Name, me.Role, foldersOf(&client.Token{Folders: me.Folders}), localTime(me.ExpiresAt))
		})
	})
}

func openBrowser(address string) {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	// An opener also starts programs and opens files.
	if u, err := url.Parse(address); err == nil && (u.Scheme == "https" || u.Scheme == "http") {
		_ = exec.Command(opener, address).Run() // without a browser, the printed address serves
	}
}

// awaitBrowser returns the query with which the provider sends the browser back. Any page can
// call the port, so a request with another state does not end the wait.
func awaitBrowser(ctx context.Context, listener net.Listener, state string) (url.Values, error) {
	answers := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("state") != state {
			http.Error(w, "The state is not that of the sign-in that reprise login waits for.", http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, "You can close this page and go back to the terminal.")
		select {
		case answers <- r.URL.Query():
		default:
		}
	})}
	go func() { _ = server.Serve(listener) }() // it ends with the shutdown
	defer func() {
		sending, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = server.Shutdown(sending) // at worst the browser misses its page
	}()
	select {
	case back := <-answers:
		if back.Has("error") {
			return nil, fmt.Errorf("the provider refused: %.100s %.500s", back.Get("error"), back.Get("error_description"))
		}
		return back, nil
	case <-time.After(loginWait):
		return nil, fmt.Errorf("no browser came back within %s", loginWait)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func newLogoutCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "logout", Short: "End the session of 'reprise login'", Example: "  reprise logout", Args: positional()}
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, _ []string) error {
		config, err := clientConfig(cmd)
		if err != nil {
			return err
		}
		if config.Token == "" || config.Token != savedSession(config.Servers) {
			return errors.New("no session of 'reprise login' is in use for these servers")
		}
		ended := api.Logout(ctx)
		if err := saveSession(config.Servers, ""); err != nil {
			return err
		}
		if ended != nil {
			return fmt.Errorf("the session is forgotten here, but lasts until it expires: %w", ended)
		}
		return out.result(struct{}{}, func() { out.linef("Signed out.") })
	})
}
