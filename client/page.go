package client

import (
	"context"
	"iter"
	"net/url"
	"strconv"
)

// Page is one part of a list.
type Page[T any] struct {
	Items []T `json:"items"`
	// Next is the cursor of the following page, or empty on the last. A filtered list can
	// have short or empty pages before its last.
	Next string `json:"next"`
}

// PageOptions choose a part of a list. An iterator begins there and goes on to the end.
type PageOptions struct {
	// Limit is the most items in one page. The default is 100, and the greatest 1,000.
	Limit int
	// Cursor is the Next of the page before.
	Cursor string
}

func (o PageOptions) query() url.Values {
	return url.Values{"limit": {number(o.Limit)}, "cursor": {o.Cursor}}
}

// all yields the items of every page, or else one error, which is the last thing yielded.
func all[T any](ctx context.Context, c *Client, path string, query func() url.Values) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		values := query()
		for {
			page, err := get[Page[T]](ctx, c, path, values)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			if page.Next == "" {
				return
			}
			values.Set("cursor", page.Next)
		}
	}
}

// number and flag give the empty text, which is not sent, for a zero value.
func number(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func flag(on bool) string {
	if !on {
		return ""
	}
	return "true"
}

func orDefaults[T any](options *T) T {
	if options == nil {
		return *new(T)
	}
	return *options
}
