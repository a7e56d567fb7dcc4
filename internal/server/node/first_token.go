package node

import (
	"context"
	"errors"
	"regexp"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

const (
	firstTokenName = "admin"
	firstTokenPoll = 100 * time.Millisecond
)

var sha256Text = regexp.MustCompile(`^[0-9a-f]{64}$`)

func (c *Config) checkFirstToken() error {
	if c.FirstTokenSHA256 != "" && !sha256Text.MatchString(c.FirstTokenSHA256) {
		return errors.New("--first-token-sha256 must be the hash of a token, as 64 hexadecimal digits in lower case")
	}
	return nil
}

// storeFirstToken gives a cluster that has never had a token the one in the settings. The state
// machine refuses it to any other, so a restart does not bring back a token that was revoked.
func (n *Node) storeFirstToken(ctx context.Context) {
	if n.config.FirstTokenSHA256 == "" {
		return
	}
	for sleep.For(ctx, firstTokenPoll) == nil {
		// A replica that is behind would put a refusal in the audit trail at every start.
		if n.proposer.Sync(ctx) != nil {
			continue
		}
		var guarded bool
		n.machine.Read(func(view fsm.View) { guarded = view.Guarded() })
		if guarded {
			return
		}
		token := model.APIToken{
			Name: firstTokenName, Role: "admin", Hash: n.config.FirstTokenSHA256,
			ExpiresAt: model.TimeOf(n.now()).After(workflow.Duration(limits.DefaultTokenLife)),
		}
		_, _, _ = n.proposer.Submit(ctx, command.Command{ // the next round sees whether it worked
			By: "node " + n.config.ID, Action: "create-token", Target: token.Name + " " + token.Role,
			CreateAPIToken: &command.CreateAPIToken{Token: token, Anonymous: true},
		})
	}
}
