version: "2"

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [infergate]

run:
  allow-parallel-runners: true

linters:
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - godox
    - misspell
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
  exclusions:
    presets: [std-error-handling]
    rules:
      # Resolvers and their models are documented by the schema.
      - path: ^graph/(model/)?[^/]*\.go$
        text: "^exported:"
  settings:
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-return
        - name: exported
          arguments: [disableChecksOnMethods, disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
    # A package never imports a later layer. Each "after" rule keeps one layer from all that come before it.
    # Tests may import anything.
    depguard:
      rules:
        after-fault:
          files: ["**/internal/fault/**", "!$test"]
          deny:
            - pkg: infergate/internal/spec
            - pkg: infergate/internal/config
        after-spec:
          files: ["**/internal/{fault,spec,config}/**", "!$test"]
          deny:
            - pkg: infergate/internal/engine
        after-engine:
          files: ["**/internal/{fault,spec,config,engine}/**", "!$test"]
          deny:
            - pkg: infergate/internal/deployer
            - pkg: infergate/internal/rollout
            - pkg: infergate/internal/autoscale
        after-deployer:
          files: ["**/internal/{fault,spec,config,engine,deployer,rollout,autoscale}/**", "!$test"]
          deny:
            - pkg: infergate/ent
            - pkg: infergate/internal/platform
        after-ent:
          files: ["**/internal/{fault,spec,config,engine,deployer,rollout,autoscale,platform}/**", "**/ent/**", "!$test"]
          deny:
            - pkg: infergate/internal/store
            - pkg: infergate/internal/samples
        after-store:
          files: ["**/internal/{fault,spec,config,engine,deployer,rollout,autoscale,platform,store,samples}/**", "**/ent/**", "!$test"]
          deny:
            - pkg: infergate/internal/auth
            - pkg: infergate/internal/peers
            - pkg: infergate/internal/proxy
        after-auth:
          files: ["**/internal/{fault,spec,config,engine,deployer,rollout,autoscale,platform,store,samples,auth,peers,proxy}/**", "**/ent/**", "!$test"]
          deny:
            - pkg: infergate/internal/service
            - pkg: infergate/internal/controller
            - pkg: infergate/internal/routing
            - pkg: infergate/internal/usage
        after-service:
          files: ["**/internal/{fault,spec,config,engine,deployer,rollout,autoscale,platform,store,samples,auth,peers,proxy,service,controller,routing,usage}/**", "**/ent/**", "!$test"]
          deny:
            - pkg: infergate/graph
        after-graph:
          files: ["**/internal/{fault,spec,config,engine,deployer,rollout,autoscale,platform,store,samples,auth,peers,proxy,service,controller,routing,usage}/**", "**/{ent,graph}/**", "!$test"]
          deny:
            - pkg: infergate/internal/server
        apart:
          files: ["**/internal/{cli,simulator}/**", "!$test"]
          deny:
            - pkg: infergate/internal/engine
            - pkg: infergate/internal/deployer
            - pkg: infergate/internal/rollout
            - pkg: infergate/internal/autoscale
            - pkg: infergate/ent
            - pkg: infergate/internal/platform
            - pkg: infergate/internal/store
            - pkg: infergate/internal/samples
            - pkg: infergate/internal/auth
            - pkg: infergate/internal/peers
            - pkg: infergate/internal/proxy
            - pkg: infergate/internal/service
            - pkg: infergate/internal/controller
            - pkg: infergate/internal/routing
            - pkg: infergate/internal/usage
            - pkg: infergate/graph
            - pkg: infergate/internal/server
        pure:
          files: ["**/internal/{fault,spec,engine,deployer,rollout,autoscale}/**", "!$test"]
          deny:
            - pkg: database/sql
            - pkg: net/http
            - pkg: k8s.io/client-go
        no-graphql:
          files: ["**/internal/{fault,spec,config,engine,deployer,rollout,autoscale,platform,store,samples,auth,peers,proxy,service,controller,routing,usage}/**", "**/ent/**", "!$test"]
          deny:
            - pkg: github.com/99designs/gqlgen
            - pkg: github.com/vektah/gqlparser
