package api

import "testing"

func TestEveryOperationNamesItsRole(t *testing.T) {
	s := New(Config{})
	for path, item := range s.api.OpenAPI().Paths {
		if item.Get != nil && item.Get.Metadata[operationKey].(operation).role == "" {
			t.Errorf("%s has no role", path)
		}
	}
}
