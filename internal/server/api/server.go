// Package api serves the HTTP API.
//
// Any node answers any request. A read is served from the node's own state after a read
// barrier; a write is sent whole to the leader, which alone turns it into a command.
package api

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/netip"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"golang.org/x/time/rate"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/server/agents"
	"github.com/reprise/reprise/internal/server/openid"
	"github.com/reprise/reprise/internal/server/peertls"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/store/history"
	"github.com/reprise/reprise/internal/store/output"
)

// Cluster is what the API needs of the node that it runs in.
type Cluster interface {
	Membership
	// ID returns this node's id.
	ID() string
	// Leader returns the leader's id, or "", and a channel that is closed when that changes.
	Leader() (id string, changed <-chan struct{})
	// Sync returns once this node has applied every write that was acknowledged before
	// the call. It may fail at once while there is no leader.
	Sync(ctx context.Context) error
	// Transport reaches the Peer handler of the node whose id is the host of an http URL.
	Transport() http.RoundTripper
	// Members returns the nodes of the Raft configuration, as this node knows them.
	Members() []Member
	// Ready returns nil if the node has a leader and has caught up, and otherwise why not.
	Ready() error
	// Transfer hands leadership to a voter, or to the best one if to is empty. It is called
	// on the leader, and its errors are like those of requests.Service.
	Transfer(ctx context.Context, to string) error
	// CopyOutput copies an attempt's output from a node, or from the archive if that is empty, from offset
	// on; with follow, until the attempt ends. An attempt that the node does not know has no output.
	CopyOutput(ctx context.Context, w io.Writer, node string, token model.FencingToken, offset int64, follow bool) error
	// FindOutput is output.Store.FindCopy, and ReadFile its ReadKept.
	FindOutput(ctx context.Context, attempt model.Attempt) (output.Place, error)
	ReadFile(ctx context.Context, file model.File, use func(io.Reader) error) error
}

// Member is a node of the Raft configuration.
type Member struct {
	ID      string
	Address string
	Voter   bool
	// Contact says that the leader hears from it, Differs that its state is not that of the
	// others, and Lag how many entries it is behind. Only the leader knows them.
	Contact bool
	Differs bool
	Lag     uint64
}

// Config is what a Server is made of.
type Config struct {
	Machine  *fsm.Machine
	History  *history.History
	Requests *requests.Service
	Cluster  Cluster
	// Submit has the leader commit commands, and tries once. ReadSecret returns one of this node's
	// secrets as a workflow sees it. Both serve webhooks, and Submit also sessions.
	Submit     func(ctx context.Context, commands ...command.Command) (uint64, []command.Outcome, error)
	ReadSecret func(workflow, name string) (string, error)
	// Agents returns nil unless this node leads. ReceiveBlobs is output.Store.ReceiveFromAgent.
	Agents       func() *agents.Service
	ReceiveBlobs func(context.Context, io.Reader, output.Sender) error
	// Metrics serves /metrics to a token of that expiry, and Web every path that the API does not have. Either may be nil.
	Metrics func(tokenExpiry time.Time) http.Handler
	Web     http.Handler
	// Hosts lists the names under which the node may be reached, besides localhost and its
	// own address.
	Hosts []string
	// TrustedProxies are believed about the address of their client.
	TrustedProxies []netip.Prefix
	// Secret, if set, makes every request need a token, and checks those that it signed.
	Secret *peertls.Secret
	// OpenID, if set, lets people sign in, and also makes every request need a token.
	OpenID *openid.Provider
	// Closed says that the cluster has had a token, though the replica may not have come that far.
	Closed bool
	// AccessLog logs each request on the public port.
	AccessLog bool
	// Secure says that users reach the node over TLS, even if a proxy ends it.
	Secure  bool
	Version string
	Logger  *slog.Logger
}

// Server answers the API on one node.
type Server struct {
	config       Config
	machine      *fsm.Machine
	history      *history.History
	requests     *requests.Service
	cluster      Cluster
	mux          *http.ServeMux
	api          huma.API
	refusalNotes *rate.Limiter
	refusalLines *rate.Limiter
	logins       *rate.Limiter
	hooks        *hookLimits
	// losingVoter keeps two removals from each counting on the other node's archive.
	losingVoter sync.Mutex
	// caughtUpIn names the last term in which this node has caught up as leader, by its channel from Cluster.Leader.
	caughtUpIn atomic.Pointer[<-chan struct{}]

	closing context.Context
	close   context.CancelFunc
}

