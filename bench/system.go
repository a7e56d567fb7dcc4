package main

import (
	"context"
	"errors"
	"time"
)

type contender string

const (
	reprise contender = "Reprise"
	dkron   contender = "Dkron"
)

// job is one schedule with one task, which reports to the witness.
type job struct {
	id int
	// at makes it run once; without it, it runs at every whole second.
	at time.Time
	// manual leaves it to be started.
	manual bool
	shell  bool
}

// system is a running cluster of either kind.
type system interface {
	define(ctx context.Context, jobs []job) error
	// defineChain makes steps HTTP calls, with the ids from 0, that follow each other.
	defineChain(ctx context.Context, steps int) error
	// start runs the job or the chain whose first id is given.
	start(ctx context.Context, id int) error
	close() error
}

func (b *bench) contenders() []contender {
	if b.dkronBinary == "" && b.dkronURLs == nil {
		return []contender{reprise}
	}
	return []contender{reprise, dkron}
}

// with measures on a fresh cluster and a witness that has heard nothing.
func (b *bench) with(ctx context.Context, who contender, measure func(system) error) error {
	if who == reprise {
		return b.withReprise(ctx, func(s *repriseSystem) error { return measure(s) })
	}
	return b.withDkron(ctx, func(s *dkronSystem) error { return measure(s) })
}

// withEach is with, for each contender in turn.
func (b *bench) withEach(ctx context.Context, measure func(contender, system) error) (err error) {
	for _, who := range b.contenders() {
		err = errors.Join(err, b.with(ctx, who, func(s system) error { return measure(who, s) }))
	}
	return err
}

func makeJobs(n int, like job) []job {
	jobs := make([]job, n)
	for i := range jobs {
		jobs[i] = like
		jobs[i].id += i
	}
	return jobs
}
