"""Schedules the stages of dvc.yaml. DVC runs each one, and alone decides what is fresh."""

from unpaired.pipeline import Bridge

dvc = Bridge(workflow, config)

wildcard_constraints:
    scale="quick|standard|paper",

localrules: all, download, tables, report

resource_scopes:
    gpu="local",

onstart:
    dvc.refuse_forcing()

onsuccess:
    print(dvc.farewell())

rule all:
    input: dvc.targets

rule download:
    input: dvc.needs("download")
    output: dvc.stamp("download")
    log: dvc.log("download")
    threads: 1
    shell: dvc.repro("download")

rule dataset:
    input: dvc.needs("dataset")
    output: dvc.stamp("dataset")
    log: dvc.log("dataset")
    threads: 1
    shell: dvc.repro("dataset")

rule pretrain:
    input: dvc.needs("pretrain")
    output: dvc.stamp("pretrain")
    log: dvc.log("pretrain")
    threads: dvc.threads(8)
    resources: gpu=dvc.gpus("pretrain")
    shell: dvc.repro("pretrain")

rule judge:
    input: dvc.needs("judge")
    output: dvc.stamp("judge")
    log: dvc.log("judge")
    threads: dvc.threads(4)
    resources: gpu=dvc.gpus("judge")
    shell: dvc.repro("judge")

rule encode:
    input: dvc.needs("encode")
    output: dvc.stamp("encode")
    log: dvc.log("encode")
    threads: dvc.threads(4)
    resources: gpu=dvc.gpus("encode")
    shell: dvc.repro("encode")

rule train:
    input: dvc.needs("train")
    output: dvc.stamp("train")
    log: dvc.log("train")
    threads: 1
    resources: gpu=dvc.gpus("train")
    shell: dvc.repro("train")

rule evaluate:
    input: dvc.needs("evaluate")
    output: dvc.stamp("evaluate")
    log: dvc.log("evaluate")
    threads: 1
    resources: gpu=dvc.gpus("evaluate")
    shell: dvc.repro("evaluate")

rule tables:
    input: dvc.needs("tables")
    output: dvc.stamp("tables")
    log: dvc.log("tables")
    threads: 1
    shell: dvc.repro("tables")

rule figures:
    input: dvc.needs("figures")
    output: dvc.stamp("figures")
    log: dvc.log("figures")
    threads: 1
    shell: dvc.repro("figures")

rule report:
    input: dvc.needs("report")
    output: dvc.stamp("report")
    log: dvc.log("report")
    threads: 1
    shell: dvc.repro("report")
