package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/sleep"
)

// operation describes a route.
type operation struct {
	id string
	// route is a method and a path.
	route   string
	summary string
	role    role
	// status is that of success, if it is not 200 or, with no body, 204.
	status int
	// produces is the media type of an answer that the handler writes itself.
	produces string

	// local marks an operation that needs neither the leader nor the present state.
	local bool
	// readOnly marks a POST that changes nothing, and is served as a read.
	readOnly bool
	// file marks a body that is a file of definitions, which the handler takes from the call.
	file bool
	// bulk marks a write that may keep a healthy leader busy for longer than limits.QuorumWait.
	bulk bool
	// movesLeader marks a write that outlives the leader's term, and is not safe to repeat.
	movesLeader bool
}

const operationKey = "operation"

// body is an answer in JSON.
type body[T any] struct {
	Body T
}

// document is an answer that is already encoded.
type document struct {
	ContentType string `header:"Content-Type"`
	Body        []byte
}

func answer[T any](value T, err error) (*body[T], error) {
	if err != nil {
		return nil, err
	}
	return &body[T]{Body: value}, nil
}

// orZero reads a request body that may be left out.
func orZero[T any](given *T) T {
	if given == nil {
		return *new(T)
	}
	return *given
}

func add[I, O any](s *Server, op operation, handle func(context.Context, *I) (*O, error)) {
	method, path, _ := strings.Cut(op.route, " ")
	group, _, _ := strings.Cut(strings.TrimPrefix(path, "/v1/"), "/")
	spec := huma.Operation{
		OperationID: op.id, Method: method, Path: path, Summary: op.summary, DefaultStatus: op.status,
		Metadata:   map[string]any{operationKey: op},
		Extensions: map[string]any{"x-role": op.role},
		// A misspelt dry_run must not become a real run.
		RejectUnknownQueryParameters: method != http.MethodGet,
	}
	if op.role != roleAnyone {
		spec.Security = []map[string][]string{{"token": {}}, {"session": {}}}
	}
	if group != "" {
		spec.Tags = []string{group}
	}
	switch {
	case op.local, op.readOnly:
	case method == http.MethodGet:
		spec.Parameters = []*huma.Param{{
			Name: "stale", In: "query", Schema: &huma.Schema{Type: huma.TypeBoolean},
			Description: "Answer from this node's copy, which may be behind, without asking the leader.",
		}}
	default:
		spec.Parameters = []*huma.Param{{
			Name: keyHeader, In: "header", Schema: &huma.Schema{Type: huma.TypeString},
			Description: "A repeat with the same key changes nothing more.",
		}}
	}
	if op.produces != "" {
		spec.Responses = map[string]*huma.Response{"200": {
			Content: map[string]*huma.MediaType{op.produces: {Schema: &huma.Schema{Type: huma.TypeString}}},
		}}
	}
	if op.file {
		file := &huma.MediaType{Schema: &huma.Schema{Ref: "#/components/schemas/" + fileSchema}}
		spec.RequestBody = &huma.RequestBody{
			Description: "A workflow file, in YAML or JSON. Where the path names the workflow, the file need not.",
			Content:     map[string]*huma.MediaType{"application/yaml": file},
		}
	}
	huma.Register(s.api, spec, func(ctx context.Context, input *I) (*O, error) {
		output, err := handle(ctx, input)
		if err != nil {
			return nil, s.refusalFor(op, err).withHeaders()
		}
		return output, nil
	})
}

// dispatch decides where and when an operation's handler runs.
func (s *Server) dispatch(ctx huma.Context, next func(huma.Context)) {
	spec := ctx.Operation()
	op := spec.Metadata[operationKey].(operation)
	r, w := humago.Unwrap(ctx)
	c := callOf(r.Context())
	if refused := s.receive(op, spec, w, r); refused != nil {
		refused.write(w)
		return
	}
	if spec.Method == http.MethodGet || op.readOnly {
		if refused := s.permitRead(op, r); refused != nil {
			refused.write(w)
			return
		}
		if op.role != roleAnyone {
			allowed, cancel := s.whileAllowed(r.Context(), c.caller)
			defer cancel()
			r = r.WithContext(allowed)
		}
		if spec.Method != http.MethodGet {
			r = c.replay(r.Context(), op, r)
		}
		next(humago.NewContext(spec, r, w))
		return
	}
	s.write(op, r, func(ctx context.Context) *reply {
		again := c.replay(ctx, op, r)
		return s.guardedWrite(op, again, func() *reply {
			result := newReply()
			next(humago.NewContext(spec, again, result))
			return result
		})
	}).copyTo(w)
}

