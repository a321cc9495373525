GOLANGCI_LINT_VERSION := 2.12.2
GOLANGCI_LINT := bin/golangci-lint-$(GOLANGCI_LINT_VERSION)/bin/golangci-lint
TSC := internal/console/node_modules/.bin/tsc
GOVULNCHECK_VERSION := v1.11.0
FUZZTIME ?= 10s
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

# Only the race detector needs cgo. Everything else shares the binary's compiled packages.
export CGO_ENABLED := 0
# Property tests draw the same cases each time. With 0 they draw new ones.
export RAPID_SEED ?= 1

# Tests that drive the binary mostly wait, so more run at once than there are cores.
BLACK_BOX := -count=1 -vet=off -parallel=4 -p=2
TESTED_BINARY := ROWTIDE_TEST_BINARY="$${ROWTIDE_TEST_BINARY:-$(CURDIR)/rowtide}"
RACE := -race -gcflags=all=-dwarf=false
# These packages start no goroutine, so the race detector would only slow them down.
SEQUENTIAL := /(format|plan|transform|document|schema|column|convert|catalog|history|binlog|[a-z]+value|extjson|pattern|java[a-z]+)(/|$$)
# Compilers and linters spend a quarter of their time on garbage otherwise. Tests must not inherit it.
ROOMY := GOGC=400 GOMEMLIMIT=3GiB
INTERNAL := go list -tags=integration ./... | grep -v /test/
# The packages whose tests have some text.
using = $(sort $(dir $(shell grep -rl --include='*_test.go' '$(1)' ./internal ./test)))

.PHONY: build unit test soak fuzz lint vulncheck bench demo dist docs

## build: the static binary, ./rowtide
build:
	$(ROOMY) go build -o rowtide ./cmd/rowtide

## unit: the tests that need no server
unit:
	go test ./...

## test: every test but the long ones, on a sample of each matrix; installs the servers that they need
test: build
	$(ROOMY) CGO_ENABLED=1 go build $(RACE) ./cmd/... ./internal/...
	$(TESTED_BINARY) CGO_ENABLED=1 go test -tags=integration -skip='^TestSoak' -vet=off $(RACE) -p=3 $$($(INTERNAL) | grep -Ev '$(SEQUENTIAL)')
	$(TESTED_BINARY) go test -tags=integration -skip='^TestSoak' $(BLACK_BOX) -timeout=15m ./test/... $$($(INTERNAL) | grep -E '$(SEQUENTIAL)')

## soak: the long tests, and the whole of each matrix; those of scale fill the machine, so they run alone
soak: build
	$(TESTED_BINARY) go test -tags=integration,soak -run='^TestSoak' $(BLACK_BOX) -timeout=1h -v ./test/scale
	$(TESTED_BINARY) go test -tags=integration,soak -run='^TestSoak' $(BLACK_BOX) -timeout=2h -v $(filter-out ./test/scale/,$(call using,func TestSoak))
	$(TESTED_BINARY) go test -tags=integration,soak -skip='^TestSoak' $(BLACK_BOX) -timeout=1h $(call using,servers.Sample)

## fuzz: each fuzz target, for FUZZTIME
fuzz:
	@go test -list='^Fuzz' ./... | awk '/^Fuzz/ { names[n++] = $$1 } /^ok/ { while (n) print $$2, names[--n] } /^FAIL/ { print $$2, "." }' | \
	while read -r package name; do \
		echo "$$package $$name"; \
		go test -run='^$$' -fuzz="^$$name\$$" -fuzztime=$(FUZZTIME) "$$package" || exit 1; \
	done

## lint: go vet and golangci-lint, over all build tags, and the console's types
lint: $(GOLANGCI_LINT) $(TSC)
	$(TSC) --project internal/console
	$(ROOMY) go vet -tags=integration,soak ./...
	$(ROOMY) $(GOLANGCI_LINT) run

## vulncheck: known vulnerabilities in the code that the binary calls; needs to reach vuln.go.dev
vulncheck:
	go run golang.org/x/vuln/cmd/govulncheck@$(GOVULNCHECK_VERSION) ./cmd/rowtide

## bench: the benchmark; pass its arguments in ARGS
bench:
	go run ./bench $(ARGS)

## demo: a throwaway database, broker and connector
demo:
	scripts/demo.sh

## dist: an archive for each of PLATFORMS, and their checksums, in dist/
dist:
	go run ./scripts/dist $(PLATFORMS)

## docs: the generated property reference
docs:
	go run ./cmd/rowtide reference > docs/reference.md

$(GOLANGCI_LINT):
	micromamba create --yes --quiet --prefix "$(CURDIR)/bin/golangci-lint-$(GOLANGCI_LINT_VERSION)" --channel conda-forge golangci-lint=$(GOLANGCI_LINT_VERSION)

$(TSC): internal/console/package-lock.json
	cd internal/console && npm ci --ignore-scripts --no-audit --no-fund
	touch $@
