package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/webhook"
	"github.com/reprise/reprise/workflow"
)

// The route for webhooks takes no token. The node that receives a delivery checks it against its
// own replica and secrets before anything is counted, so strangers use up nothing that a signed
// sender needs.

const (
	hookPath   = "/v1/hooks/{folder}/{name}"
	hookAction = "deliver-webhook"
	// refusalDelay hides how much work a refusal took, which would show whether the workflow exists.
	refusalDelay = 100 * time.Millisecond
)

// hookLimits is what one node's webhooks may use.
type hookLimits struct {
	refusals  *rate.Limiter
	complaint rate.Sometimes
	// largeBodies has an item for each body that is being read beyond limits.SmallWebhookBytes.
	largeBodies chan struct{}

	mu     sync.Mutex
	signed *simplelru.LRU[string, *rate.Limiter]
}

func newHookLimits() *hookLimits {
	signed, _ := simplelru.NewLRU[string, *rate.Limiter](limits.WebhookLimiters, nil) // it refuses only a size of zero
	return &hookLimits{
		refusals: rate.NewLimiter(limits.WebhookRefusalRate, 10*limits.WebhookRefusalRate), complaint: rate.Sometimes{Interval: time.Minute},
		largeBodies: make(chan struct{}, limits.LargeWebhooks), signed: signed,
	}
}

func (l *hookLimits) allowSigned(path string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	limiter, found := l.signed.Get(path)
	if !found {
		limiter = rate.NewLimiter(limits.WebhookRate, limits.WaitingRuns)
		l.signed.Add(path, limiter)
	}
	return limiter.Allow()
}

func (s *Server) addHooks() {
	s.hooks = newHookLimits()
	// A signature is over the exact bytes, so the body must not pass through huma.
	s.mux.HandleFunc("POST "+hookPath, s.serveHook)

	spec, text := s.api.OpenAPI(), &huma.Schema{Type: huma.TypeString}
	result := map[string]*huma.MediaType{"application/json": {Schema: spec.Components.Schemas.Schema(reflect.TypeFor[client.WebhookResult](), true, "")}}
	op := &huma.Operation{
		OperationID: hookAction, Method: http.MethodPost, Path: hookPath, Tags: []string{"hooks"},
		Summary: "Start a run with a signed delivery", Extensions: map[string]any{"x-role": roleAnyone},
		Parameters:  []*huma.Param{{Name: "folder", In: "path", Required: true, Schema: text}, {Name: "name", In: "path", Required: true, Schema: text}},
		RequestBody: &huma.RequestBody{Content: map[string]*huma.MediaType{"application/json": {Schema: &huma.Schema{}}}},
		Responses: map[string]*huma.Response{
			"201": {Description: "A run was made.", Content: result},
			"200": {Description: "The delivery was a repeat or a ping.", Content: result},
			"401": {Description: "No webhook of that name takes this signature."},
		},
	}
	for _, name := range []string{"Webhook-Id", "Webhook-Timestamp", "Webhook-Signature", "X-Hub-Signature-256"} {
		op.Parameters = append(op.Parameters, &huma.Param{Name: name, In: "header", Schema: text})
	}
	spec.AddOperation(op)
}

// delivery is a request to the route.
type delivery struct {
	path   string
	header http.Header
	body   []byte
}

