# Nextstop on machines that you have. From this folder:  ray up cluster-local.yaml
# Set the addresses, the user and the key. docs/cluster.md has the rest.
cluster_name: nextstop-local
auth_mode: token

provider:
  type: local
  head_ip: 192.0.2.1
  worker_ips: [192.0.2.2]

auth:
  ssh_user: ubuntu
  ssh_private_key: ~/.ssh/nextstop  # Ray copies it to the head, so make one for this cluster alone

# Only what an installation needs. The checkout may also hold check-ins, runs and a live state.
file_mounts:
  ~/nextstop/platform: platform
  ~/nextstop/rllib_ext: rllib_ext
  ~/nextstop/serve: serve
  ~/nextstop/tune_configs: tune_configs
  ~/nextstop/pyproject.toml: pyproject.toml
  ~/nextstop/constraints.txt: constraints.txt
  ~/nextstop/README.md: README.md
  ~/nextstop/LICENSE: LICENSE
rsync_exclude: [__pycache__, "*.egg-info"]
cluster_synced_files: [~/nextstop/versions.txt]  # the head's, so that a worker installs the same ones weeks later

initialization_commands: []
setup_commands: []
head_setup_commands:
  - truncate --size 0 ~/nextstop/versions.txt
  - &install >-
    cd ~/nextstop && python3 -m venv .venv &&
    .venv/bin/pip install --constraint constraints.txt --constraint versions.txt --editable .
  - &activate grep -qs nextstop/.venv ~/.bashrc || echo 'source ~/nextstop/.venv/bin/activate' >> ~/.bashrc
  - >-
    cd ~/nextstop &&
    .venv/bin/pip --disable-pip-version-check list --format freeze --exclude-editable | cut -d + -f 1 > versions.txt
worker_setup_commands: [*install, *activate]

# Ray's defaults begin with `ray stop`, which would end every other Ray on these machines.
# Its second autoscaler, the default, never starts the workers of a local provider.
# With usage statistics off it would still report that they are off, hence the URL.
head_start_ray_commands:
  - >-
    umask 077; RAY_enable_autoscaler_v2=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
    ray start --head --port=6379 --node-ip-address="$(echo $SSH_CONNECTION | cut -d ' ' -f 3)"
    --autoscaling-config=~/ray_bootstrap_config.yaml
    --dashboard-host=127.0.0.1 --disable-usage-stats
worker_start_ray_commands:
  - umask 077; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
