# TOOLS holds what test-all and lint install. Nothing is installed anywhere else.
export TOOLS ?= $(CURDIR)/.tools

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -X main.version=$(VERSION)
ARCHIVE = infergate-$(VERSION)-$(shell go env GOOS)-$(shell go env GOARCH)

.PHONY: build run install dist test test-all lint generate check-generated

build:
	go build -ldflags '$(LDFLAGS)' -o bin/infergate ./cmd/infergate

# A server on SQLite with a simulated model. Ctrl-C leaves no process behind.
run: build
	@scripts/demo.sh

install:
	go install -ldflags '$(LDFLAGS)' ./cmd/infergate

# SQLite needs cgo, so a static binary takes the external linker. macOS has no static binaries.
dist: STATIC = $(if $(filter linux,$(shell go env GOOS)),-linkmode external -extldflags -static)
dist:
	rm -rf dist/$(ARCHIVE)
	go build -trimpath -tags netgo,osusergo,sqlite_omit_load_extension -ldflags '$(LDFLAGS) -s -w $(STATIC)' \
		-o dist/$(ARCHIVE)/infergate ./cmd/infergate
	cp -R README.md schema.graphqls docs examples dist/$(ARCHIVE)/
	tar -czf dist/$(ARCHIVE).tar.gz -C dist $(ARCHIVE)

# Needs only Go and a C compiler. Tests of real services skip.
test:
	go test -race -parallel 4 -timeout 20m ./...

# Installs and starts PostgreSQL, llama.cpp, Kubernetes and the clients, and skips nothing.
test-all:
	scripts/test-all.sh

lint:
	go tool -modfile=tools/lint/go.mod golangci-lint run --timeout 20m ./...
	scripts/lint-clients.sh

generate:
	go generate ./...

check-generated:
	scripts/check-generated.sh
