package openid

import (
	"slices"
	"strings"
	"testing"
)

func FuzzGrantsReachNoFurtherThanWasWritten(f *testing.F) {
	f.Add("viewer admin:sales,hr")
	f.Add("Operator : a , b")
	f.Fuzz(func(t *testing.T, text string) {
		grants, err := parseGrants(text)
		if err != nil {
			return
		}
		limited := 0
		for _, grant := range grants {
			if !slices.Contains(roles, grant.Role) || slices.Contains(grant.Folders, "") {
				t.Errorf("%q grants %+v", text, grant)
			}
			limited += min(len(grant.Folders), 1)
		}
		if limited != strings.Count(text, ":") {
			t.Errorf("%q grants %+v, in which a role has lost its folders", text, grants)
		}
	})
}
