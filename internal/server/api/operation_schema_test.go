package api_test

import (
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

func TestOpenAPIHasTheSchemaOfAFile(t *testing.T) {
	_, m := newGroup(t)
	spec, err := jsonschema.UnmarshalJSON(strings.NewReader(m.curl("GET /openapi.json", "").body))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("openapi.json", spec); err != nil {
		t.Fatal(err)
	}
	file := compiler.MustCompile("openapi.json#/paths/~1v1~1apply/post/requestBody/content/application~1yaml/schema")
	for key, valid := range map[string]bool{"command": true, "comand": false} {
		err := file.Validate(map[string]any{"name": "w", "tasks": []any{map[string]any{"name": "a", key: "true"}}})
		if (err == nil) != valid {
			t.Errorf("a task with the key %s: %v", key, err)
		}
	}
}
