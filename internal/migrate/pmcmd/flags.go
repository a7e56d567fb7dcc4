package pmcmd

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/reprise/reprise/client"
)

// A flag is the long name of an option.
type flag string

const (
	flagService        flag = "-service"
	flagDomain         flag = "-domain"
	flagUser           flag = "-user"
	flagUserVar        flag = "-uservar"
	flagPassword       flag = "-password"
	flagPasswordVar    flag = "-passwordvar"
	flagUserDomain     flag = "-usersecuritydomain"
	flagUserDomainVar  flag = "-usersecuritydomainvar"
	flagTimeout        flag = "-timeout"
	flagFolder         flag = "-folder"
	flagWorkflow       flag = "-workflow"
	flagParamFile      flag = "-paramfile"
	flagLocalParamFile flag = "-localparamfile"
	flagInstance       flag = "-runinsname"
	flagRunID          flag = "-wfrunid"
	flagWait           flag = "-wait"
	flagNoWait         flag = "-nowait"
	flagRecovery       flag = "-recovery"
	flagNoRecovery     flag = "-norecovery"
	flagAll            flag = "-all"
	flagRunning        flag = "-running"
	flagScheduled      flag = "-scheduled"
	flagStartFrom      flag = "-startfrom"
	flagOSProfile      flag = "-osprofile"
)

var (
	shortFlags = map[flag]flag{
		"-sv": flagService, "-d": flagDomain, "-u": flagUser, "-uv": flagUserVar, "-p": flagPassword, "-pv": flagPasswordVar,
		"-usd": flagUserDomain, "-usdv": flagUserDomainVar, "-t": flagTimeout, "-f": flagFolder, "-w": flagWorkflow,
		"-lpf": flagLocalParamFile, "-rin": flagInstance, "-o": flagOSProfile,
	}
	connectionFlags = []flag{
		flagService, flagDomain, flagUser, flagUserVar, flagPassword, flagPasswordVar, flagUserDomain, flagUserDomainVar, flagTimeout,
	}
	switches     = []flag{flagWait, flagNoWait, flagRecovery, flagNoRecovery, flagAll, flagRunning, flagScheduled}
	alternatives = [][]flag{
		{flagUser, flagUserVar}, {flagPassword, flagPasswordVar}, {flagParamFile, flagLocalParamFile},
		{flagWait, flagNoWait}, {flagRecovery, flagNoRecovery}, {flagAll, flagRunning, flagScheduled},
	}
	unsupportedFlags = map[flag]string{
		flagOSProfile: "tasks run as their node's user; choose the node with run_on",
	}
)

// options is a command's arguments.
type options struct {
	flags map[flag]string
	// operand is the workflow or the task.
	operand string
}

func (o options) has(f flag) bool {
	_, given := o.flags[f]
	return given
}

// parseOptions quotes nothing but a flag's name, since a misplaced word may be the password.
func parseOptions(c command, args []string) (options, error) {
	o := options{flags: map[flag]string{}}
	for i := 0; i < len(args); i++ {
		if !strings.HasPrefix(args[i], "-") {
			if o.operand != "" || c.operand == "" {
				return o, failf(exitUsage, "argument %d of %s is unexpected; quote a name that has spaces", i+1, c.name)
			}
			o.operand = args[i]
			continue
		}
		f := flag(strings.ToLower(args[i]))
		f = cmp.Or(shortFlags[f], f)
		switch {
		case unsupportedFlags[f] != "":
			return o, failf(exitUsage, "%s is not supported: %s", f, unsupportedFlags[f])
		case !slices.Contains(c.flags, f) && !slices.Contains(connectionFlags, f):
			name, _, _ := strings.Cut(args[i], "=")
			return o, failf(exitUsage, "%s does not support the option %.40s", c.name, name)
		case slices.Contains(switches, f):
			o.flags[f] = ""
		case i+1 == len(args):
			return o, failf(exitUsage, "%s needs a value", f)
		default:
			i++
			o.flags[f] = args[i]
		}
	}
	return o, o.check(c)
}

func (o options) check(c command) error {
	for _, group := range alternatives {
		if given := slices.DeleteFunc(slices.Clone(group), func(f flag) bool { return !o.has(f) }); len(given) > 1 {
			return failf(exitUsage, "give %s or %s, not both", given[0], given[1])
		}
	}
	// An unset shell variable must not widen the choice to another workflow, run or task.
	for _, f := range []flag{flagFolder, flagRunID, flagStartFrom} {
		if o.has(f) && o.flags[f] == "" {
			return failf(exitUsage, "%s is empty", f)
		}
	}
	switch {
	case c.operand != "" && o.operand == "":
		return failf(exitUsage, "%s needs the name of a %s as its last argument", c.name, c.operand)
	case slices.Contains(c.flags, flagWorkflow) && o.flags[flagWorkflow] == "":
		return failf(exitUsage, "%s needs %s", c.name, flagWorkflow)
	}
	return nil
}

const (
	timeoutVariable = "INFA_CLIENT_RESILIENCE_TIMEOUT"
	defaultTimeout  = "180"
	// Even a short timeout must outlast an election, and a wait the restart of a cluster.
	leastFailoverWait = 5 * time.Second
	leastOutageWait   = 2 * time.Minute
)

// configure lays the connection flags over what the environment gave.
func (o options) configure(config client.Config) (client.Config, error) {
	user, err := o.credential(flagUser, flagUserVar, exitUserMissing, exitUserEmpty)
	if err != nil {
		return config, err
	}
	password, err := o.credential(flagPassword, flagPasswordVar, exitPasswordMissing, exitPasswordEmpty)
	if err != nil {
		return config, err
	}
	if strings.ContainsFunc(user+password, unicode.IsControl) {
		return config, failf(exitBadPassword, "the user or the password holds a control character")
	}
	seconds, err := strconv.ParseUint(cmp.Or(o.flags[flagTimeout], os.Getenv(timeoutVariable), defaultTimeout), 10, 31)
	if err != nil {
		return config, failf(exitUsage, "%s and %s take a whole number of seconds", flagTimeout, timeoutVariable)
	}
	timeout := time.Duration(seconds) * time.Second
	config.User, config.Token = cmp.Or(user, config.User), cmp.Or(password, config.Token)
	config.ConnectWait = cmp.Or(timeout, -1) // zero would mean the client's default
	config.FailoverWait, config.OutageWait = max(timeout, leastFailoverWait), max(timeout, leastOutageWait)
	return config, nil
}

// credential returns the value of a flag, or of the environment variable that another flag names.
func (o options) credential(direct, variable flag, missing, empty Exit) (string, error) {
	if !o.has(variable) {
		return strings.TrimSpace(o.flags[direct]), nil
	}
	value, set := os.LookupEnv(o.flags[variable])
	if !set {
		return "", failf(missing, "the environment variable that %s names is not set", variable)
	}
	value = strings.TrimSpace(value)
	if value == "" {
		return "", failf(empty, "the environment variable that %s names is empty", variable)
	}
	return value, nil
}
