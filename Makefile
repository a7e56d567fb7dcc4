.PHONY: build test demo lint

build:
	CGO_ENABLED=0 go build -o bin/reprise ./cmd/reprise

test:
	go test ./...
	go test -C examples/csv-load ./...

# The slow tests of real processes: those in the files of ./test that have the build tag "drills".
.PHONY: test-drills
test-drills:
	go test -tags drills -count=1 -timeout 30m ./test -run "^($$(awk -F '[ (]' \
		'FNR == 1 { tagged = /^\/\/go:build.*drills/ } tagged && /^func Test/ { print $$2 }' test/*_test.go | paste -sd '|' -))$$"

demo: build
	@exec bin/reprise demo

lint:
	golangci-lint run ./...
	cd examples/csv-load && golangci-lint run ./...
	cd deploy/kubernetes && golangci-lint run ./...

# DKRON is a Dkron binary or the URLs of a running one; BENCH holds further flags.
.PHONY: bench
bench: build
	go run ./bench --dkron '$(DKRON)' $(BENCH)

.PHONY: soak
SEEDS ?= 100000
soak:
	GOGC=400 go test ./internal/verify/sim -run Invariants -count 1 -timeout 0 -v -seeds $(SEEDS)

.PHONY: dist test-deploy
dist:
	deploy/dist.sh

# This needs root, Docker with Compose, debootstrap, promtool and rpm. The tests mostly wait, so they run side by side.
test-deploy:
	go test -C deploy/kubernetes ./...
	go test -tags docker -count=1 -parallel 4 -timeout 15m ./deploy

# This needs Node 20, TypeScript and ESLint. NODE_PATH lets Debian's ESLint run on any build of Node.
.PHONY: test-js
test-js:
	cd internal/server/web && tsc && NODE_PATH=/usr/share/nodejs eslint --format unix . && node --test --test-reporter spec

# This needs Chromium.
.PHONY: test-browser
test-browser:
	go test -tags browser -count=1 -timeout 30m ./test/browser
