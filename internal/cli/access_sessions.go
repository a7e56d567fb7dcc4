package cli

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

// sessions holds the token from 'reprise login' for each server, so that none is sent to another cluster.
type sessions map[string]string

func readSessions() (saved sessions, path string, err error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return nil, "", err
	}
	path = filepath.Join(dir, "reprise", "sessions.json")
	// Whoever has lost the file signs in again, which replaces it.
	if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, &saved) != nil || saved == nil {
		saved = sessions{}
	}
	return saved, path, nil
}

func sessionKey(server string) string {
	return strings.ToLower(strings.TrimRight(strings.TrimSpace(server), "/"))
}

// savedSession returns the token that all the servers share, or "".
func savedSession(servers []string) string {
	saved, _, _ := readSessions() // a user with no home has no sessions
	token := saved[sessionKey(servers[0])]
	for _, server := range servers {
		if saved[sessionKey(server)] != token {
			return ""
		}
	}
	return token
}

// saveSession puts a token, or none, in place of the servers' present one.
func saveSession(servers []string, token string) error {
	saved, path, err := readSessions()
	if err != nil {
		return err
	}
	old := saved[sessionKey(servers[0])]
	for _, server := range servers {
		saved[sessionKey(server)] = token
	}
	maps.DeleteFunc(saved, func(_, kept string) bool { return kept == "" || token == "" && kept == old })
	text, err := json.MarshalIndent(saved, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, text, 0o600, renameio.WithStaticPermissions(0o600))
}
