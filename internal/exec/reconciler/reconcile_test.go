package reconciler

import (
	"fmt"
	"testing"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// assigned returns a bench on which the given boot of n1 has been assigned one attempt, with token 1.
func assigned(t *testing.T, boot model.Boot) *leaseBench {
	b := newLeaseBench(t)
	b.must(b.boot(boot, 0).Renew(t.Context()))
	bundle, err := workflow.Parse("w.yaml", []byte("{name: w, tasks: [{name: a, command: work, timeout: 1m}]}"))
	b.must(err)
	w := bundle.Workflows[0]
	b.must(b.commit(command.Command{Apply: &command.Apply{Workflows: []command.Put{{Definition: w}}}})[0].Err())
	b.must(b.commit(command.Command{Start: &command.Start{Workflow: w.Path(), Revision: 1}})[0].Err())
	return b
}

func (b *leaseBench) wantOrders(c *Reconciler, leased bool, want string) {
	b.t.Helper()
	var orders Orders
	b.leader.Read(func(view fsm.View) { orders = c.Reconcile(ViewOf(view), leased) })
	if got := fmt.Sprintf("begin %d, abort %v, gone %v", len(orders.Begin), orders.Abort, orders.Gone); got != want {
		b.t.Fatalf("the orders are %q, want %q", got, want)
	}
}

const noOrders = "begin 0, abort [], gone []"

func TestAnAttemptBeginsOnlyUnderALeaseAndOnlyOnce(t *testing.T) {
	boot := model.NewBoot(1, 1)
	b, c := assigned(t, boot), NewReconciler("n1", boot)
	b.wantOrders(c, false, noOrders)
	b.wantOrders(c, true, "begin 1, abort [], gone []")
	b.wantOrders(c, true, noOrders)
}

func TestAnotherBootsAttemptIsNotBegun(t *testing.T) {
	assigned(t, model.NewBoot(1, 1)).wantOrders(NewReconciler("n1", model.NewBoot(1, 2)), true, noOrders)
}

func TestAnAttemptIsAbortedOrTakenAwayEvenWithoutALease(t *testing.T) {
	boot := model.NewBoot(1, 1)
	b, c := assigned(t, boot), NewReconciler("n1", boot)
	b.wantOrders(c, true, "begin 1, abort [], gone []")
	b.commit(command.Command{Stop: &command.Stop{Run: 1, Abort: true}})
	b.wantOrders(c, false, "begin 0, abort [1], gone []")
	b.wantOrders(c, false, noOrders)
	b.expire()
	b.wantOrders(c, false, "begin 0, abort [], gone [1]")
	b.wantOrders(c, false, noOrders)
}

func (b *leaseBench) begun(c *Reconciler) (a Assignment) {
	b.leader.Read(func(view fsm.View) { a = c.Reconcile(ViewOf(view), true).Begin[0] })
	return a
}

func TestARestartedTaskKeepsItsKeyAndTimeoutUnderAHigherToken(t *testing.T) {
	boot := model.NewBoot(1, 1)
	b, c := assigned(t, boot), NewReconciler("n1", boot)
	first := b.begun(c)
	b.commit(command.Command{Finish: &command.Finish{Task: first.Task, Token: model.FencingToken(first.Token), Result: command.OtherError}})
	b.must(b.commit(command.Command{Restart: &command.Restart{Run: 1}})[0].Err())
	second := b.begun(c)
	if second.IdempotencyKey != first.IdempotencyKey || second.Token <= first.Token || second.Timeout != time.Minute {
		t.Errorf("after %+v came %+v", first.Attempt, second.Attempt)
	}
}
