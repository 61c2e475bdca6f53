# On a running Ray cluster whose nodes have Nextstop installed:  serve deploy serve/config.yaml
# See "On a cluster" in docs/serving.md.
proxy_location: HeadOnly
http_options:
  host: 127.0.0.1  # Serve's default is every interface. Others get answers only if NEXTSTOP_API_KEY is set.
  port: 8000
logging_config:
  enable_access_log: false  # it would hold users' ids
applications:
  - name: nextstop
    import_path: nextstop_serve.deployments:build
    logging_config:
      enable_access_log: false
    args:
      run: /data/runs/city  # both on the head node; replicas need neither
      state: /data/live
      replicas: 2
      learn: true
    deployments:
      - name: Keeper
        ray_actor_options:
          resources: {"node:__internal_head__": 0.001}  # the graph actor goes where its keeper is
