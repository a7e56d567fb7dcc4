package api

import (
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/reprise/reprise/client"
)

// newSchemas describes the types whose JSON is not what their Go type suggests.
func newSchemas() huma.Registry {
	schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	schemas.RegisterTypeAlias(reflect.TypeFor[client.Values](), reflect.TypeFor[map[string]scalar]())
	return schemas
}

type scalar string

// Schema implements huma.SchemaProvider.
func (scalar) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{AnyOf: []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeNumber}, {Type: huma.TypeBoolean}}}
}
