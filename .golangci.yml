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
    # The import order of docs/architecture.md. Each "after" rule keeps one row of its table from all the rows above.
    # Tests may import anything.
    depguard:
      rules:
        after-fault:
          files: ["**/internal/{fault,rawjson,upkeep}/**", "!$test"]
          deny:
            - pkg: infergate/internal/spec
            - pkg: infergate/internal/share
            - pkg: infergate/internal/yamlfile
        after-spec:
          files: ["**/internal/{fault,rawjson,upkeep,spec,share,yamlfile}/**", "!$test"]
          deny:
            - pkg: infergate/internal/config
            - pkg: infergate/internal/definition
        after-config:
          files: ["**/internal/{fault,rawjson,upkeep,spec,share,yamlfile,config,definition}/**", "!$test"]
          deny:
            - pkg: infergate/internal/engine
        after-engine:
          files: ["**/internal/{fault,rawjson,upkeep,spec,share,yamlfile,config,definition,engine}/**", "!$test"]
          deny:
            - pkg: infergate/internal/deployer
            - pkg: infergate/internal/rollout
            - pkg: infergate/internal/autoscale
            - pkg: infergate/internal/capacity
        after-deployer:
          files: ["**/internal/{fault,rawjson,upkeep,spec,share,yamlfile,config,definition,engine,deployer,rollout,autoscale,capacity}/**", "!$test"]
          deny:
            - pkg: infergate/internal/platform
            - pkg: infergate/internal/deploystate
            - pkg: infergate/internal/fit
            - pkg: infergate/ent
        after-platform:
          files: ["**/internal/{fault,rawjson,upkeep,spec,share,yamlfile,config,definition,engine,deployer,rollout,autoscale,capacity,fit,platform,deploystate}/**", "**/ent/**", "!$test"]
          deny:
            - pkg: infergate/internal/store
        after-store:
          files: ["**/internal/{fault,rawjson,upkeep,spec,share,yamlfile,config,definition,engine,deployer,rollout,autoscale,capacity,fit,platform,deploystate,store}/**", "**/ent/**", "!$test"]
          deny:
            - pkg: infergate/internal/access
            - pkg: infergate/internal/feed
            - pkg: infergate/internal/traffic
            - pkg: infergate/internal/notify
        after-access:
          files: ["**/internal/{fault,rawjson,upkeep,spec,share,yamlfile,config,definition,engine,deployer,rollout,autoscale,capacity,fit,platform,deploystate,store,access,feed,traffic,notify}/**", "**/ent/**", "!$test"]
          deny:
            - pkg: infergate/internal/cluster
        after-cluster:
          files: ["**/internal/{fault,rawjson,upkeep,spec,share,yamlfile,config,definition,engine,deployer,rollout,autoscale,capacity,fit,platform,deploystate,store,access,feed,traffic,notify,cluster}/**", "**/ent/**", "!$test"]
          deny:
            - pkg: infergate/internal/gateway
            - pkg: infergate/internal/service
            - pkg: infergate/internal/controller
            - pkg: infergate/internal/scaler
            - pkg: infergate/internal/allocator
            - pkg: infergate/internal/monitor
        after-gateway:
          files: ["**/internal/{fault,rawjson,upkeep,spec,share,yamlfile,config,definition,engine,deployer,rollout,autoscale,capacity,fit,platform,deploystate,store,access,feed,traffic,notify,cluster,gateway,service,controller,scaler,allocator,monitor}/**", "**/ent/**", "!$test"]
          deny:
            - pkg: infergate/internal/batch
            - pkg: infergate/internal/trial
        after-batch:
          files: ["**/internal/{fault,rawjson,upkeep,spec,share,yamlfile,config,definition,engine,deployer,rollout,autoscale,capacity,fit,platform,deploystate,store,access,feed,traffic,notify,cluster,gateway,service,controller,scaler,allocator,monitor,batch,trial}/**", "**/ent/**", "!$test"]
          deny:
            - pkg: infergate/graph
        after-graph:
          files: ["**/internal/{fault,rawjson,upkeep,spec,share,yamlfile,config,definition,engine,deployer,rollout,autoscale,capacity,fit,platform,deploystate,store,access,feed,traffic,notify,cluster,gateway,service,controller,scaler,allocator,monitor,batch,trial}/**", "**/{ent,graph}/**", "!$test"]
          deny:
            - pkg: infergate/internal/server
        # Only batches, trials, and the server that wires it, know the gateway. The control plane learns of requests from traffic.
        control-plane:
          files: ["**/internal/{service,controller,scaler,allocator,monitor}/**", "**/graph/**", "!$test"]
          deny:
            - pkg: infergate/internal/gateway
        gateway:
          files: ["**/internal/gateway/**", "!$test"]
          deny:
            - pkg: infergate/internal/service
            - pkg: infergate/internal/controller
            - pkg: infergate/internal/scaler
            - pkg: infergate/internal/allocator
            - pkg: infergate/internal/monitor
            - pkg: infergate/internal/cluster
            - pkg: infergate/internal/platform
        apart:
          files: ["**/internal/{cli,simulator}/**", "!$test"]
          list-mode: lax
          deny:
            - pkg: infergate/
          allow: [infergate/internal/fault, infergate/internal/yamlfile, infergate/internal/definition, infergate/internal/config]
        pure:
          files: ["**/internal/{fault,rawjson,upkeep,spec,share,yamlfile,definition,engine,deployer,rollout,autoscale,capacity,deploystate}/**", "**/internal/trial/agreement/**", "!$test"]
          deny:
            - pkg: database/sql
            - pkg: net/http
            - pkg: k8s.io/client-go
        no-graphql:
          files: ["**/{internal,ent}/**", "!**/internal/{server,cli}/**", "!$test"]
          deny:
            - pkg: github.com/99designs/gqlgen
            - pkg: github.com/vektah/gqlparser