// New returns a server.
func New(config Config) *Server {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	s := &Server{config: config, machine: config.Machine, history: config.History, requests: config.Requests, cluster: config.Cluster, mux: http.NewServeMux()}
	s.closing, s.close = context.WithCancel(context.Background())
	s.refusalNotes = rate.NewLimiter(limits.AuditNoteRate, 10*limits.AuditNoteRate)
	s.refusalLines = rate.NewLimiter(limits.AuditNoteRate, 10*limits.AuditNoteRate)
	s.logins = rate.NewLimiter(limits.SignInRate, 10*limits.SignInRate)
	s.api = humago.New(s.mux, huma.Config{
		OpenAPI: &huma.OpenAPI{Info: &huma.Info{
			Title: "Reprise", Version: cmp.Or(config.Version, "dev"),
			Description: "A highly available workflow scheduler. Any node answers any request.",
		}, Components: &huma.Components{Schemas: newSchemas()}},
		Formats: map[string]huma.Format{"application/json": jsonFormat, "json": jsonFormat},
	})
	s.api.UseMiddleware(s.dispatch)
	s.addHealth()
	s.addSession()
	s.addLogin()
	s.addTokens()
	s.addAudit()
	s.addDefinitions()
	s.addRevisions()
	s.addWorkflows()
	s.addDates()
	s.addCatalog()
	s.addForecast()
	s.addRuns()
	s.addControl()
	s.addHooks()
	s.addItems()
	s.addLogs()
	s.addFiles()
	s.addChanges()
	s.addCluster()
	s.addMembers()
	s.addAgents()
	s.addBackup()
	s.addOverview()
	return s
}

// Public returns the handler for the port that users reach.
func (s *Server) Public() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer s.logPanic(r)
		var c *call
		if s.config.AccessLog {
			logged, began := &loggedResponse{ResponseWriter: w}, time.Now()
			defer func() { s.logAccess(logged, r, c, began) }()
			w = logged
		}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Vary", "Origin")
		fromOwnNode := s.fromOwnNode(r)
		if fromOwnNode && allowOrigin(w, r) {
			return
		}
		c, refused := s.admit(r, fromOwnNode)
		if refused != nil {
			refused.write(w)
			return
		}
		s.serve(w, withCall(r, c))
	})
}

// logPanic is needed because net/http's own log, which is mostly of failed handshakes, is kept at debug level.
func (s *Server) logPanic(r *http.Request) {
	cause := recover()
	if cause == nil {
		return
	}
	if err, _ := cause.(error); !errors.Is(err, http.ErrAbortHandler) {
		s.config.Logger.Error("a request failed by a fault in Reprise", "path", r.URL.Path, "panic", cause, "stack", string(debug.Stack()))
	}
	panic(http.ErrAbortHandler)
}

// Peer returns the handler for /v1/ on the node-to-node port. It takes a token's hash
// from the sending node in place of its text, and never forwards.
func (s *Server) Peer() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.serve(w, withCall(r, forwardedCall(r.Header)))
	})
}

// Close ends the streams and long polls, which would otherwise hold up a shutdown. Their
// clients resume on other nodes.
func (s *Server) Close() { s.close() }

// untilClose returns a context for a request that has no end of its own.
func (s *Server) untilClose(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.closing, cancel)
	return ctx, func() { stop(); cancel() }
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	fallback, pattern := s.mux.Handler(r)
	if pattern != "" {
		w.Header().Set("Cache-Control", "no-store")
		s.mux.ServeHTTP(w, r)
		return
	}
	// The mux says whether the path or the method is wrong only by answering in plain text.
	probe := newReply()
	fallback.ServeHTTP(probe, r)
	switch allow := probe.header.Get("Allow"); {
	case allow != "":
		w.Header().Set("Allow", allow)
		refuse(http.StatusMethodNotAllowed, "this route takes %s, not %s", allow, r.Method).write(w)
	case s.config.Web != nil && !strings.HasPrefix(r.URL.Path+"/", "/v1/"):
		s.config.Web.ServeHTTP(w, r)
	default:
		refuse(http.StatusNotFound, "no route %.200q; /openapi.json lists them", r.URL.Path).write(w)
	}
}
