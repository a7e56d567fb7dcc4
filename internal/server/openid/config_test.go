package openid

import (
	"fmt"
	"strings"
	"testing"
)

func TestRolesOfSeveralGroupsAddUp(t *testing.T) {
	for text, want := range map[string]string{
		"viewer":                               "[{viewer []}]",
		"viewer Admin: sales, hr":              "[{admin [hr sales]} {viewer []}]",
		"viewer:hr admin":                      "[{admin []}]",
		"viewer:sales admin:sales operator:hr": "[{admin [sales]} {operator [hr sales]}]",
	} {
		grants, err := parseGrants(text)
		if got := fmt.Sprint(mergeGrants(grants)); err != nil || got != want {
			t.Errorf("%s gives %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, spoil := range map[string]func(*Config){
		"go together":            func(c *Config) { c.Groups = nil },
		"must be an https URL":   func(c *Config) { c.Issuer = "http://id.example.com" },
		"--oidc-session":         func(c *Config) { c.Session = 0 },
		"--oidc-ca-file":         func(c *Config) { c.CAFile = "config_test.go" },
		`"agent" is not viewer`:  func(c *Config) { c.Groups["ops"] = "agent" },
		"folder of the role adm": func(c *Config) { c.Groups["ops"] = "admin:" },
		"give it a role":         func(c *Config) { c.Groups["ops"] = " " },
	} {
		c := Defaults()
		c.Issuer, c.ClientID, c.Groups = "https://id.example.com", "reprise", map[string]string{"ops": "admin"}
		spoil(&c)
		if _, err := New(c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
