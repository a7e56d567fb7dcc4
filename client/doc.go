// Package client talks to a Reprise cluster over its HTTP API. Its types are the API's
// JSON, so encoding one gives what the server sent.
//
// A [Client] is given the address of one node or of several. Any node answers any
// request; when one stops answering the client moves to the next, and it waits through
// an election. Every write carries an idempotency key that stays the same on each try,
// so a write takes effect once however often it is sent.
//
// A workflow is named "folder/name", or "name" for one in the default folder. An options
// argument may be nil, which means every default.
//
// A request that the cluster refuses returns an [*Error]. One that no node answered
// returns an error that wraps [ErrUnreachable].
//
// A write that fails is not always a write that did not happen: a leader can store it and
// die before it answers. The error then wraps [ErrOutcomeUnknown]. To settle the matter,
// make writes under [WithIdempotencyKey] and repeat them with the same key.
package client
