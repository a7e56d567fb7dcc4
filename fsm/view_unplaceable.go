package fsm

import (
	"cmp"
	"slices"

	"github.com/reprise/reprise/internal/state/model"
)

// Unplaceable returns up to most of the ready tasks that no node could take however long they waited for a slot, oldest run first.
func (v View) Unplaceable(most int) (tasks []model.TaskRef) {
	for _, queue := range v.s.ready {
		head, _ := queue.heads.Min()
		if _, why := v.s.place(queue.demand, queue.runOn, head.owner); why != noFittingNode && why != noSuchPool && why != fileUnseen {
			continue
		}
		queue.heads.Ascend(beforeAll, func(t turn) bool { // one task stands for all that its workflow has in the queue
			tasks = append(tasks, t.task.ref())
			return len(tasks) < most
		})
	}
	slices.SortFunc(tasks, func(a, b model.TaskRef) int { return cmp.Or(cmp.Compare(a.Run, b.Run), cmp.Compare(a.Task, b.Task)) })
	return tasks[:min(len(tasks), most)]
}
