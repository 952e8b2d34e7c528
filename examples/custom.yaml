# Any HTTP server, reached at the deployment's endpointUrl. On Kubernetes, add image: {reference: "python:3.13"}.
metadata: {name: hello}
initialRevision:
  modelDefinition:
    models:
      - service:
          commands:
            - cd "$(mktemp -d)"
            - echo hello > index.html
            - exec python3 -m http.server {port} --bind "$HOST"
          healthCheck: {path: /}
