# dvc.lock is the only record of what is fresh, so Snakemake's own records are switched off.
rerun-triggers: mtime
ignore-incomplete: true
drop-metadata: true
show-failed-logs: true
scheduler: greedy
quiet: reason
