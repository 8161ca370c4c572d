# Every setting of the site belongs here. See docs/clusters.md.
executor: slurm
jobs: 20
retries: 5  # A job that meets its time limit resumes from its checkpoint.
slurm-no-requeue: true  # So does one whose node dies, by a retry that Snakemake knows of.
latency-wait: 60
# slurm-partition-config: partitions.yaml  # Where the GPUs have a partition of their own.

# The Snakefile gives each stage its memory, time and GPU. These are for the site.
default-resources:
  # slurm_account: my-lab
  # slurm_partition: batch
  mem_mb: 2000

# set-resources:
#   paper-pretrain-celeba_as_published: {runtime: 2880}
