version: "2"
run:
  timeout: 25m
  build-tags: [browser, docker, drills]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - forbidigo
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    exhaustive:
      # A switch on one of these names every constant, even if it has a default, so that
      # a new kind, state or phase is shown each place that must decide about it.
      only-types: ['/reprise/(workflow|client|internal/state/\w+)\.']
      # These count the constants before them.
      ignore-constants: ['model\.(RunStates|Triggers|SkipReasons|Interruptions|Phases)$']
    forbidigo:
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$', msg: the state knows only the time of its log entry}
    depguard:
      rules:
        lang:
          list-mode: lax
          files: ["**/internal/lang/**", "**/workflow/*.go", "!$test"]
          allow:
            - github.com/reprise/reprise/internal/lang/
            - github.com/reprise/reprise/internal/limits
            - github.com/reprise/reprise/workflow
          deny:
            - {pkg: github.com/reprise/reprise/, desc: a definition means the same without the rest}
        state:
          list-mode: lax
          files: ["**/internal/state/**", "**/fsm/*.go", "!$test"]
          allow:
            - github.com/reprise/reprise/internal/lang/
            - github.com/reprise/reprise/internal/limits
            - github.com/reprise/reprise/internal/state/
            - github.com/reprise/reprise/workflow
          deny:
            - {pkg: github.com/reprise/reprise/, desc: the state rests on definitions alone}
            - {pkg: github.com/hashicorp/raft, desc: the state knows nothing of Raft}
            - {pkg: math/rand, desc: replicas must reach the same state}
            - {pkg: crypto/rand, desc: replicas must reach the same state}
            - {pkg: net, desc: replicas must reach the same state}
            - {pkg: os, desc: replicas must reach the same state}
        fsm:
          list-mode: lax
          files: ["**/fsm/*.go", "!$test"]
          deny:
            - {pkg: github.com/reprise/reprise/internal/lang/expression, desc: the leader evaluates and the log carries the result}
            - {pkg: github.com/reprise/reprise/internal/lang/template, desc: the leader evaluates and the log carries the result}
            - {pkg: github.com/reprise/reprise/internal/state/scope, desc: the leader evaluates and the log carries the result}
        leader:
          list-mode: lax
          files: ["**/internal/leader/**", "**/scheduler/*.go", "**/catchup/*.go", "!$test"]
          deny:
            - {pkg: github.com/reprise/reprise/internal/exec/, desc: the leader acts through the log}
            - {pkg: github.com/reprise/reprise/internal/server/, desc: the leader acts through the log}
        exec:
          list-mode: lax
          files: ["**/internal/exec/**", "**/internal/agent/**", "!$test"]
          deny:
            - {pkg: github.com/reprise/reprise/catchup, desc: tasks must be able to run without a replica}
            - {pkg: github.com/reprise/reprise/fsm, desc: tasks must be able to run without a replica}
            - {pkg: github.com/reprise/reprise/internal/leader/, desc: tasks must be able to run without a replica}
            - {pkg: github.com/reprise/reprise/internal/server/, desc: tasks must be able to run without a replica}
            - {pkg: github.com/reprise/reprise/raftnode, desc: tasks must be able to run without a replica}
            - {pkg: github.com/reprise/reprise/scheduler, desc: tasks must be able to run without a replica}
        migrate:
          list-mode: lax
          files: ["**/internal/migrate/**", "!$test"]
          deny:
            - {pkg: github.com/reprise/reprise/fsm, desc: an importer is a client}
            - {pkg: github.com/reprise/reprise/internal/exec/, desc: an importer is a client}
            - {pkg: github.com/reprise/reprise/internal/leader/, desc: an importer is a client}
            - {pkg: github.com/reprise/reprise/internal/server/, desc: an importer is a client}
            - {pkg: github.com/reprise/reprise/internal/state/, desc: an importer is a client}
        raftnode:
          list-mode: lax
          files: ["**/raftnode/*.go", "!$test"]
          allow:
            - github.com/reprise/reprise/internal/limits
            - github.com/reprise/reprise/internal/sleep
          deny:
            - {pkg: github.com/reprise/reprise/, desc: Raft knows nothing of workflows}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path-except: '^(fsm|internal/state)/'}
      - {linters: [forbidigo], path: '_test\.go$'}
formatters:
  enable: [gofmt]
