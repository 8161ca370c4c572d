# Every setting of the site belongs here. See docs/clusters.md.
executor: slurm
jobs: 20
retries: 5  # A job that meets its time limit goes on from its checkpoint.
latency-wait: 60
# slurm-partition-config: partitions.yaml  # Where the GPUs have a partition of their own.

# The Snakefile gives each stage its memory, time and GPU. These are for the site.
default-resources:
  # slurm_account: my-lab
  # slurm_partition: batch
  mem_mb: 2000

# set-resources:
#   paper-pretrain-celeba_translation: {runtime: 2880}
