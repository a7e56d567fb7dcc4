package client

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// Role says what a token may do. Each includes those before it.
type Role string

// The roles.
const (
	// Metrics reads /metrics and nothing else.
	Metrics Role = "metrics"
	// Viewer reads definitions, runs and their output.
	Viewer Role = "viewer"
	// Operator also starts, stops and recovers runs, and pauses schedules.
	Operator Role = "operator"
	// Admin also changes definitions, and so runs any command on the nodes.
	Admin Role = "admin"
	// Agent lets `reprise agent` run the tasks of the token's folders. It includes no other role, and none includes it.
	Agent Role = "agent"
)

// Identity is who the cluster takes a caller for.
type Identity struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Folders, if there are any, are all that the caller reaches with that role.
	Folders []string `json:"folders"`
	// Grants are lower roles that reach further. Only a person who has signed in has any.
	Grants []Grant `json:"grants,omitempty"`
	// AuthRequired is false while the cluster answers requests without a token.
	AuthRequired bool      `json:"auth_required"`
	ExpiresAt    time.Time `json:"expires_at,omitzero"`
}

// Grant is a role in some folders, or in the whole cluster if it names none.
type Grant struct {
	Role    Role     `json:"role"`
	Folders []string `json:"folders"`
}

// Token is an API token.
type Token struct {
	Name      string    `json:"name"`
	Role      Role      `json:"role"`
	Folders   []string  `json:"folders"`
	CreatedAt time.Time `json:"created_at"`
	CreatedBy string    `json:"created_by"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// Person and Grants belong to the session of someone who has signed in.
	Person string  `json:"person,omitempty"`
	Grants []Grant `json:"grants,omitempty"`
	// Text is what its holder sends. It is given once, by [Client.CreateToken].
	Text string `json:"token,omitempty"`
}

// TokenRequest describes a new token.
type TokenRequest struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Folders limits the token. The default is the whole cluster.
	Folders []string `json:"folders,omitempty"`
	// ExpiresIn is a duration such as 12h or 30d, or "never". The default is 90d.
	ExpiresIn string `json:"expires_in,omitempty"`
}

// AuditRecord is one write that was asked of the cluster.
type AuditRecord struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	By   string    `json:"by"`
	// Address is the IP address from which the request came.
	Address string `json:"address,omitempty"`
	// Action is the id of the operation in the OpenAPI document.
	Action string `json:"action"`
	Target string `json:"target,omitempty"`
	Run    RunID  `json:"run,omitempty"`
	// Outcome is done, refused, denied or, for a transfer of leadership, begun.
	Outcome string `json:"outcome"`
}

// AuditOptions choose a part of the audit trail.
type AuditOptions struct {
	PageOptions
	By, Action string
}

// Me returns the caller's name and rights.
func (c *Client) Me(ctx context.Context) (*Identity, error) {
	return get[Identity](ctx, c, "/v1/me", nil)
}

// CreateToken creates a token. From a cluster's first one on, every request needs a token.
// The text is made here and only its hash is sent, so a failover cannot lose it.
func (c *Client) CreateToken(ctx context.Context, request TokenRequest) (*Token, error) {
	text := "rpt_" + rand.Text()
	hash := sha256.Sum256([]byte(text))
	token, err := write[Token](ctx, c, http.MethodPost, "/v1/tokens", &struct {
		TokenRequest
		Hash string `json:"sha256"`
	}{request, hex.EncodeToString(hash[:])})
	if StatusOf(err) == http.StatusUnauthorized {
		// A first token whose answer was lost has closed the cluster to the second try.
		holder := *c
		holder.config.Token = text
		for made, failure := range holder.Tokens(ctx, nil) {
			if failure == nil && made.Name == request.Name {
				token, err = &made, nil
			}
		}
	}
	if err != nil {
		return nil, err
	}
	token.Text = text
	return token, nil
}

// Tokens yields the tokens by name, without their text. An error ends it.
func (c *Client) Tokens(ctx context.Context, options *PageOptions) iter.Seq2[Token, error] {
	return all[Token](ctx, c, "/v1/tokens", orDefaults(options).query)
}

// RevokeToken ends a token at once or, given a person's name, all their sessions.
func (c *Client) RevokeToken(ctx context.Context, name string) error {
	return c.delete(ctx, "/v1/tokens/"+url.PathEscape(name))
}

// Audit yields the audit trail, newest first. An error ends it.
func (c *Client) Audit(ctx context.Context, options *AuditOptions) iter.Seq2[AuditRecord, error] {
	o := orDefaults(options)
	return all[AuditRecord](ctx, c, "/v1/audit", func() url.Values {
		query := o.query()
		query.Set("by", o.By)
		query.Set("action", o.Action)
		return query
	})
}
