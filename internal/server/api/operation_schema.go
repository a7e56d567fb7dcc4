package api

import (
	"bytes"
	"encoding/json"
	"reflect"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/workflow"
)

// newSchemas describes the types whose JSON is not what their Go type suggests.
func newSchemas() huma.Registry {
	schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	schemas.RegisterTypeAlias(reflect.TypeFor[client.Values](), reflect.TypeFor[map[string]scalar]())
	for name, keywords := range fileSchemas() {
		schemas.Map()[name] = &huma.Schema{Extensions: keywords}
	}
	return schemas
}

// fileSchema is the name of a workflow file's schema. It also begins the names of its parts,
// which would otherwise clash with the client's.
const fileSchema = "WorkflowFile"

// fileSchemas returns the keywords of workflow.Schema and of each of its definitions.
var fileSchemas = sync.OnceValue(func() map[string]map[string]any {
	text := bytes.ReplaceAll(workflow.Schema(), []byte("#/definitions/"), []byte("#/components/schemas/"+fileSchema))
	var file map[string]any
	_ = json.Unmarshal(text, &file) // it is JSON
	all := map[string]map[string]any{fileSchema: file}
	for name, definition := range file["definitions"].(map[string]any) {
		all[fileSchema+name] = definition.(map[string]any)
	}
	delete(file, "definitions")
	delete(file, "$schema")
	return all
})

type scalar string

// Schema implements huma.SchemaProvider.
func (scalar) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{AnyOf: []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeNumber}, {Type: huma.TypeBoolean}}}
}
