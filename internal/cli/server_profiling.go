package cli

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"net/netip"
	"time"
)

// checkProfilesAddr allows loopback only, since profiles need no token.
func checkProfilesAddr(address string) error {
	if parsed, err := netip.ParseAddrPort(address); address != "" && (err != nil || !parsed.Addr().IsLoopback()) {
		return usagef("--pprof-addr must be a loopback address and a port, such as 127.0.0.1:6060")
	}
	return nil
}

// serveProfiles serves Go's profiles until ctx ends.
func serveProfiles(ctx context.Context, address string) error {
	if err := checkProfilesAddr(address); err != nil || address == "" {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("--pprof-addr: %w", err)
	}
	routes := http.NewServeMux()
	// The command line is left out, as it may hold a password.
	routes.HandleFunc("GET /debug/pprof/", pprof.Index)
	routes.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	routes.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // it ends with ctx
	context.AfterFunc(ctx, func() { server.Close() })
	return nil
}