// receive authenticates a request, and only then takes its body.
func (s *Server) receive(op operation, spec *huma.Operation, w http.ResponseWriter, r *http.Request) *refusal {
	c := callOf(r.Context())
	if op.role != roleAnyone {
		if refused := s.authenticate(r.Context(), c); refused != nil {
			return refused
		}
		switch {
		case !c.forgeable || spec.Method == http.MethodGet:
		case c.caller.anonymous:
			c.caller.credential = "" // this node may be behind, and the leader must not honor the cookie
		default:
			return refuse(http.StatusForbidden, "a write that relies on the session cookie must have the header %s: 1", csrfHeader)
		}
	}
	if refused := normalizeQuery(spec, r); refused != nil || spec.Method == http.MethodGet {
		return refused
	}
	return c.readBody(op, w, r)
}

// permitRead judges the caller after the read barrier, so that a revocation holds on every
// node from the moment that it is acknowledged.
func (s *Server) permitRead(op operation, r *http.Request) *refusal {
	if refused := s.awaitPresent(op, r); refused != nil || op.role == roleAnyone {
		return refused
	}
	if refused := s.authenticate(r.Context(), callOf(r.Context())); refused != nil {
		return refused
	}
	return s.authorize(op, r)
}

// replay returns the request with the body that was read, for its handler.
func (c *call) replay(ctx context.Context, op operation, r *http.Request) *http.Request {
	again := r.Clone(ctx)
	again.Body = http.NoBody
	if !op.file {
		// curl -d calls its JSON a form, and some editors begin it with a byte order mark.
		again.Header.Set("Content-Type", "application/json")
		again.Body = io.NopCloser(bytes.NewReader(bytes.TrimSpace(bytes.TrimPrefix(c.body, []byte("\ufeff")))))
	}
	return again
}

// awaitPresent is the read barrier.
func (s *Server) awaitPresent(op operation, r *http.Request) *refusal {
	if op.local {
		return nil
	}
	if text := r.URL.Query().Get("stale"); text != "" {
		stale, err := strconv.ParseBool(text)
		if err != nil {
			return refuse(http.StatusUnprocessableEntity, "stale must be true or false, not %.40q", text)
		}
		if stale {
			return nil
		}
	}
	if s.catchUp(r.Context()) != nil {
		return s.noQuorum("start more nodes, or read this one's copy in the monitor or with ?stale=true")
	}
	return nil
}

// catchUp returns once this node has every acknowledged write, waiting through an election.
func (s *Server) catchUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, limits.QuorumWait)
	defer cancel()
	for {
		_, changed := s.cluster.Leader()
		if err := s.cluster.Sync(ctx); err == nil || !awaitRetry(ctx, changed) {
			return err
		}
	}
}

// awaitRetry waits for a new leader, or briefly for the same one to become ready.
func awaitRetry(ctx context.Context, changed <-chan struct{}) bool {
	return sleep.AtMost(ctx, 50*time.Millisecond, changed)
}

func (s *Server) noQuorum(consequence string) *refusal {
	return refuse(http.StatusServiceUnavailable, "no quorum: node %s had no answer from a leader with a majority within %s; %s",
		s.cluster.ID(), limits.QuorumWait, consequence)
}

func (c *call) readBody(op operation, w http.ResponseWriter, r *http.Request) *refusal {
	limit := int64(limits.RequestBytes)
	if op.file {
		limit = limits.FileBytes
	} else if op.role == roleAgent {
		limit = limits.AgentReportBytes
	}
	tooLarge := func() *refusal {
		return refuse(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d MiB", limit>>20)
	}
	if r.ContentLength > limit {
		return tooLarge()
	}
	// The deadline is lifted afterwards, or it would cancel the request when it passed.
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(limits.BodyWait))
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return tooLarge()
	} else if err != nil {
		return refuse(http.StatusBadRequest, "the body cannot be read: %v", err)
	}
	_ = control.SetReadDeadline(time.Time{})
	c.body, c.contentType = data, r.Header.Get("Content-Type")
	return nil
}
