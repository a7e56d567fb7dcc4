package client_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/reprise/reprise/client"
)

// Apply a workflow, run it and follow its output. "reprise server" starts a server to try it on.
func Example() {
	ctx := context.Background()
	c, err := client.New(client.Config{Servers: strings.Split(os.Getenv("REPRISE_SERVER"), ",")})
	if err != nil {
		log.Fatal(err)
	}
	file := client.File{Name: "hello.yaml", Data: []byte(`
name: hello
params: {who: world}
tasks:
  - name: greet
    command: echo "hello, $who"
`)}
	if _, err := c.Apply(ctx, []client.File{file}, nil); err != nil {
		log.Fatal(err)
	}
	run, err := c.Start(ctx, "hello", &client.StartOptions{Params: map[string]string{"who": "Go"}})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := c.Logs(ctx, os.Stdout, run.ID, "greet", &client.LogsOptions{Follow: true}); err != nil {
		log.Fatal(err)
	}
	run, err = c.WaitRun(ctx, run.ID, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(run.State)
	// Output:
	// hello, Go
	// succeeded
}

func ExampleClient_Runs() {
	ctx := context.Background()
	c, err := client.New(client.Config{Servers: strings.Split(os.Getenv("REPRISE_SERVER"), ",")})
	if err != nil {
		log.Fatal(err)
	}
	for run, err := range c.Runs(ctx, &client.RunsOptions{Recoverable: true, WithoutTasks: true}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(run.ID, run.Workflow, run.Cause)
	}
}
