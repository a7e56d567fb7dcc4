package workflow

import "time"

// Duration is written as in "90s", "1h30m" or "7d".
type Duration time.Duration
