package fsm

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

func (s *state) createAPIToken(c *command.CreateAPIToken, by string) command.Outcome {
	token := c.Token
	token.CreatedAt, token.CreatedBy = s.Now, by
	old, taken := s.apiTokens.Get(token.Name)
	switch {
	case c.Anonymous && s.Guarded:
		return command.Refuse(command.Conflict, "the cluster has had its first token; use that to create others")
	case len(token.Folders) > limits.TokenFolders:
		return command.Refuse(command.Invalid, "a token names at most %d folders", limits.TokenFolders)
	case taken && !old.Expired(s.Now):
		return command.Refuse(command.Conflict, "there is already a token %s; revoke it, or choose another name", token.Name)
	case View{s}.APIToken(token.Hash) != nil:
		return command.Refuse(command.Conflict, "another token has the same text")
	case taken:
		s.dropAPIToken(old)
	case s.apiTokens.Len() >= limits.APITokens && !s.dropExpiredAPITokens():
		return command.Refuse(command.Full, "the cluster has its limit of %d tokens; revoke some", limits.APITokens)
	}
	if token.Person != "" {
		s.makeRoomForSession(token.Person)
	}
	s.keepAPIToken(&token)
	s.Guarded = true
	return done
}

func (s *state) revokeAPIToken(c *command.RevokeAPIToken) command.Outcome {
	tokens := s.sessionsOf(c.Name)
	if token, found := s.apiTokens.Get(c.Name); found {
		tokens = append(tokens, token)
	}
	if len(tokens) == 0 {
		return command.Refuse(command.NotFound, "there is no token %.200s", c.Name)
	}
	for _, token := range tokens {
		s.dropAPIToken(token)
	}
	return done
}

// sessionsOf returns a person's sessions, newest first.
func (s *state) sessionsOf(person string) (sessions []*model.APIToken) {
	prefix := model.SessionName(person, "")
	s.apiTokens.Ascend(prefix, func(name string, token *model.APIToken) bool {
		if token.Person != "" && token.Person == person {
			sessions = append(sessions, token)
		}
		return strings.HasPrefix(name, prefix)
	})
	slices.SortStableFunc(sessions, func(a, b *model.APIToken) int { return cmp.Compare(b.CreatedAt, a.CreatedAt) })
	return sessions
}

// makeRoomForSession keeps one person from using up the cluster's tokens.
func (s *state) makeRoomForSession(person string) {
	for newer, session := range s.sessionsOf(person) {
		if newer >= limits.PersonSessions-1 || session.Expired(s.Now) {
			s.dropAPIToken(session)
		}
	}
}

func (s *state) keepAPIToken(token *model.APIToken) {
	s.apiTokens.Set(token.Name, token)
	s.apiTokensByHash.Set(token.Hash, token)
}

func (s *state) dropAPIToken(token *model.APIToken) {
	s.apiTokens.Delete(token.Name)
	s.apiTokensByHash.Delete(token.Hash)
	s.shutOutAgents(token)
}

func (s *state) dropExpiredAPITokens() (dropped bool) {
	for _, token := range s.apiTokens.Values() {
		if token.Expired(s.Now) {
			s.dropAPIToken(token)
			dropped = true
		}
	}
	return dropped
}

// Guarded reports whether the cluster has ever had an API token.
func (v View) Guarded() bool { return v.s.Guarded }

// APIToken returns the token with that hash, expired or not, or nil. It never changes, so it may be kept.
func (v View) APIToken(hash string) *model.APIToken {
	token, _ := v.s.apiTokensByHash.Get(hash)
	return token
}

// APITokensAfter yields the tokens with later names.
func (v View) APITokensAfter(name string) iter.Seq[*model.APIToken] {
	return valuesAfter(v.s.apiTokens, name)
}
