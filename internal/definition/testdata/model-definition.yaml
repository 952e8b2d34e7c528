models:
  - name: sentiment
    model_path: /models
    service:
      pre_start_actions:
        - action: write_file
          args:
            filename: /tmp/settings.ini
            body:
              - "[server]"
              - threads = 2
            mode: "600"
            append: true
      start_command:
        - python
        - serve.py
        - --title
        - Good or bad
        - "{model_path}"
      port: 8000
      health_check:
        path: /health
        max_retries: 5
        max_wait_time: 2.5
    metadata:
      author: Café Lab
      version: "2.10"
      created_at: "2026-01-02"
      framework:
        - pytorch
      min_resource:
        cuda.device: 1
