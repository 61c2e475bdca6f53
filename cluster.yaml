# Nextstop on AWS. From this folder:  ray up cluster.yaml
# First set the zone and the image, and make the data volume: see docs/cluster.md.
cluster_name: nextstop
auth_mode: token
max_workers: 12
idle_timeout_minutes: 5

# The security group that Ray makes admits SSH, and all traffic between the nodes.
provider:
  type: aws
  region: us-west-2
  availability_zone: us-west-2a  # the data volume's
  cache_stopped_nodes: false  # an idle node is terminated, and its disk goes with it

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  # Runners, trials, the graph actor of a training run, and the service's replicas and learner.
  cpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8}
    node_config: &machine  # what you add here goes to every node
      InstanceType: r6i.2xlarge  # 8 CPUs, 64 GiB
      ImageId: SET-ME  # Ubuntu 24.04 with NVIDIA's driver and the AWS CLI. One for all: Ray needs the same Python
      MetadataOptions: {HttpTokens: required}
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 150, VolumeType: gp3, Encrypted: true, DeleteOnTermination: true}

  # The commands, and the service's graph actor and proxy. It offers no CPU, so that nothing else crowds them.
  head:
    resources: {CPU: 0}
    node_config:
      <<: *machine
      # IamInstanceProfile: {Name: your-profile}

  # Learners. A node type's setup commands replace the common ones.
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8, GPU: 1}
    node_config:
      <<: *machine
      InstanceType: g5.2xlarge  # 8 CPUs, 32 GiB, one A10G
    worker_setup_commands:
      - &install >-
        sudo apt-get update && sudo apt-get -o DPkg::Lock::Timeout=600 install -y python3-venv &&
        cd ~/nextstop && /usr/bin/python3 -m venv .venv &&
        .venv/bin/pip install --constraint constraints.txt --constraint versions.txt --editable '.[aws]'
      - &activate grep -qs nextstop/.venv ~/.bashrc || echo 'source ~/nextstop/.venv/bin/activate' >> ~/.bashrc
      # PyPI's torch is a CUDA build. A node whose driver is too old for it fails here, not in a run.
      - python -c 'import torch; torch.ones(1, device="cuda").add(1).item()'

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

# Every list is set, because Ray's defaults install a nightly Ray and put the dashboard on all interfaces.
initialization_commands: []
setup_commands: []
head_setup_commands:
  - truncate --size 0 ~/nextstop/versions.txt
  - *install
  - *activate
  - >-
    cd ~/nextstop &&
    .venv/bin/pip --disable-pip-version-check list --format freeze --exclude-editable | cut -d + -f 1 > versions.txt
worker_setup_commands: [*install, *activate]

head_start_ray_commands:
  # /data outlives the head. It is a block device, since SQLite's write-ahead log does not work over a network share.
  - |
    set -e
    if mountpoint -q /data; then exit; fi
    volume=$(aws ec2 describe-volumes --filters Name=tag:Name,Values=nextstop-data Name=encrypted,Values=true \
      --query 'Volumes[].VolumeId' --output text)
    if [[ $volume =~ ^vol-[0-9a-f]+$ ]]; then
      disk=/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_${volume/-/}
    else
      echo 'There must be exactly one encrypted volume named nextstop-data. See docs/cluster.md.' >&2
      exit 1
    fi
    if [ ! -e $disk ]; then
      # Ray passes over a head that was stopped and launches another, but the stopped one keeps the volume.
      stopped=$(aws ec2 describe-instances --query 'Reservations[].Instances[].InstanceId' --output text \
        --filters Name=block-device-mapping.volume-id,Values=$volume Name=instance-state-name,Values=stopping,stopped)
      if [ -n "$stopped" ]; then
        aws ec2 wait instance-stopped --instance-ids $stopped
        aws ec2 detach-volume --volume-id $volume --instance-id $stopped --no-cli-pager
      fi
      aws ec2 wait volume-available --volume-ids $volume
      aws ec2 attach-volume --volume-id $volume --instance-id $RAY_CLOUD_INSTANCE_ID --device /dev/sdf --no-cli-pager
      sudo udevadm wait --timeout 120 $disk
    fi
    sudo blkid --probe $disk || case $? in 2) sudo mkfs.ext4 $disk;; *) exit 1;; esac  # 2 means that it is blank
    sudo mkdir -p /data
    sudo mount $disk /data
    sudo chown $USER: /data
    sudo chmod 700 /data
  - ray stop
  # With usage statistics off Ray would still report that they are off, hence the URL.
  - >-
    umask 077; ulimit -n 65536; RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
    ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
    --dashboard-host=127.0.0.1 --disable-usage-stats
worker_start_ray_commands:
  - ray stop
  - umask 077; ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
