# Every setting of the site belongs here. See docs/clusters.md.
executor: slurm
jobs: 20
retries: 5  # A job that meets its time limit resumes from its checkpoint.
slurm-requeue: true  # So does one that is preempted or whose node dies: Slurm starts it again.
latency-wait: 60

# Name your partitions in this file, even if there is one. A default slurm_partition overrides it.
# slurm-partition-config: partitions.yaml

# The Snakefile gives each stage its memory, time and GPU. These are for the site.
default-resources:
  # slurm_account: my-lab
  # gpu_model: a100  # Only the jobs that use a GPU ask for it.
  mem_mb: 2000

# For a kind of stage, or for one:
# set-resources:
#   train: {runtime: 2880}
#   paper-pretrain-celeba_as_published: {runtime: 2880}
