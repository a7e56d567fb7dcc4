package api

import (
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"path"
	"slices"
	"strconv"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/nearest"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/store/output"
)

const fileType = "application/octet-stream"

type fileInput struct {
	RunPath
	Name string `path:"name" doc:"The file's path in the run's folder, with %2F for each slash."`
}

func (s *Server) addFiles() {
	add(s, operation{id: "list-files", route: "GET /v1/runs/{id}/files", role: roleViewer, summary: "List the files that a run's tasks have kept"}, s.listFiles)
	add(s, operation{id: "get-file", route: "GET /v1/runs/{id}/files/{name}", role: roleViewer, produces: fileType, summary: "Fetch a kept file"}, s.getFile)
}

func (s *Server) filesOf(ctx context.Context, id string) (files []model.File, err error) {
	err = s.withRun(ctx, id, func(_ fsm.View, run *model.Run) { files = run.Files })
	return model.Latest(files), err
}

func (s *Server) listFiles(ctx context.Context, in *RunPath) (*body[client.Page[client.KeptFile]], error) {
	files, err := s.filesOf(ctx, in.ID)
	page := client.Page[client.KeptFile]{Items: make([]client.KeptFile, len(files))}
	for i, file := range files {
		page.Items[i] = client.KeptFile{Name: file.Name, Task: file.Task, Size: file.Size}
	}
	return answer(page, err)
}

func (s *Server) getFile(ctx context.Context, in *fileInput) (*huma.StreamResponse, error) {
	files, err := s.filesOf(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.Name
	}
	at := slices.Index(names, path.Clean(in.Name))
	if at < 0 {
		return nil, refuse(http.StatusNotFound, "run %s has kept no file %.200q%s", in.ID, in.Name, nearest.Hint(in.Name, slices.Values(names)))
	}
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		r, w := humago.Unwrap(ctx)
		s.copyFile(r.Context(), w, files[at])
	}}, nil
}

func (s *Server) copyFile(ctx context.Context, w http.ResponseWriter, file model.File) {
	ctx, cancel := s.untilClose(ctx)
	defer cancel()
	began := false
	err := s.cluster.ReadFile(ctx, file, func(content io.Reader) error {
		if began {
			return output.ErrDamaged // what has been sent cannot be taken back
		}
		began = true
		w.Header().Set("Content-Type", fileType)
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(file.Name)}))
		w.Header().Set("Content-Length", strconv.FormatInt(file.Size, 10))
		_, err := io.Copy(impatientWriter{w}, content)
		return err
	})
	switch {
	case err == nil:
	case began:
		panic(http.ErrAbortHandler)
	case errors.Is(err, output.ErrGone):
		refuse(http.StatusGone, "%.200q is gone: %v", file.Name, err).write(w)
	default:
		refuse(http.StatusBadGateway, "%.200q cannot be read: %v", file.Name, err).write(w)
	}
}
