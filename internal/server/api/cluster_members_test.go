package api_test

import (
	"context"

	"github.com/reprise/reprise/internal/state/command"
)

// A group has no Raft configuration to change. Membership is tested on real processes.
var errFixedMembers = command.Refuse(command.Conflict, "the members are fixed").Err()

func (*group) AddMember(context.Context, string, string, bool) error { return errFixedMembers }
func (*group) RemoveMember(context.Context, string) error            { return errFixedMembers }
