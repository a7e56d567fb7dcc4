.PHONY: build test demo lint

build:
	CGO_ENABLED=0 go build -o bin/reprise ./cmd/reprise

test:
	go test ./...

demo: build
	@exec bin/reprise demo

lint:
	golangci-lint run ./...
