package proposer

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/codec"
	"github.com/reprise/reprise/internal/state/command"
)

const (
	// Released nodes call these paths, so they cannot follow the package's name.
	greetPath  = "/office/greet"
	submitPath = "/office/submit"
)

// Submit has the leader commit commands, and returns the index of their entry. It waits
// for there to be a leader, and gives up as soon as that changes.
func (p *Proposer) Submit(ctx context.Context, commands ...command.Command) (uint64, []command.Outcome, error) {
	encoded, err := encode(commands)
	if err != nil {
		return 0, nil, err
	}
	leader, changed := p.Raft.Leader()
	for ; leader == ""; leader, changed = p.Raft.Leader() {
		select {
		case <-changed:
		case <-ctx.Done():
			return 0, nil, requests.ErrNotLeader
		}
	}
	var r committed
	if leader == p.Raft.ID() {
		r, err = p.commit(ctx, encoded)
		return r.Index, r.Outcomes, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() { // a frozen leader would never answer
		select {
		case <-changed:
			cancel()
		case <-ctx.Done():
		}
	}()
	err = p.call(ctx, leader, submitPath, encoded, &r)
	return r.Index, r.Outcomes, err
}

// Mount adds the routes that other nodes' proposers call.
func (p *Proposer) Mount(mux *http.ServeMux) {
	mux.Handle("POST "+greetPath, handle(func(context.Context, struct{}) (greeting, error) { return p.greeting(), nil }))
	mux.Handle("POST "+submitPath, handle(func(ctx context.Context, commands []command.Command) (committed, error) {
		// Decoding them here keeps out of the log what would halt every replica.
		for i := range commands {
			if !isSubmitted(&commands[i]) {
				return committed{}, fmt.Errorf("command %d is not one that a node submits", i+1)
			}
		}
		encoded, err := encode(commands)
		if err != nil {
			return committed{}, err
		}
		return p.commit(ctx, encoded)
	}))
}

// isSubmitted reports whether a node other than the leader has cause to send c. The last two begin and end a person's session.
func isSubmitted(c *command.Command) bool {
	return c.Finish != nil || c.Save != nil || c.Renew != nil || c.Expire != nil || c.SeeFiles != nil || c.Webhook != nil ||
		c.CreateAPIToken != nil || c.RevokeAPIToken != nil
}

func handle[Request, Reply any](answer func(context.Context, Request) (Reply, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request Request
		var reply Reply
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limits.EntryBytes))
		if err == nil {
			err = codec.Unmarshal(body, &request)
		}
		if err == nil {
			reply, err = answer(r.Context(), request)
		}
		if err == nil {
			body, err = codec.Marshal(reply)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = w.Write(body) // a caller that hears nothing asks again
	}
}

func (p *Proposer) call(ctx context.Context, node, path string, request, reply any) error {
	body, err := codec.Marshal(request)
	if err != nil {
		return err
	}
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+node+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := p.Raft.SharedTransport().RoundTrip(r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, limits.EntryBytes))
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("node %s: %s", node, bytes.TrimSpace(body))
	}
	return codec.Unmarshal(body, reply)
}
