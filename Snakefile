"""download → dataset → pretrain, judge → encode → train → evaluate → tables, figures → report

params.yaml says what to run, and each rule's work is the script of its name in stages/.
A rule is made once for each dataset, experiment or table, as in quick-train-digits_flow.
DVC says which of them are stale, and records their results. Add your own rules at the end.
"""

from unpaired.pipeline import Stages

stages = Stages(workflow, config)
DATA, RESULTS = f"data/{stages.scale}", f"results/{stages.scale}"

# What jobs ask of a cluster. Small networks gain little from threads. A retry gets more memory.
THREADS = dict(quick=1, standard=4, paper=4)[stages.scale]
PRETRAINING_THREADS = dict(quick=1, standard=8, paper=8)[stages.scale]
MINUTES = dict(quick=10, standard=60, paper=240)[stages.scale]
TRAINING_MINUTES = dict(quick=15, standard=120, paper=1440)[stages.scale]
MEGABYTES = dict(quick=2000, standard=6000, paper=24000)[stages.scale]
MEMORY = lambda wildcards, attempt: MEGABYTES * min(attempt, 3)

resource_scopes:
    gpu="local",

onstart:
    stages.start()


rule all:
    input: stages.outputs()


for stage in stages("plan"):
    rule plan:
        """Check params.yaml, and note what each stage depends on."""
        input: stage.reads()
        output: update("stages/digests.json")
        log: stage.log
        localrule: True
        run: stages.run(rule, threads)


for stage in stages("download"):
    rule download:
        """Fetch a dataset's files or pretrained networks. Nothing else uses the network."""
        name: stage.name
        input: stage.reads()
        output: directory(f"{DATA}/downloads/{stage.subject}")
        log: stage.log
        localrule: True
        run: stages.run(rule, threads)


for stage in stages("dataset"):
    rule dataset:
        """Make the two domains, each with rows to fit and rows to test on."""
        name: stage.name
        input: stage.reads(f"{DATA}/downloads")
        output: directory(f"{DATA}/datasets/{stage.subject}")
        log: stage.log
        resources: mem_mb=MEMORY, runtime=MINUTES, **stage.gpu
        run: stages.run(rule, threads)


for stage in stages("pretrain"):
    rule pretrain:
        """Train the autoencoder of a dataset of pictures."""
        name: stage.name
        input: stage.reads(f"{DATA}/datasets")
        output: directory(f"{RESULTS}/networks/{stage.subject}/autoencoder")
        log: stage.log
        threads: PRETRAINING_THREADS
        resources: mem_mb=MEMORY, runtime=TRAINING_MINUTES, **stage.gpu
        run: stages.run(rule, threads)


for stage in stages("judge"):
    rule judge:
        """Train the classifier that will score its translated pictures."""
        name: stage.name
        input: stage.reads(f"{DATA}/datasets")
        output: directory(f"{RESULTS}/networks/{stage.subject}/judge")
        log: stage.log
        threads: THREADS
        resources: mem_mb=MEMORY, runtime=MINUTES, **stage.gpu
        run: stages.run(rule, threads)


for stage in stages("encode"):
    rule encode:
        """Turn its pictures into codes."""
        name: stage.name
        input: stage.reads(f"{DATA}/datasets", f"{RESULTS}/networks")
        output: directory(f"{DATA}/codes/{stage.subject}")
        log: stage.log
        threads: THREADS
        resources: mem_mb=MEMORY, runtime=MINUTES, **stage.gpu
        run: stages.run(rule, threads)


for stage in stages("train"):
    rule train:
        """Fit an experiment's maps, one for each seed and point of its sweep."""
        name: stage.name
        input: stage.reads(f"{DATA}/codes", f"{DATA}/datasets", f"{DATA}/downloads", f"{RESULTS}/networks")
        output:
            directory(f"{RESULTS}/models/{stage.subject}"),
            [f"{RESULTS}/models/{stage.subject}/{run}.safetensors" for run in stage.runs],
            f"{RESULTS}/curves/{stage.subject}.csv",
            f"{RESULTS}/times/{stage.subject}.json",
        log: stage.log
        resources: mem_mb=MEMORY, runtime=TRAINING_MINUTES, **stage.gpu
        run: stages.run(rule, threads)


for stage in stages("evaluate"):
    rule evaluate:
        """Score those maps on the test rows."""
        name: stage.name
        input:
            stage.reads(
                f"{RESULTS}/models", f"{RESULTS}/networks",
                f"{DATA}/codes", f"{DATA}/datasets", f"{DATA}/downloads",
            )
        output:
            directory(f"{RESULTS}/scores/{stage.subject}"),
            f"{RESULTS}/metrics/{stage.subject}.json",
        log: stage.log
        resources: mem_mb=MEMORY, runtime=MINUTES, **stage.gpu
        run: stages.run(rule, threads)


for stage in stages("tables"):
    rule tables:
        """Set the scores of several experiments side by side."""
        name: stage.name
        input: stage.reads(f"{RESULTS}/scores", f"{RESULTS}/times")
        output:
            report(update(f"{RESULTS}/tables/{stage.subject}.csv"), category=stage.subject),
            report(update(f"{RESULTS}/tables/{stage.subject}.seeds.csv"), category=stage.subject),
            report(update(f"{RESULTS}/tables/{stage.subject}.tex"), category=stage.subject),
        log: stage.log
        localrule: True
        run: stages.run(rule, threads)


for stage in stages("figures"):
    rule figures:
        """Draw the figures that go with a table."""
        name: stage.name
        input: stage.reads(f"{RESULTS}/scores", f"{RESULTS}/times", f"{RESULTS}/curves")
        output:
            report(
                directory(f"{RESULTS}/figures/{stage.subject}"),
                patterns=["{picture,[^/]+}.png"],
                category=stage.subject,
            )
        log: stage.log
        resources: mem_mb=MEMORY, runtime=MINUTES, **stage.gpu
        run: stages.run(rule, threads)


for stage in stages("report"):
    rule report:
        """Gather all tables and figures on one page."""
        name: stage.name
        input: stage.reads(f"{RESULTS}/tables", f"{RESULTS}/figures", f"{DATA}/datasets")
        output: report(update(f"{RESULTS}/report.html"), category="all")
        log: stage.log
        localrule: True
        run: stages.run(rule, threads)


for stage in stages("own"):
    rule own:
        """A stage that you added to dvc.yaml."""
        name: stage.name
        input: stage.reads()
        output: list(stage.outs.values())
        log: stage.log
        resources: mem_mb=MEMORY, runtime=MINUTES, **stage.gpu
        run: stages.run(rule, threads)


for kind in stages.kinds:
    rule every:
        """So that `snakemake train` makes every model, and `--forcerun train` makes them again."""
        name: kind
        input: stages.outputs(kind)
