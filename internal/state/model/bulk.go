package model

// Bulk returns about how many bytes r's tasks and events take when they are encoded. No decision of the state machine may use it.
func (r *Run) Bulk() (bytes int) {
	for i := range r.Tasks {
		bytes += r.Tasks[i].Bulk()
	}
	for _, data := range r.Events {
		bytes += BulkOf(data)
	}
	return bytes
}

// Bulk is the task's share of its run's.
func (t *Task) Bulk() int {
	const fixedFields = 50
	bytes := fixedFields + BulkOf(t.Outputs) + len(t.Checkpoint)
	if t.Item != nil {
		bytes += len(t.Item.Value)
	}
	if t.Set != nil {
		bytes += BulkOf(t.Set.Values)
	}
	for i := range t.Attempts {
		bytes += fixedFields + len(t.Attempts[i].Message) + len(t.Attempts[i].Tail)
	}
	return bytes
}

// BulkOf returns the length of some names and values.
func BulkOf(values map[string]string) (bytes int) {
	for name, value := range values {
		bytes += len(name) + len(value)
	}
	return bytes
}