func (s *Server) serveHook(w http.ResponseWriter, r *http.Request) {
	body, refused := s.hooks.readBody(w, r)
	if refused != nil {
		refused.write(w)
		return
	}
	earliestRefusal := time.Now().Add(refusalDelay)
	result, err := s.deliver(r.Context(), delivery{r.PathValue("folder") + "/" + r.PathValue("name"), r.Header, body})
	if err != nil {
		_ = sleep.For(r.Context(), time.Until(earliestRefusal))
		s.refusalFor(operation{id: hookAction}, err).write(w)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if result.Run != "" {
		w.WriteHeader(http.StatusCreated)
	}
	_ = json.NewEncoder(w).Encode(result) // it fails only if the client has gone
}

// readBody lets only so many large bodies be read at once. A small one waits for nobody.
func (l *hookLimits) readBody(w http.ResponseWriter, r *http.Request) ([]byte, *refusal) {
	tooLarge := refuse(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d MiB", limits.WebhookBytes>>20)
	if r.ContentLength > limits.WebhookBytes {
		return nil, tooLarge
	}
	deadline, control := time.Now().Add(limits.WebhookBodyWait), http.NewResponseController(w)
	_ = control.SetReadDeadline(deadline)
	whole := http.MaxBytesReader(w, r.Body, limits.WebhookBytes)
	body, err := io.ReadAll(io.LimitReader(whole, limits.SmallWebhookBytes))
	if len(body) == limits.SmallWebhookBytes {
		select {
		case l.largeBodies <- struct{}{}:
		case <-time.After(time.Until(deadline)):
			return nil, refuse(http.StatusTooManyRequests, "too many large deliveries are arriving at once")
		}
		var rest []byte
		rest, err = io.ReadAll(whole)
		body = append(body, rest...)
		<-l.largeBodies
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge
	} else if err != nil {
		return nil, refuse(http.StatusBadRequest, "the body cannot be read: %v", err)
	}
	_ = control.SetReadDeadline(time.Time{}) // or it would cancel the request when it passed
	return body, nil
}

// deliver tries again through an election. Every try has the same key, so each gives the same answer.
func (s *Server) deliver(ctx context.Context, d delivery) (*client.WebhookResult, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.QuorumWait)
	defer cancel()
	hook, repeated, err := s.checkDelivery(d)
	if errors.Is(err, webhook.ErrUnsigned) && !s.hooks.refusals.Allow() {
		return nil, refuse(http.StatusTooManyRequests, "%v", errNoSuchHook)
	}
	if err != nil && !errors.Is(err, webhook.ErrStale) {
		// A sender does not try again after a refusal, and this node may not have the workflow's newest revision.
		if s.catchUp(ctx) != nil {
			return nil, s.noQuorum("deliver this again later")
		}
		hook, repeated, err = s.checkDelivery(d)
	}
	switch {
	case errors.Is(err, webhook.ErrUnsigned):
		return nil, refuse(http.StatusUnauthorized, "%v", errNoSuchHook)
	case errors.Is(err, webhook.ErrStale):
		return nil, refuse(http.StatusUnauthorized, "%v", err)
	case err != nil || hook == nil:
		return &client.WebhookResult{Repeated: repeated}, err
	case !s.hooks.allowSigned(d.path):
		return nil, refuse(http.StatusTooManyRequests, "%s takes %d deliveries a second on each node", d.path, limits.WebhookRate)
	}
	c := command.Command{Key: rand.Text(), By: "webhook", Action: hookAction, Target: d.path, Webhook: hook}
	for {
		_, changed := s.cluster.Leader()
		_, outcomes, err := s.config.Submit(ctx, c)
		switch {
		case err != nil:
		case outcomes[0].Code == command.Conflict:
			return &client.WebhookResult{Repeated: true}, nil
		case outcomes[0].Code != command.Stale:
			return &client.WebhookResult{Run: idOf(outcomes[0].Run)}, outcomes[0].Err()
		case s.catchUp(ctx) == nil: // the workflow has changed
			return s.deliver(ctx, d)
		}
		if !awaitRetry(ctx, changed) {
			refused := s.noQuorum("the delivery may or may not have been stored, and is safe to repeat")
			refused.MayBeStored = true
			return nil, refused
		}
	}
}

var errNoSuchHook = errors.New("no webhook of this name takes this signature")

// checkDelivery returns the command for a delivery, or nil if it needs no run.
func (s *Server) checkDelivery(d delivery) (_ *command.Webhook, repeated bool, err error) {
	revision, known := &model.Revision{Definition: &workflow.Workflow{}}, new(model.Arrivals)
	s.machine.Read(func(v fsm.View) {
		if w := v.Workflow(d.path); w != nil {
			revision, known = w.Revision, cmp.Or(w.Arrivals, known)
		}
	})
	trigger, identity, err := s.signer(revision.Definition, d)
	if err != nil || webhook.IsPing(d.header) {
		return nil, false, err
	}
	hook := &command.Webhook{Workflow: d.path, Revision: revision.Number, Mark: model.MarkOf(identity)}
	if known.Knows(hook.Mark) { // here too, so that replays cannot use up the sender's rate
		return nil, true, nil
	}
	given, err := webhook.Values(trigger.Params, d.body)
	if err == nil {
		hook.Params, err = workflow.ResolveParams(revision.Definition.Params, given)
	}
	if err != nil {
		return nil, false, refuse(http.StatusUnprocessableEntity, "%v", err)
	}
	return hook, false, nil
}

// signer returns the first of a workflow's webhooks whose secret has signed the delivery.
func (s *Server) signer(w *workflow.Workflow, d delivery) (_ *workflow.WebhookTrigger, identity []byte, _ error) {
	for _, t := range w.Triggers() {
		if t.Webhook == nil {
			continue
		}
		secret, err := s.config.ReadSecret(d.path, t.Webhook.Secret)
		if err == nil {
			identity, err = webhook.Verify(secret, d.header, d.body, time.Now())
		}
		switch {
		case err == nil:
			return t.Webhook, identity, nil
		case errors.Is(err, webhook.ErrStale):
			return nil, nil, err
		case !errors.Is(err, webhook.ErrUnsigned):
			s.hooks.complaint.Do(func() {
				s.config.Logger.Warn("the secret of a webhook cannot be used", "workflow", d.path, "secret", t.Webhook.Secret, "error", err)
			})
		}
	}
	return nil, nil, webhook.ErrUnsigned
}
