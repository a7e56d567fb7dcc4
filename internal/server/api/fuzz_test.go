package api

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
)

func FuzzACursorAndACookieGiveOnlyWhatTheyHold(f *testing.F) {
	f.Add("17", sessionCookie+"=rpt_a; other=b", "Basic x")
	f.Add("sales/load", sessionCookie+`="rpt_a"`, "bearer rpt_b")
	f.Fuzz(func(t *testing.T, key, cookie, authorization string) {
		if id, err := strconv.ParseUint(key, 10, 64); err == nil && uint64(runAt(cursorOf(key))) != id {
			t.Errorf("the cursor of %q names run %d", key, runAt(cursorOf(key)))
		}
		// Only a token that is known to come from a cookie is guarded against other sites' requests.
		token, inCookie := tokenOf(&http.Request{Header: http.Header{"Cookie": {cookie}, "Authorization": {authorization}}})
		if source := map[bool]string{true: cookie, false: authorization}[inCookie]; !strings.Contains(source, token) {
			t.Errorf("the token %q is not in %q", token, source)
		}
	})
}
