# TOOLS holds what run, test-all and lint install. Nothing is installed anywhere else.
export TOOLS ?= $(CURDIR)/.tools

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -X main.version=$(VERSION)
ARCHIVE = infergate-$(VERSION)-$(shell go env GOOS)-$(shell go env GOARCH)

NPM ?= npm
CONSOLE := internal/console/built/site/index.html
CONSOLE_SOURCES := schema.graphqls internal/server/examples.graphql $(wildcard clients/console/*.*) \
	$(shell find clients/console/src -type f ! -name generated.ts)

.PHONY: build console run install dist test test-all test-engines bench lint generate check-generated

build: console
	go build -ldflags '$(LDFLAGS)' -o bin/infergate ./cmd/infergate

# The binary embeds the console and GraphiQL if they are built. Nothing else needs npm: `make NPM=` goes without.
ifneq ($(shell command -v "$(NPM)" >/dev/null && node -p 'const [a, b] = process.versions.node.split("."); a > 20 || a == 20 && b >= 19' 2>/dev/null),true)
console:
	@echo "Building without the web console, which needs npm and Node.js 20.19 or later."
else
console: $(CONSOLE)
endif

$(CONSOLE): clients/console/node_modules/.package-lock.json $(CONSOLE_SOURCES)
	cd clients/console && $(NPM) run --silent build

clients/console/node_modules/.package-lock.json: clients/console/package-lock.json
	cd clients/console && $(NPM) ci --prefer-offline --ignore-scripts --no-audit --no-fund

# A server on SQLite with a small chat model, and a simulated one. Ctrl-C leaves no process behind.
run: build
	@scripts/demo.sh

install: console
	go install -ldflags '$(LDFLAGS)' ./cmd/infergate

# SQLite needs cgo, so a static binary takes the external linker. macOS has no static binaries.
dist: STATIC = $(if $(filter linux,$(shell go env GOOS)),-linkmode external -extldflags -static)
dist: console
	rm -rf dist/$(ARCHIVE)
	go build -trimpath -tags netgo,osusergo,sqlite_omit_load_extension -ldflags '$(LDFLAGS) -s -w $(STATIC)' \
		-o dist/$(ARCHIVE)/infergate ./cmd/infergate
	cp -R README.md CONTRIBUTING.md schema.graphqls docs examples dist/$(ARCHIVE)/
	tar -czf dist/$(ARCHIVE).tar.gz -C dist $(ARCHIVE)

# Needs only Go and a C compiler. Tests of real services skip.
test:
	go test -race -parallel 4 -timeout 20m ./...

# Installs and starts PostgreSQL, the engines, Kubernetes and the clients, and skips nothing.
test-all:
	scripts/test-all.sh

# Every test of real engines on real models. test-all runs the main ones. See docs/engines.md.
test-engines: build
	scripts/test-engines.sh all

# Every benchmark beside its baseline, and the soak. See docs/performance.md.
bench:
	scripts/bench.sh

lint:
	go tool -modfile=tools/lint/go.mod golangci-lint run --timeout 20m ./...
	scripts/lint-clients.sh

generate:
	go generate ./...

check-generated:
	scripts/check-generated.sh
