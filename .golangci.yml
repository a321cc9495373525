version: "2"

run:
  build-tags: [integration, soak]
  timeout: 10m

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/rowtide/rowtide]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign

  exclusions:
    presets: [std-error-handling] # Unchecked Close, Flush and printing.

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

    # Imports point one way, down to internal/change. Tests may assemble whatever they need.
    depguard:
      rules:
        change:
          files: ["**/internal/change/**", "!$test"]
          deny:
            - pkg: github.com/rowtide/rowtide/
              desc: change is the bottom layer
        plan:
          files: ["**/internal/plan/**", "**/internal/transform/**", "!$test"]
          deny:
            - pkg: github.com/rowtide/rowtide/internal/source
              desc: a plan serves every source
            - pkg: github.com/rowtide/rowtide/internal/sink
              desc: a plan serves every sink
            - pkg: github.com/rowtide/rowtide/internal/format
              desc: formats compile plans, not the reverse
        documents:
          files: ["**/internal/extjson/**", "**/internal/mongoevent/**", "!$test"]
          deny:
            - pkg: github.com/rowtide/rowtide/internal/source
              desc: sources, transforms and sinks all build on these
            - pkg: github.com/rowtide/rowtide/internal/sink
              desc: sources, transforms and sinks all build on these
            - pkg: github.com/rowtide/rowtide/internal/transform
              desc: sources, transforms and sinks all build on these
        sources:
          files: ["**/internal/source/**", "**/internal/snapshot/**", "!**/internal/source/kafka/**", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/rowtide/rowtide/internal/sink
              desc: a source works with every sink
            - pkg: github.com/rowtide/rowtide/internal/format
              desc: a source emits changes, not bytes
        # A source's own packages are imported only by itself and by what assembles pipelines.
        # Give each new source a rule like this one.
        postgres-source:
          files: ["**/internal/source/**", "**/internal/snapshot/**", "!**/internal/source/postgres/**", "!$test"]
          deny:
            - pkg: github.com/rowtide/rowtide/internal/source/postgres
              desc: no source imports another
        postgres-source-imports:
          files: ["**/internal/source/postgres/**", "!$test"]
          list-mode: lax
          allow: [github.com/rowtide/rowtide/internal/source/postgres]
          deny:
            - pkg: github.com/rowtide/rowtide/internal/source/
              desc: no source imports another
        mysql-source:
          files: ["**/internal/source/**", "**/internal/snapshot/**", "!**/internal/source/mysql/**", "!$test"]
          deny:
            - pkg: github.com/rowtide/rowtide/internal/source/mysql
              desc: no source imports another
        mysql-source-imports:
          files: ["**/internal/source/mysql/**", "!$test"]
          list-mode: lax
          allow: [github.com/rowtide/rowtide/internal/source/mysql]
          deny:
            - pkg: github.com/rowtide/rowtide/internal/source/
              desc: no source imports another
        mongodb-source:
          files: ["**/internal/source/**", "**/internal/snapshot/**", "!**/internal/source/mongodb/**", "!$test"]
          deny:
            - pkg: github.com/rowtide/rowtide/internal/source/mongodb
              desc: no source imports another
        mongodb-source-imports:
          files: ["**/internal/source/mongodb/**", "!$test"]
          list-mode: lax
          allow: [github.com/rowtide/rowtide/internal/source/mongodb]
          deny:
            - pkg: github.com/rowtide/rowtide/internal/source/
              desc: no source imports another
        couchbase-source:
          files: ["**/internal/source/**", "**/internal/snapshot/**", "!**/internal/source/couchbase/**", "!$test"]
          deny:
            - pkg: github.com/rowtide/rowtide/internal/source/couchbase
              desc: no source imports another
        couchbase-source-imports:
          files: ["**/internal/source/couchbase/**", "!$test"]
          list-mode: lax
          allow: [github.com/rowtide/rowtide/internal/source/couchbase]
          deny:
            - pkg: github.com/rowtide/rowtide/internal/source/
              desc: no source imports another
        kafka-source:
          files: ["**/internal/source/**", "**/internal/snapshot/**", "!**/internal/source/kafka/**", "!$test"]
          deny:
            - pkg: github.com/rowtide/rowtide/internal/source/kafka
              desc: no source imports another
        # It reads bytes and takes back rejected records, so it knows those two contracts.
        kafka-source-imports:
          files: ["**/internal/source/kafka/**", "!$test"]
          deny:
            - pkg: github.com/rowtide/rowtide/internal/source/
              desc: no source imports another
            - pkg: github.com/rowtide/rowtide/internal/sink/
              desc: a source works with every sink
            - pkg: github.com/rowtide/rowtide/internal/format/
              desc: the Kafka source works with every format
        sinks:
          files: ["**/internal/sink/**", "**/internal/format/**", "!$test"]
          deny:
            - pkg: github.com/rowtide/rowtide/internal/source
              desc: a sink or a format works with every source
        pipeline:
          files: ["**/internal/pipeline/**", "!$test"]
          deny:
            - pkg: github.com/rowtide/rowtide/internal/source/
              desc: the loop knows only the contract
            - pkg: github.com/rowtide/rowtide/internal/sink/
              desc: the loop knows only the contract
        engine:
          files: ["**/internal/**", "!**/internal/connect/**", "!**/internal/migrate/**", "!**/internal/metrics/**", "!**/internal/cli/**", "!**/internal/demo/**", "!$test"]
          deny:
            - pkg: github.com/rowtide/rowtide/internal/connect$
              desc: the engine runs without a worker
            - pkg: github.com/rowtide/rowtide/internal/connect/
              desc: the engine runs without a worker
        below-cli:
          files: ["**/internal/**", "!**/internal/cli/**"]
          deny:
            - pkg: github.com/rowtide/rowtide/internal/cli
              desc: only main imports the command line
        black-box:
          files: ["**/test/**"]
          deny:
            - pkg: github.com/rowtide/rowtide/internal
              desc: these tests and their checkers share no code with the product
        product:
          files: ["**/cmd/**", "**/internal/**", "!**/connecttest/**", "!$test"]
          deny:
            - pkg: github.com/rowtide/rowtide/test
              desc: test harnesses stay out of the binary
