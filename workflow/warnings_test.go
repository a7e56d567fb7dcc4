package workflow

import (
	"strings"
	"testing"
)

func TestVariablesThatNothingExpandsAreWarnedOf(t *testing.T) {
	for keys, want := range map[string]string{
		`env: {PATH: "/opt/x:$PATH"}, tasks: [{name: a, command: x}]`:                 `env.PATH: $PATH stays as it is written, as env is not expanded; begin the command with: export PATH="/opt/x:$PATH";`,
		`tasks: [{name: a, command: x, env: {PATH: "/opt/x:$PATH"}}]`:                 `task "a": env.PATH: $PATH stays as it is written, as env is not expanded; begin the command with: export PATH="/opt/x:$PATH";`,
		`tasks: [{name: a, command: x, env: {PYTHONPATH: "/x:$PYTHONPATH"}}]`:         "$PYTHONPATH stays",
		`tasks: [{name: a, command: x, env: {A: "${other}"}}]`:                        "$other stays",
		`tasks: [{name: a, command: x, env: {A: "Bearer $KEY"}, secrets: KEY}]`:       "$KEY stays",
		`tasks: [{name: a, command: x, env: {A: ~/x}}]`:                               `export A="$HOME/x";`,
		`tasks: [{name: a, command: x, dir: /srv/$day}]`:                              "write ${day}",
		`tasks: [{name: a, command: x, dir: ~/x}]`:                                    "the whole path",
		`tasks: [{name: a, command: x}, {name: b, command: [load, "--n=$a_rows"]}]`:   "write the command as text",
		`tasks: [{name: a, command: [dump, ">", out.sql]}]`:                           "> stays as it is written, as no shell reads a list",
		`tasks: [{name: a, command: [mkdir, -p, ~/out]}]`:                             "~/out stays",
		`tasks: [{name: a, command: [bash, -ec, "echo $day"], dir: "/srv/${day}"}]`:   "",
		`tasks: [{name: a, command: [awk, "{print $NF}"], env: {A: "$2a$10$Nx $5"}}]`: "",
	} {
		bundle, err := Parse("w.yaml", []byte("{name: w, params: {day: x}, "+keys+"}"))
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(bundle.Warnings(), "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", keys, got, want)
		}
	}
}
