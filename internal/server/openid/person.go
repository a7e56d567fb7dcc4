package openid

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// Person is someone for whom the provider has vouched.
type Person struct {
	// Name holds an @, which no token's name does.
	Name string
	// Grants has the highest role first. Each of the others is a lower one that reaches further.
	Grants []model.Grant
}

// roles are those that a person can have, the highest first.
var roles = []string{string(client.Admin), string(client.Operator), string(client.Viewer)}

var spacedPunctuation = regexp.MustCompile(`\s*([:,])\s*`)

// parseGrants reads roles with spaces between, each with its folders or else for the whole cluster.
func parseGrants(text string) (grants []model.Grant, err error) {
	for word := range strings.FieldsSeq(spacedPunctuation.ReplaceAllString(text, "$1")) {
		role, folders, limited := strings.Cut(word, ":")
		grant := model.Grant{Role: strings.ToLower(role)}
		if !slices.Contains(roles, grant.Role) {
			return nil, fmt.Errorf("%q is not viewer, operator or admin; write roles as in 'viewer admin:sales,hr'", role)
		}
		if limited {
			grant.Folders = strings.Split(folders, ",")
		}
		for _, folder := range grant.Folders {
			if err := workflow.CheckName(folder); err != nil {
				return nil, fmt.Errorf("a folder of the role %s: %w", role, err)
			}
		}
		grants = append(grants, grant)
	}
	if len(grants) == 0 {
		return nil, errors.New("give it a role, as in viewer or admin:sales")
	}
	return grants, nil
}

// mergeGrants gives each role the folders of those above it too, and leaves out one that adds nothing.
func mergeGrants(grants []model.Grant) (merged []model.Grant) {
	var reached []string
	for _, role := range roles {
		folders := reached
		for _, grant := range grants {
			if grant.Role == role && len(grant.Folders) == 0 {
				return append(merged, grant)
			} else if grant.Role == role {
				folders = slices.Concat(folders, grant.Folders)
			}
		}
		folders = slices.Compact(slices.Sorted(slices.Values(folders)))
		if len(folders) > len(reached) {
			merged, reached = append(merged, model.Grant{Role: role, Folders: folders}), folders
		}
	}
	return merged
}

// claims are those of an ID token.
type claims map[string]json.RawMessage

// text returns a claim that is a string, or "".
func (c claims) text(name string) (text string) {
	_ = json.Unmarshal(c[name], &text) // one that is missing or of another type counts as empty
	return text
}

// list returns a claim that is a list of strings. Some providers write a list of one as a string.
func (c claims) list(name string) (list []string) {
	if json.Unmarshal(c[name], &list) != nil {
		return []string{c.text(name)}
	}
	return list
}

func (p *Provider) personOf(id *oidc.IDToken) (Person, error) {
	var c claims
	if err := id.Claims(&c); err != nil {
		return Person{}, err
	}
	name := c.text(p.config.NameClaim)
	switch party := c.text("azp"); {
	case party != "" && party != p.config.ClientID:
		return Person{}, fmt.Errorf("the ID token was issued to another client, %q", party)
	case name == "":
		return Person{}, fmt.Errorf("the ID token has no claim %s; --oidc-name-claim chooses another", p.config.NameClaim)
	case len(name) > limits.PersonBytes || strings.ContainsFunc(name, unicode.IsControl):
		return Person{}, fmt.Errorf("the claim %s must be text of at most %d bytes", p.config.NameClaim, limits.PersonBytes)
	case p.config.NameClaim == "email" && strings.Trim(string(c["email_verified"]), `"`) == "false":
		return Person{}, fmt.Errorf("the provider has not verified the address %s", name)
	case !strings.Contains(name, "@"):
		name += "@" + p.host
	}
	var grants []model.Grant
	groups := c.list(p.config.GroupsClaim)
	for _, group := range groups {
		grants = append(grants, p.grants[group]...)
	}
	if len(grants) == 0 {
		return Person{}, fmt.Errorf("%s is in no group that has a role here; the claim %s holds [%s]", name, p.config.GroupsClaim, strings.Join(groups, ", "))
	}
	return Person{Name: name, Grants: mergeGrants(grants)}, nil
}
