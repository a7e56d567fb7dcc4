package history

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/codec"
	"github.com/reprise/reprise/internal/state/model"
)

// Path is where a node answers its peers' questions.
const Path = "/history"

// answerWait is how long one node may be silent before the next is asked.
const answerWait = 3 * time.Second

// ErrUnavailable means that no node with the whole archive answered.
var ErrUnavailable = errors.New("the archive of ended runs cannot be read now")

// question is a read of an archive, here or on a peer.
type question struct {
	// Through is the batch that the archive must have reached.
	Through uint64 `cbor:"1,keyasint"`
	// Partial accepts an archive that lacks some batches.
	Partial bool    `cbor:"2,keyasint,omitempty"`
	Queries []query `cbor:"3,keyasint,omitempty"`
	Counts  bool    `cbor:"4,keyasint,omitempty"`
	// Step asks for one page of a walk over all runs.
	Step *position `cbor:"5,keyasint,omitempty"`

	// partsLater leaves the parts of large runs unread.
	partsLater bool
}

type position struct {
	AfterBatch uint64      `cbor:"1,keyasint"`
	After      model.RunID `cbor:"2,keyasint"`
}

type answer struct {
	Pages  []page           `cbor:"1,keyasint,omitempty"`
	Counts map[string]tally `cbor:"2,keyasint,omitempty"`
	Whole  bool             `cbor:"3,keyasint,omitempty"`
}

// noticePath is where a node says what is wrong with its archive, in words.
const noticePath = Path + "/notice"

// Mount adds the routes that peers use.
func (h *History) Mount(routes *http.ServeMux) {
	routes.HandleFunc("POST "+Path, h.serve)
	routes.HandleFunc("POST "+noticePath, func(w http.ResponseWriter, _ *http.Request) {
		_ = codec.NewEncoder(w).Encode(h.Status().Notice) // it fails only if the peer has gone
	})
}

func (h *History) serve(w http.ResponseWriter, r *http.Request) {
	var q question
	if err := codec.NewDecoder(http.MaxBytesReader(w, r.Body, limits.FileBytes)).Decode(&q); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	q.partsLater = true
	a, err := h.askNode(r.Context(), h.config.Node, &q)
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	encoder := codec.NewEncoder(w)
	err = encoder.Encode(a) // after a failure the peer finds the answer cut short
	for i := 0; i < len(a.Pages) && err == nil; i++ {
		err = h.sendParts(encoder, a.Pages[i].Records)
	}
}

// ask has the first node that can answer q do so, as of the state's last batch at least.
func (h *History) ask(ctx context.Context, q question) (*answer, error) {
	q.Through = h.lastBatch()
	if q.Through == 0 {
		return &answer{Pages: make([]page, max(len(q.Queries), 1))}, nil
	}
	var causes []string
	for _, node := range append([]string{h.config.Node}, h.otherVoters()...) {
		a, err := h.askNode(ctx, node, &q)
		if err == nil {
			return a, nil
		}
		causes = append(causes, fmt.Sprintf("%s: %v", node, err))
	}
	return nil, fmt.Errorf("%w (%s)", ErrUnavailable, strings.Join(causes, "; "))
}

func (h *History) askNode(ctx context.Context, node string, q *question) (*answer, error) {
	if node != h.config.Node {
		return h.askPeer(ctx, node, q)
	}
	ctx, cancel := context.WithTimeout(ctx, answerWait)
	defer cancel()
	a := &answer{}
	if err := h.await(ctx, q.Through); err != nil {
		return nil, err
	}
	return a, h.try(func(s *store) error { return s.view(func(t *tx) error { return t.answer(q, a) }) })
}

func (h *History) askPeer(ctx context.Context, node string, q *question) (*answer, error) {
	a := &answer{}
	return a, post(ctx, h.config.Peers, "http://"+node+Path, q, func(from *cbor.Decoder) error {
		err := from.Decode(a)
		for i := 0; i < len(a.Pages) && err == nil; i++ {
			err = readParts(from, a.Pages[i].Records)
		}
		return err
	})
}

func (t *tx) answer(q *question, a *answer) (err error) {
	t.partsLater = q.partsLater
	a.Whole = !t.progress.Missing.any() && t.progress.Last >= q.Through
	if !a.Whole && !q.Partial {
		return errors.New("it is still copying the archive")
	}
	if q.Step != nil {
		a.Pages = make([]page, 1)
		a.Pages[0], err = t.step(q.Step.AfterBatch, q.Step.After, stopAtDamage)
		return err
	}
	a.Pages = make([]page, len(q.Queries))
	for i := range q.Queries {
		if a.Pages[i], err = t.search(&q.Queries[i]); err != nil {
			return err
		}
	}
	if q.Counts {
		a.Counts, err = t.counts()
	}
	return err
}

func post(ctx context.Context, peers Peers, url string, q *question, read func(*cbor.Decoder) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(answerWait, func() { cancel(context.DeadlineExceeded) })
	defer silence.Stop()
	body, err := codec.Marshal(q)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header["Idempotency-Key"] = nil // so the transport repeats it when a kept connection turns out to be closed
	response, err := peers.Transport().RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		cause, _ := io.ReadAll(io.LimitReader(response.Body, limits.MessageBytes))
		return errors.New(strings.TrimSpace(string(cause)))
	}
	return read(codec.NewDecoder(timedBody{response.Body, silence}))
}

// timedBody allows answerWait for each read and not for the whole, so that a slow link gets a large page across.
type timedBody struct {
	io.Reader
	silence *time.Timer
}

func (b timedBody) Read(p []byte) (int, error) {
	b.silence.Reset(answerWait)
	return b.Reader.Read(p)
}

func (h *History) voters() []string {
	if h.config.Peers == nil {
		return []string{h.config.Node}
	}
	return h.config.Peers.Voters()
}

// otherVoters puts those that are in reach first.
func (h *History) otherVoters() []string {
	var near, far []string
	voters := h.voters()
	h.config.Machine.Read(func(view fsm.View) {
		for _, id := range voters {
			switch node := view.Node(id); {
			case id == h.config.Node:
			case node != nil && node.Reachable:
				near = append(near, id)
			default:
				far = append(far, id)
			}
		}
	})
	return append(near, far...)
}

// walk gives visit the runs that follow a position, a page at a time.
func walk(at position, read func(position) (page, error), visit func([]record) error) error {
	for {
		p, err := read(at)
		if err == nil && len(p.Records) > 0 {
			err = visit(p.Records)
		}
		if err != nil || p.Next == 0 {
			return err
		}
		at.After = p.Next
	}
}
