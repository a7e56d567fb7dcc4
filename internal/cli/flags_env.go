package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

const envAnnotation = "reprise.env"

// taskVariables are given to tasks. A variable of the same name would change the meaning of
// a reprise command that a task runs.
var taskVariables = []string{
	"REPRISE_WORKFLOW", "REPRISE_RUN_ID", "REPRISE_TASK", "REPRISE_ATTEMPT", "REPRISE_SCHEDULED_AT",
	"REPRISE_DATE", "REPRISE_PREVIOUS_AT",
	"REPRISE_NODE", "REPRISE_IDEMPOTENCY_KEY", "REPRISE_FENCING_TOKEN", "REPRISE_OUTPUT", "REPRISE_RUN_DIR",
	"REPRISE_MAPPING", "REPRISE_CHECKPOINT", "REPRISE_CHECKPOINT_FILE", "REPRISE_SUPERVISION", "REPRISE_TRIGGER_FILE",
}

// bindEnv lets each flag that is in the set now be given in the environment:
// --data-dir as REPRISE_DATA_DIR. The flag wins over its variable.
func bindEnv(flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := "REPRISE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if slices.Contains(taskVariables, variable) {
			panic("the variable of --" + flag.Name + " is given to tasks")
		}
		flag.Usage += " [$" + variable + "]"
		_ = flags.SetAnnotation(flag.Name, envAnnotation, []string{variable}) // the flag exists
	})
}

// readEnv sets the flags that were not given from their variables. An empty variable is unset.
func readEnv(flags *pflag.FlagSet) error {
	var failures []error
	flags.VisitAll(func(flag *pflag.Flag) {
		for _, variable := range flag.Annotations[envAnnotation] {
			if value := os.Getenv(variable); value != "" && !flag.Changed {
				if err := flags.Set(flag.Name, value); err != nil {
					failures = append(failures, fmt.Errorf("%s: %w", variable, err))
				}
			}
		}
	})
	return errors.Join(failures...)
}
