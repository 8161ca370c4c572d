# Every setting of the site belongs here. See docs/clusters.md.
executor: slurm
jobs: 20
retries: 5  # A job that meets its time limit goes on from its checkpoint.
latency-wait: 60

default-resources:
  # slurm_account: my-lab
  # slurm_partition: batch
  mem_mb: dict(quick=2000, standard=6000, paper=32000)[wildcards.get('scale', 'quick')]
  runtime: dict(quick=10, standard=60, paper=240)[wildcards.get('scale', 'quick')]

set-resources:
  pretrain: &long
    # slurm_partition: gpu
    gpu: 1
    runtime: dict(quick=15, standard=120, paper=1440)[wildcards.scale]
  train: *long
  judge: &short
    # slurm_partition: gpu
    gpu: 1
  encode: *short
  evaluate: *short
