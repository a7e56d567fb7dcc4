package api

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/server/agents"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/store/disk"
	"github.com/reprise/reprise/internal/store/output"
)

// sender judges the blobs of one request by this node's state.
type sender struct {
	server *Server
	ctx    context.Context
	from   command.Agent
}

// may asks a question of the agent's record, once this node has heard of the attempt.
func (s sender) may(token model.FencingToken, question func(*model.Node) bool) (yes bool, err error) {
	var behind bool
	s.server.machine.Read(func(v fsm.View) { behind = token > v.LastToken() })
	if behind {
		if err := s.server.catchUp(s.ctx); err != nil {
			return false, err
		}
	}
	s.server.machine.Read(func(v fsm.View) {
		node := agents.NodeOf(v, s.from)
		yes = node != nil && question(node)
	})
	return yes, nil
}

func (s sender) Printed(token uint64) (bool, error) {
	return s.may(model.FencingToken(token), func(node *model.Node) bool { return node.WasGiven(model.FencingToken(token)) })
}

func (s sender) Keeps(file output.KeptFile) (bool, error) {
	return s.may(model.FencingToken(file.Token), func(node *model.Node) bool {
		task, live := node.Attempts[model.FencingToken(file.Token)]
		return live && task.Run == model.RunID(file.Run)
	})
}

func (s *Server) receiveBlobs(_ http.ResponseWriter, r *http.Request, from command.Agent) error {
	switch err := s.config.ReceiveBlobs(r.Context(), r.Body, sender{s, r.Context(), from}); {
	case errors.Is(err, output.ErrNotOwn):
		return refuse(http.StatusForbidden, "%v", err)
	case err != nil:
		return refuse(http.StatusConflict, "%v", err)
	}
	return nil
}

func (s *Server) serveBlob(w http.ResponseWriter, r *http.Request, from command.Agent) error {
	file, needed := s.fileNeededBy(from, r.PathValue("blob"))
	if !needed { // this node may not have heard of the attempt yet
		if s.catchUp(r.Context()) != nil {
			return s.noQuorum("it cannot tell whose the file is")
		}
		file, needed = s.fileNeededBy(from, r.PathValue("blob"))
	}
	if !needed {
		return refuse(http.StatusForbidden, "no attempt of this agent needs that file")
	}
	var broken bool
	err := s.cluster.ReadFile(r.Context(), file, func(content io.Reader) error {
		w.Header().Set("Content-Type", "application/octet-stream")
		broken = disk.Copy(w, content) != nil
		return nil
	})
	switch {
	case broken:
		panic(http.ErrAbortHandler) // the agent turns to the next server
	case errors.Is(err, output.ErrGone):
		return refuse(http.StatusNotFound, "%v", err)
	case err != nil:
		return refuse(http.StatusServiceUnavailable, "%v", err)
	}
	return nil
}

// fileNeededBy looks for a blob among the files of the runs in which an agent has an attempt now.
func (s *Server) fileNeededBy(from command.Agent, blob string) (file model.File, found bool) {
	s.machine.Read(func(v fsm.View) {
		searched := map[model.RunID]bool{}
		for _, task := range orZero(agents.NodeOf(v, from)).Attempts {
			if searched[task.Run] {
				continue
			}
			searched[task.Run] = true
			files := v.Run(task.Run).Files
			if at := slices.IndexFunc(files, func(f model.File) bool { return f.Blob == blob }); at >= 0 {
				file, found = files[at], true
				return
			}
		}
	})
	return file, found
}
