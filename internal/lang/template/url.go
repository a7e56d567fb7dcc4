package template

import (
	"fmt"
	"net/url"
	"strings"
)

// ExpandURL expands text into an http or https URL. Values are percent-encoded,
// except one that begins the URL. Errors quote text and never a value, which may
// be a secret.
func ExpandURL(text string, lookup func(name string) (string, bool)) (*url.URL, error) {
	leading := strings.HasPrefix(text, "${")
	expanded, err := Expand(text, lookup, func(value string) string {
		if leading {
			leading = false
			return value
		}
		return PercentEncode(value)
	})
	if err != nil {
		return nil, err
	}
	parsed, err := url.Parse(expanded)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		return nil, fmt.Errorf("%.200q does not give a valid http:// or https:// URL", text)
	}
	// net/url encodes a space in the path, but would send one in the query as it is.
	parsed.RawQuery = strings.ReplaceAll(parsed.RawQuery, " ", "%20")
	return parsed, nil
}

// PercentEncode escapes value so that it means the same in any part of a URL.
func PercentEncode(value string) string {
	return strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
}
