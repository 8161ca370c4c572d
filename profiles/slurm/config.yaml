# Every setting of the site belongs here. See docs/clusters.md.
executor: slurm
jobs: 20
retries: 5  # A job that meets its time limit goes on from its checkpoint.
latency-wait: 60
# slurm-partition-config: partitions.yaml  # Where the GPUs have a partition of their own.

# A stage that uses a GPU asks for one itself. The second try gets twice the memory, and later ones
# three times.
default-resources:
  # slurm_account: my-lab
  # slurm_partition: batch
  mem_mb: dict(quick=2000, standard=6000, paper=24000)[wildcards.get('scale', 'quick')] * min(attempt, 3)
  runtime: dict(quick=10, standard=60, paper=240)[wildcards.get('scale', 'quick')]

set-resources:
  pretrain: &long
    runtime: dict(quick=15, standard=120, paper=1440)[wildcards.scale]
  train: *long
