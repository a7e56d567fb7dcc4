.PHONY: build test demo lint

build:
	CGO_ENABLED=0 go build -o bin/reprise ./cmd/reprise

test:
	go test ./...

demo: build
	@exec bin/reprise demo

lint:
	golangci-lint run ./...

# DKRON is a Dkron binary or the URLs of a running one; BENCH holds further flags.
.PHONY: bench
bench: build
	go run ./bench --dkron '$(DKRON)' $(BENCH)

.PHONY: soak
SEEDS ?= 100000
soak:
	GOGC=400 go test ./internal/sim -run Invariants -count 1 -timeout 0 -v -seeds $(SEEDS)

.PHONY: dist test-deploy
dist:
	deploy/dist.sh

# This needs root, Docker with Compose, debootstrap, promtool and systemd-analyze.
test-deploy:
	go test -tags docker -count=1 -timeout 15m ./deploy

# This needs Chromium.
.PHONY: test-browser
test-browser:
	go test -tags browser -count=1 ./test/browser
