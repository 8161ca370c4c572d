"""A rule for each stage of dvc.yaml, which comes from params.yaml. stages/ says what they do.

DVC says which stages are stale, and runs each one. Add rules of your own at the end.
"""

from unpaired.pipeline import Pipeline

pipeline = Pipeline(workflow, config)

# What a job asks for. Small networks gain little from threads, so at `quick` each job has one.
THREADS = {} if pipeline.scale == "quick" else {"pretrain": 8, "judge": 4, "encode": 4}
MEGABYTES = dict(quick=2000, standard=6000, paper=24000)[pipeline.scale]
MINUTES = dict(quick=10, standard=60, paper=240)[pipeline.scale]
TRAINING_MINUTES = dict(quick=15, standard=120, paper=1440)[pipeline.scale]
LOCAL = ["plan", "download", "tables", "report"]


resource_scopes:
    gpu="local",


onstart:
    pipeline.start()

onsuccess:
    print(pipeline.farewell())


rule all:
    input:
        pipeline.outputs(),


# Such as quick-train-digits_flow, which writes results/quick/models/digits_flow.
for stage in pipeline.rules:

    rule:
        name:
            stage.name
        input:
            stage.inputs,
        output:
            stage.outputs,
        log:
            stage.log,
        params:
            stage=lambda wildcards, name=stage.name: name,
        localrule: stage.kind in LOCAL
        threads: THREADS.get(stage.kind, 1)
        resources:
            gpu=stage.gpus,
            mem_mb=lambda wildcards, attempt: MEGABYTES * min(attempt, 3),
            runtime=TRAINING_MINUTES if stage.kind in ("pretrain", "train") else MINUTES,
        conda:
            lambda wildcards: config.get("conda")  # For --sdm conda --config conda=ENVIRONMENT.
        shell:
            "python -P stages/run.py repro {params.stage:q} >{log:q} 2>&1"


# So that `snakemake train` makes every model, and `--forcerun train` makes them all again.
for kind in pipeline.kinds:

    rule:
        name:
            kind
        input:
            pipeline.outputs(kind),
