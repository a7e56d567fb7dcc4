package api

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/reprise/reprise/internal/lang/nearest"
)

// normalizeQuery reads a flag with no value, as in ?dry_run, as true. It refuses a query
// of which a part would be lost, since that part may be such a flag, or a filter.
func normalizeQuery(spec *huma.Operation, r *http.Request) *refusal {
	if r.URL.RawQuery == "" {
		return nil
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return refuse(http.StatusBadRequest, "the query cannot be read: %v", err)
	}
	types := map[string]string{}
	for _, param := range spec.Parameters {
		if param.In == "query" {
			types[param.Name] = param.Schema.Type
		}
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch values := slices.Compact(slices.Clone(query[name])); {
		case types[name] == "":
			if meant := misspelt(name, types); meant != "" && !spec.RejectUnknownQueryParameters {
				return refuse(http.StatusUnprocessableEntity, "unknown query parameter %q; did you mean %q?", name, meant)
			}
		case len(values) > 1 && types[name] != huma.TypeArray:
			return refuse(http.StatusUnprocessableEntity, "the query gives %s more than one value", name)
		case types[name] == huma.TypeBoolean && values[0] == "":
			query.Set(name, "true")
		}
	}
	r.URL.RawQuery = query.Encode()
	return nil
}

// misspelt returns the parameter that name was meant to be, or "". A read passes over any
// other name, since callers and proxies add their own, such as _ or t to defeat a cache.
func misspelt(name string, types map[string]string) string {
	meant := nearest.Name(name, maps.Keys(types))
	if len(name) < 3 && !strings.EqualFold(name, meant) {
		return ""
	}
	return meant
}
