# DVC knows when a stage's inputs have changed, so Snakemake does not keep a list of them.
rerun-triggers: [mtime, code, params]
rerun-incomplete: true
nolock: true  # The pipeline holds a lock of the file system's, which no crash leaves behind.
force-use-threads: true  # A rule only waits for its stage's process.
show-failed-logs: true
scheduler: greedy
