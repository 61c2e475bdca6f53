# On a running Ray cluster whose nodes have Nextstop installed:  serve deploy serve/config.yaml
# See "Serve" in docs/cluster.md.
proxy_location: HeadOnly
http_options:
  host: 127.0.0.1  # Serve's default is every interface. Others get answers only if NEXTSTOP_API_KEY is set.
  port: 8000
logging_config:
  enable_access_log: false  # it would hold users' ids
controller_options:
  runtime_env:
    env_vars:
      RAY_SERVE_THROUGHPUT_OPTIMIZED: "1"
      RAY_SERVE_ENABLE_DIRECT_INGRESS: "0"
      RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH: nextstop_serve.http.proxy.middlewares  # deadlines, and errors as JSON
applications:
  - name: nextstop
    import_path: nextstop_serve.deployments:build
    logging_config:
      enable_access_log: false
    args:
      run: /data/runs/city  # both on the head; replicas need neither
      state: /data/live
      replicas: 2
      # replicas_per_node: 1  # with two nodes or more, so that the loss of one leaves a replica
      learn: true
      # keys: /data/keys
      # keep_days: 90
