# The stage `plan` writes its stages here from params.yaml. It keeps any that you add.
stages:
  plan:
    cmd: python -P stages/run.py plan
    deps:
    - params.yaml
    - src/unpaired
    outs:
    - stages/digests.json:
        persist: true
  quick-dataset-digit_swap:
    cmd: exec python -P stages/dataset.py quick-dataset-digit_swap
    deps:
    - stages/dataset.py
    params:
    - seed
    - datasets.digit_swap.kind
    - datasets.digit_swap.digits
    - datasets.digit_swap.quick.digits
    - datasets.digit_swap.quick.per_class
    - stages/digests.json:
      - quick-dataset-digit_swap
    outs:
    - data/quick/datasets/digit_swap
  quick-pretrain-digit_swap:
    cmd: exec python -P stages/pretrain.py quick-pretrain-digit_swap
    deps:
    - stages/pretrain.py
    - data/quick/datasets/digit_swap/all/pool.npy
    params:
    - seed
    - device
    - datasets.digit_swap.autoencoder
    - datasets.digit_swap.quick.autoencoder
    - stages/digests.json:
      - quick-pretrain-digit_swap
    outs:
    - results/quick/networks/digit_swap/autoencoder
  quick-judge-digit_swap:
    cmd: exec python -P stages/judge.py quick-judge-digit_swap
    deps:
    - stages/judge.py
    - data/quick/datasets/digit_swap/all/pool.npy
    - data/quick/datasets/digit_swap/all/pool_labels.npy
    params:
    - seed
    - device
    - datasets.digit_swap.quick.judge
    - stages/digests.json:
      - quick-judge-digit_swap
    outs:
    - results/quick/networks/digit_swap/judge
  quick-encode-digit_swap:
    cmd: exec python -P stages/encode.py quick-encode-digit_swap
    deps:
    - stages/encode.py
    - data/quick/datasets/digit_swap
    - results/quick/networks/digit_swap/autoencoder
    params:
    - device
    - stages/digests.json:
      - quick-encode-digit_swap
    outs:
    - data/quick/codes/digit_swap
  quick-dataset-gaussian_gain:
    cmd: exec python -P stages/dataset.py quick-dataset-gaussian_gain
    deps:
    - stages/dataset.py
    params:
    - seed
    - datasets.gaussian_gain.kind
    - datasets.gaussian_gain.dimensions
    - stages/digests.json:
      - quick-dataset-gaussian_gain
    outs:
    - data/quick/datasets/gaussian_gain
  quick-dataset-layer_dynamics:
    cmd: exec python -P stages/dataset.py quick-dataset-layer_dynamics
    deps:
    - stages/dataset.py
    params:
    - seed
    - datasets.layer_dynamics.kind
    - datasets.layer_dynamics.dimensions
    - stages/digests.json:
      - quick-dataset-layer_dynamics
    outs:
    - data/quick/datasets/layer_dynamics
  quick-dataset-known_maps:
    cmd: exec python -P stages/dataset.py quick-dataset-known_maps
    deps:
    - stages/dataset.py
    params:
    - seed
    - datasets.known_maps.kind
    - datasets.known_maps.dimensions
    - datasets.known_maps.quick.dimensions
    - datasets.known_maps.quick.rows
    - stages/digests.json:
      - quick-dataset-known_maps
    outs:
    - data/quick/datasets/known_maps
  quick-dataset-word_translation:
    cmd: exec python -P stages/dataset.py quick-dataset-word_translation
    deps:
    - stages/dataset.py
    params:
    - seed
    - datasets.word_translation.quick.kind
    - stages/digests.json:
      - quick-dataset-word_translation
    outs:
    - data/quick/datasets/word_translation
  quick-train-digits_cyclegan:
    cmd: exec python -P stages/train.py quick-train-digits_cyclegan
    deps:
    - stages/train.py
    - data/quick/codes/digit_swap
    - results/quick/networks/digit_swap/autoencoder
    params:
    - seed
    - device
    - experiments.digits_cyclegan.dataset
    - experiments.digits_cyclegan.method
    - experiments.digits_cyclegan.settings
    - experiments.digits_cyclegan.quick.settings
    - stages/digests.json:
      - quick-train-digits_cyclegan
    outs:
    - results/quick/models/digits_cyclegan
    - results/quick/curves/digits_cyclegan.csv
    - results/quick/times/digits_cyclegan.json
  quick-evaluate-digits_cyclegan:
    cmd: exec python -P stages/evaluate.py quick-evaluate-digits_cyclegan
    deps:
    - stages/evaluate.py
    - data/quick/datasets/digit_swap
    - data/quick/codes/digit_swap
    - results/quick/models/digits_cyclegan
    - results/quick/networks/digit_swap/judge
    params:
    - device
    - stages/digests.json:
      - quick-evaluate-digits_cyclegan
    outs:
    - results/quick/scores/digits_cyclegan
    metrics:
    - results/quick/metrics/digits_cyclegan.json
  quick-train-digits_flow:
    cmd: exec python -P stages/train.py quick-train-digits_flow
    deps:
    - stages/train.py
    - data/quick/codes/digit_swap
    - results/quick/networks/digit_swap/autoencoder
    params:
    - seed
    - device
    - experiments.digits_flow.dataset
    - experiments.digits_flow.method
    - experiments.digits_flow.cost
    - experiments.digits_flow.settings
    - experiments.digits_flow.quick.settings
    - stages/digests.json:
      - quick-train-digits_flow
    outs:
    - results/quick/models/digits_flow
    - results/quick/curves/digits_flow.csv
    - results/quick/times/digits_flow.json
  quick-evaluate-digits_flow:
    cmd: exec python -P stages/evaluate.py quick-evaluate-digits_flow
    deps:
    - stages/evaluate.py
    - data/quick/datasets/digit_swap
    - data/quick/codes/digit_swap
    - results/quick/models/digits_flow
    - results/quick/networks/digit_swap/judge
    params:
    - device
    - stages/digests.json:
      - quick-evaluate-digits_flow
    outs:
    - results/quick/scores/digits_flow
    metrics:
    - results/quick/metrics/digits_flow.json
  quick-train-digits_flow_probe:
    cmd: exec python -P stages/train.py quick-train-digits_flow_probe
    deps:
    - stages/train.py
    - data/quick/codes/digit_swap
    - results/quick/networks/digit_swap/autoencoder
    params:
    - seed
    - device
    - experiments.digits_flow_probe.dataset
    - experiments.digits_flow_probe.method
    - experiments.digits_flow_probe.cost
    - experiments.digits_flow_probe.quick.settings
    - stages/digests.json:
      - quick-train-digits_flow_probe
    outs:
    - results/quick/models/digits_flow_probe
    - results/quick/curves/digits_flow_probe.csv
    - results/quick/times/digits_flow_probe.json
  quick-evaluate-digits_flow_probe:
    cmd: exec python -P stages/evaluate.py quick-evaluate-digits_flow_probe
    deps:
    - stages/evaluate.py
    - data/quick/datasets/digit_swap
    - data/quick/codes/digit_swap
    - results/quick/models/digits_flow_probe
    - results/quick/networks/digit_swap/judge
    params:
    - device
    - stages/digests.json:
      - quick-evaluate-digits_flow_probe
    outs:
    - results/quick/scores/digits_flow_probe
    metrics:
    - results/quick/metrics/digits_flow_probe.json
  quick-train-digits_matching:
    cmd: exec python -P stages/train.py quick-train-digits_matching
    deps:
    - stages/train.py
    - data/quick/codes/digit_swap
    - results/quick/networks/digit_swap/autoencoder
    params:
    - seed
    - device
    - experiments.digits_matching.dataset
    - experiments.digits_matching.method
    - experiments.digits_matching.cost
    - experiments.digits_matching.settings
    - experiments.digits_matching.quick.settings
    - stages/digests.json:
      - quick-train-digits_matching
    outs:
    - results/quick/models/digits_matching
    - results/quick/curves/digits_matching.csv
    - results/quick/times/digits_matching.json
  quick-evaluate-digits_matching:
    cmd: exec python -P stages/evaluate.py quick-evaluate-digits_matching
    deps:
    - stages/evaluate.py
    - data/quick/datasets/digit_swap
    - data/quick/codes/digit_swap
    - results/quick/models/digits_matching
    - results/quick/networks/digit_swap/judge
    params:
    - device
    - stages/digests.json:
      - quick-evaluate-digits_matching
    outs:
    - results/quick/scores/digits_matching
    metrics:
    - results/quick/metrics/digits_matching.json
  quick-train-digits_matching_shift:
    cmd: exec python -P stages/train.py quick-train-digits_matching_shift
    deps:
    - stages/train.py
    - data/quick/codes/digit_swap
    - results/quick/networks/digit_swap/autoencoder
    params:
    - seed
    - device
    - experiments.digits_matching_shift.dataset
    - experiments.digits_matching_shift.method
    - experiments.digits_matching_shift.cost
    - experiments.digits_matching_shift.settings
    - experiments.digits_matching_shift.quick.settings
    - stages/digests.json:
      - quick-train-digits_matching_shift
    outs:
    - results/quick/models/digits_matching_shift
    - results/quick/curves/digits_matching_shift.csv
    - results/quick/times/digits_matching_shift.json
  quick-evaluate-digits_matching_shift:
    cmd: exec python -P stages/evaluate.py quick-evaluate-digits_matching_shift
    deps:
    - stages/evaluate.py
    - data/quick/datasets/digit_swap
    - data/quick/codes/digit_swap
    - results/quick/models/digits_matching_shift
    - results/quick/networks/digit_swap/judge
    params:
    - device
    - stages/digests.json:
      - quick-evaluate-digits_matching_shift
    outs:
    - results/quick/scores/digits_matching_shift
    metrics:
    - results/quick/metrics/digits_matching_shift.json
  quick-train-gain_cyclegan:
    cmd: exec python -P stages/train.py quick-train-gain_cyclegan
    deps:
    - stages/train.py
    - data/quick/datasets/gaussian_gain
    params:
    - seed
    - device
    - experiments.gain_cyclegan.dataset
    - experiments.gain_cyclegan.method
    - experiments.gain_cyclegan.sweep
    - experiments.gain_cyclegan.seeds
    - experiments.gain_cyclegan.settings
    - experiments.gain_cyclegan.quick.settings
    - stages/digests.json:
      - quick-train-gain_cyclegan
    outs:
    - results/quick/models/gain_cyclegan
    - results/quick/curves/gain_cyclegan.csv
    - results/quick/times/gain_cyclegan.json
  quick-evaluate-gain_cyclegan:
    cmd: exec python -P stages/evaluate.py quick-evaluate-gain_cyclegan
    deps:
    - stages/evaluate.py
    - data/quick/datasets/gaussian_gain
    - results/quick/models/gain_cyclegan
    params:
    - stages/digests.json:
      - quick-evaluate-gain_cyclegan
    outs:
    - results/quick/scores/gain_cyclegan
    metrics:
    - results/quick/metrics/gain_cyclegan.json
  quick-train-gain_flow:
    cmd: exec python -P stages/train.py quick-train-gain_flow
    deps:
    - stages/train.py
    - data/quick/datasets/gaussian_gain
    params:
    - seed
    - device
    - experiments.gain_flow.dataset
    - experiments.gain_flow.method
    - experiments.gain_flow.sweep
    - experiments.gain_flow.seeds
    - experiments.gain_flow.settings
    - stages/digests.json:
      - quick-train-gain_flow
    outs:
    - results/quick/models/gain_flow
    - results/quick/curves/gain_flow.csv
    - results/quick/times/gain_flow.json
  quick-evaluate-gain_flow:
    cmd: exec python -P stages/evaluate.py quick-evaluate-gain_flow
    deps:
    - stages/evaluate.py
    - data/quick/datasets/gaussian_gain
    - results/quick/models/gain_flow
    params:
    - stages/digests.json:
      - quick-evaluate-gain_flow
    outs:
    - results/quick/scores/gain_flow
    metrics:
    - results/quick/metrics/gain_flow.json
  quick-train-layers_cyclegan:
    cmd: exec python -P stages/train.py quick-train-layers_cyclegan
    deps:
    - stages/train.py
    - data/quick/datasets/layer_dynamics
    params:
    - seed
    - device
    - experiments.layers_cyclegan.dataset
    - experiments.layers_cyclegan.method
    - experiments.layers_cyclegan.sweep
    - experiments.layers_cyclegan.seeds
    - experiments.layers_cyclegan.settings
    - experiments.layers_cyclegan.quick.settings
    - stages/digests.json:
      - quick-train-layers_cyclegan
    outs:
    - results/quick/models/layers_cyclegan
    - results/quick/curves/layers_cyclegan.csv
    - results/quick/times/layers_cyclegan.json
  quick-evaluate-layers_cyclegan:
    cmd: exec python -P stages/evaluate.py quick-evaluate-layers_cyclegan
    deps:
    - stages/evaluate.py
    - data/quick/datasets/layer_dynamics
    - results/quick/models/layers_cyclegan
    params:
    - stages/digests.json:
      - quick-evaluate-layers_cyclegan
    outs:
    - results/quick/scores/layers_cyclegan
    metrics:
    - results/quick/metrics/layers_cyclegan.json
  quick-train-known_identity:
    cmd: exec python -P stages/train.py quick-train-known_identity
    deps:
    - stages/train.py
    - data/quick/datasets/known_maps
    params:
    - seed
    - experiments.known_identity.dataset
    - experiments.known_identity.method
    - stages/digests.json:
      - quick-train-known_identity
    outs:
    - results/quick/models/known_identity
    - results/quick/curves/known_identity.csv
    - results/quick/times/known_identity.json
  quick-evaluate-known_identity:
    cmd: exec python -P stages/evaluate.py quick-evaluate-known_identity
    deps:
    - stages/evaluate.py
    - data/quick/datasets/known_maps
    - results/quick/models/known_identity
    params:
    - stages/digests.json:
      - quick-evaluate-known_identity
    outs:
    - results/quick/scores/known_identity
    metrics:
    - results/quick/metrics/known_identity.json
  quick-train-known_linear:
    cmd: exec python -P stages/train.py quick-train-known_linear
    deps:
    - stages/train.py
    - data/quick/datasets/known_maps
    params:
    - seed
    - experiments.known_linear.dataset
    - experiments.known_linear.method
    - stages/digests.json:
      - quick-train-known_linear
    outs:
    - results/quick/models/known_linear
    - results/quick/curves/known_linear.csv
    - results/quick/times/known_linear.json
  quick-evaluate-known_linear:
    cmd: exec python -P stages/evaluate.py quick-evaluate-known_linear
    deps:
    - stages/evaluate.py
    - data/quick/datasets/known_maps
    - results/quick/models/known_linear
    params:
    - stages/digests.json:
      - quick-evaluate-known_linear
    outs:
    - results/quick/scores/known_linear
    metrics:
    - results/quick/metrics/known_linear.json
  quick-train-known_matching:
    cmd: exec python -P stages/train.py quick-train-known_matching
    deps:
    - stages/train.py
    - data/quick/datasets/known_maps
    params:
    - seed
    - device
    - experiments.known_matching.dataset
    - experiments.known_matching.method
    - experiments.known_matching.quick.settings
    - stages/digests.json:
      - quick-train-known_matching
    outs:
    - results/quick/models/known_matching
    - results/quick/curves/known_matching.csv
    - results/quick/times/known_matching.json
  quick-evaluate-known_matching:
    cmd: exec python -P stages/evaluate.py quick-evaluate-known_matching
    deps:
    - stages/evaluate.py
    - data/quick/datasets/known_maps
    - results/quick/models/known_matching
    params:
    - stages/digests.json:
      - quick-evaluate-known_matching
    outs:
    - results/quick/scores/known_matching
    metrics:
    - results/quick/metrics/known_matching.json
  quick-train-known_potential:
    cmd: exec python -P stages/train.py quick-train-known_potential
    deps:
    - stages/train.py
    - data/quick/datasets/known_maps
    params:
    - seed
    - device
    - experiments.known_potential.dataset
    - experiments.known_potential.method
    - experiments.known_potential.quick.settings
    - stages/digests.json:
      - quick-train-known_potential
    outs:
    - results/quick/models/known_potential
    - results/quick/curves/known_potential.csv
    - results/quick/times/known_potential.json
  quick-evaluate-known_potential:
    cmd: exec python -P stages/evaluate.py quick-evaluate-known_potential
    deps:
    - stages/evaluate.py
    - data/quick/datasets/known_maps
    - results/quick/models/known_potential
    params:
    - stages/digests.json:
      - quick-evaluate-known_potential
    outs:
    - results/quick/scores/known_potential
    metrics:
    - results/quick/metrics/known_potential.json
  quick-train-words_identity:
    cmd: exec python -P stages/train.py quick-train-words_identity
    deps:
    - stages/train.py
    - data/quick/datasets/word_translation
    params:
    - seed
    - experiments.words_identity.dataset
    - experiments.words_identity.method
    - stages/digests.json:
      - quick-train-words_identity
    outs:
    - results/quick/models/words_identity
    - results/quick/curves/words_identity.csv
    - results/quick/times/words_identity.json
  quick-evaluate-words_identity:
    cmd: exec python -P stages/evaluate.py quick-evaluate-words_identity
    deps:
    - stages/evaluate.py
    - data/quick/datasets/word_translation
    - results/quick/models/words_identity
    params:
    - device
    - stages/digests.json:
      - quick-evaluate-words_identity
    outs:
    - results/quick/scores/words_identity
    metrics:
    - results/quick/metrics/words_identity.json
  quick-train-words_supervised:
    cmd: exec python -P stages/train.py quick-train-words_supervised
    deps:
    - stages/train.py
    - data/quick/datasets/word_translation
    params:
    - seed
    - experiments.words_supervised.dataset
    - experiments.words_supervised.method
    - stages/digests.json:
      - quick-train-words_supervised
    outs:
    - results/quick/models/words_supervised
    - results/quick/curves/words_supervised.csv
    - results/quick/times/words_supervised.json
  quick-evaluate-words_supervised:
    cmd: exec python -P stages/evaluate.py quick-evaluate-words_supervised
    deps:
    - stages/evaluate.py
    - data/quick/datasets/word_translation
    - results/quick/models/words_supervised
    params:
    - device
    - stages/digests.json:
      - quick-evaluate-words_supervised
    outs:
    - results/quick/scores/words_supervised
    metrics:
    - results/quick/metrics/words_supervised.json
  quick-train-words_adversarial:
    cmd: exec python -P stages/train.py quick-train-words_adversarial
    deps:
    - stages/train.py
    - data/quick/datasets/word_translation
    params:
    - seed
    - device
    - experiments.words_adversarial.dataset
    - experiments.words_adversarial.method
    - experiments.words_adversarial.quick.settings
    - stages/digests.json:
      - quick-train-words_adversarial
    outs:
    - results/quick/models/words_adversarial
    - results/quick/curves/words_adversarial.csv
    - results/quick/times/words_adversarial.json
  quick-evaluate-words_adversarial:
    cmd: exec python -P stages/evaluate.py quick-evaluate-words_adversarial
    deps:
    - stages/evaluate.py
    - data/quick/datasets/word_translation
    - results/quick/models/words_adversarial
    params:
    - device
    - stages/digests.json:
      - quick-evaluate-words_adversarial
    outs:
    - results/quick/scores/words_adversarial
    metrics:
    - results/quick/metrics/words_adversarial.json
  quick-train-words_icp:
    cmd: exec python -P stages/train.py quick-train-words_icp
    deps:
    - stages/train.py
    - data/quick/datasets/word_translation
    params:
    - seed
    - device
    - experiments.words_icp.dataset
    - experiments.words_icp.method
    - experiments.words_icp.quick.settings
    - stages/digests.json:
      - quick-train-words_icp
    outs:
    - results/quick/models/words_icp
    - results/quick/curves/words_icp.csv
    - results/quick/times/words_icp.json
  quick-evaluate-words_icp:
    cmd: exec python -P stages/evaluate.py quick-evaluate-words_icp
    deps:
    - stages/evaluate.py
    - data/quick/datasets/word_translation
    - results/quick/models/words_icp
    params:
    - device
    - stages/digests.json:
      - quick-evaluate-words_icp
    outs:
    - results/quick/scores/words_icp
    metrics:
    - results/quick/metrics/words_icp.json
  quick-train-words_gromov_wasserstein:
    cmd: exec python -P stages/train.py quick-train-words_gromov_wasserstein
    deps:
    - stages/train.py
    - data/quick/datasets/word_translation
    params:
    - seed
    - device
    - experiments.words_gromov_wasserstein.dataset
    - experiments.words_gromov_wasserstein.method
    - experiments.words_gromov_wasserstein.quick.settings
    - stages/digests.json:
      - quick-train-words_gromov_wasserstein
    outs:
    - results/quick/models/words_gromov_wasserstein
    - results/quick/curves/words_gromov_wasserstein.csv
    - results/quick/times/words_gromov_wasserstein.json
  quick-evaluate-words_gromov_wasserstein:
    cmd: exec python -P stages/evaluate.py quick-evaluate-words_gromov_wasserstein
    deps:
    - stages/evaluate.py
    - data/quick/datasets/word_translation
    - results/quick/models/words_gromov_wasserstein
    params:
    - device
    - stages/digests.json:
      - quick-evaluate-words_gromov_wasserstein
    outs:
    - results/quick/scores/words_gromov_wasserstein
    metrics:
    - results/quick/metrics/words_gromov_wasserstein.json
  quick-train-words_random_start:
    cmd: exec python -P stages/train.py quick-train-words_random_start
    deps:
    - stages/train.py
    - data/quick/datasets/word_translation
    params:
    - seed
    - device
    - experiments.words_random_start.dataset
    - experiments.words_random_start.method
    - experiments.words_random_start.settings
    - stages/digests.json:
      - quick-train-words_random_start
    outs:
    - results/quick/models/words_random_start
    - results/quick/curves/words_random_start.csv
    - results/quick/times/words_random_start.json
  quick-evaluate-words_random_start:
    cmd: exec python -P stages/evaluate.py quick-evaluate-words_random_start
    deps:
    - stages/evaluate.py
    - data/quick/datasets/word_translation
    - results/quick/models/words_random_start
    params:
    - device
    - stages/digests.json:
      - quick-evaluate-words_random_start
    outs:
    - results/quick/scores/words_random_start
    metrics:
    - results/quick/metrics/words_random_start.json
  quick-train-words_procrustes:
    cmd: exec python -P stages/train.py quick-train-words_procrustes
    deps:
    - stages/train.py
    - data/quick/datasets/word_translation
    params:
    - seed
    - device
    - experiments.words_procrustes.dataset
    - experiments.words_procrustes.method
    - stages/digests.json:
      - quick-train-words_procrustes
    outs:
    - results/quick/models/words_procrustes
    - results/quick/curves/words_procrustes.csv
    - results/quick/times/words_procrustes.json
  quick-evaluate-words_procrustes:
    cmd: exec python -P stages/evaluate.py quick-evaluate-words_procrustes
    deps:
    - stages/evaluate.py
    - data/quick/datasets/word_translation
    - results/quick/models/words_procrustes
    params:
    - device
    - stages/digests.json:
      - quick-evaluate-words_procrustes
    outs:
    - results/quick/scores/words_procrustes
    metrics:
    - results/quick/metrics/words_procrustes.json
  quick-train-words_batch_size:
    cmd: exec python -P stages/train.py quick-train-words_batch_size
    deps:
    - stages/train.py
    - data/quick/datasets/word_translation
    params:
    - seed
    - device
    - experiments.words_batch_size.dataset
    - experiments.words_batch_size.method
    - experiments.words_batch_size.settings
    - experiments.words_batch_size.sweep
    - experiments.words_batch_size.quick.settings
    - stages/digests.json:
      - quick-train-words_batch_size
    outs:
    - results/quick/models/words_batch_size
    - results/quick/curves/words_batch_size.csv
    - results/quick/times/words_batch_size.json
  quick-evaluate-words_batch_size:
    cmd: exec python -P stages/evaluate.py quick-evaluate-words_batch_size
    deps:
    - stages/evaluate.py
    - data/quick/datasets/word_translation
    - results/quick/models/words_batch_size
    params:
    - device
    - stages/digests.json:
      - quick-evaluate-words_batch_size
    outs:
    - results/quick/scores/words_batch_size
    metrics:
    - results/quick/metrics/words_batch_size.json
  quick-tables-digit_swap:
    cmd: exec python -P stages/tables.py quick-tables-digit_swap
    deps:
    - stages/tables.py
    - results/quick/scores/digits_cyclegan
    - results/quick/times/digits_cyclegan.json
    - results/quick/scores/digits_flow
    - results/quick/times/digits_flow.json
    - results/quick/scores/digits_flow_probe
    - results/quick/times/digits_flow_probe.json
    - results/quick/scores/digits_matching
    - results/quick/times/digits_matching.json
    - results/quick/scores/digits_matching_shift
    - results/quick/times/digits_matching_shift.json
    - results/quick/scores/digits_probe_as_published-digit_swap
    - results/quick/times/digits_probe_as_published-digit_swap.json
    params:
    - stages/digests.json:
      - quick-tables-digit_swap
    outs:
    - results/quick/tables/digit_swap.csv:
        cache: false
        persist: true
    - results/quick/tables/digit_swap.seeds.csv:
        cache: false
        persist: true
    - results/quick/tables/digit_swap.tex:
        cache: false
        persist: true
  quick-figures-digit_swap:
    cmd: exec python -P stages/figures.py quick-figures-digit_swap
    deps:
    - stages/figures.py
    - results/quick/scores/digits_cyclegan
    - results/quick/times/digits_cyclegan.json
    - results/quick/scores/digits_flow
    - results/quick/times/digits_flow.json
    - results/quick/scores/digits_flow_probe
    - results/quick/times/digits_flow_probe.json
    - results/quick/scores/digits_matching
    - results/quick/times/digits_matching.json
    - results/quick/scores/digits_matching_shift
    - results/quick/times/digits_matching_shift.json
    - results/quick/scores/digits_probe_as_published-digit_swap
    - results/quick/times/digits_probe_as_published-digit_swap.json
    - results/quick/curves/digits_cyclegan.csv
    - results/quick/curves/digits_flow.csv
    - results/quick/curves/digits_flow_probe.csv
    - results/quick/curves/digits_matching.csv
    - results/quick/curves/digits_matching_shift.csv
    - results/quick/curves/digits_probe_as_published-digit_swap.csv
    params:
    - stages/digests.json:
      - quick-figures-digit_swap
    outs:
    - results/quick/figures/digit_swap
  quick-tables-gaussian_gain:
    cmd: exec python -P stages/tables.py quick-tables-gaussian_gain
    deps:
    - stages/tables.py
    - results/quick/scores/gain_cyclegan
    - results/quick/times/gain_cyclegan.json
    - results/quick/scores/gain_flow
    - results/quick/times/gain_flow.json
    params:
    - stages/digests.json:
      - quick-tables-gaussian_gain
    outs:
    - results/quick/tables/gaussian_gain.csv:
        cache: false
        persist: true
    - results/quick/tables/gaussian_gain.seeds.csv:
        cache: false
        persist: true
    - results/quick/tables/gaussian_gain.tex:
        cache: false
        persist: true
  quick-figures-gaussian_gain:
    cmd: exec python -P stages/figures.py quick-figures-gaussian_gain
    deps:
    - stages/figures.py
    - results/quick/scores/gain_cyclegan
    - results/quick/times/gain_cyclegan.json
    - results/quick/scores/gain_flow
    - results/quick/times/gain_flow.json
    - results/quick/curves/gain_cyclegan.csv
    - results/quick/curves/gain_flow.csv
    params:
    - stages/digests.json:
      - quick-figures-gaussian_gain
    outs:
    - results/quick/figures/gaussian_gain
  quick-tables-layer_dynamics:
    cmd: exec python -P stages/tables.py quick-tables-layer_dynamics
    deps:
    - stages/tables.py
    - results/quick/scores/layers_cyclegan
    - results/quick/times/layers_cyclegan.json
    params:
    - stages/digests.json:
      - quick-tables-layer_dynamics
    outs:
    - results/quick/tables/layer_dynamics.csv:
        cache: false
        persist: true
    - results/quick/tables/layer_dynamics.seeds.csv:
        cache: false
        persist: true
    - results/quick/tables/layer_dynamics.tex:
        cache: false
        persist: true
  quick-figures-layer_dynamics:
    cmd: exec python -P stages/figures.py quick-figures-layer_dynamics
    deps:
    - stages/figures.py
    - results/quick/scores/layers_cyclegan
    - results/quick/times/layers_cyclegan.json
    - results/quick/curves/layers_cyclegan.csv
    params:
    - stages/digests.json:
      - quick-figures-layer_dynamics
    outs:
    - results/quick/figures/layer_dynamics
  quick-tables-known_maps:
    cmd: exec python -P stages/tables.py quick-tables-known_maps
    deps:
    - stages/tables.py
    - results/quick/scores/known_identity
    - results/quick/times/known_identity.json
    - results/quick/scores/known_linear
    - results/quick/times/known_linear.json
    - results/quick/scores/known_matching
    - results/quick/times/known_matching.json
    - results/quick/scores/known_potential
    - results/quick/times/known_potential.json
    params:
    - stages/digests.json:
      - quick-tables-known_maps
    outs:
    - results/quick/tables/known_maps.csv:
        cache: false
        persist: true
    - results/quick/tables/known_maps.seeds.csv:
        cache: false
        persist: true
    - results/quick/tables/known_maps.tex:
        cache: false
        persist: true
  quick-figures-known_maps:
    cmd: exec python -P stages/figures.py quick-figures-known_maps
    deps:
    - stages/figures.py
    - results/quick/scores/known_identity
    - results/quick/times/known_identity.json
    - results/quick/scores/known_linear
    - results/quick/times/known_linear.json
    - results/quick/scores/known_matching
    - results/quick/times/known_matching.json
    - results/quick/scores/known_potential
    - results/quick/times/known_potential.json
    - results/quick/curves/known_identity.csv
    - results/quick/curves/known_linear.csv
    - results/quick/curves/known_matching.csv
    - results/quick/curves/known_potential.csv
    params:
    - stages/digests.json:
      - quick-figures-known_maps
    outs:
    - results/quick/figures/known_maps
  quick-tables-word_translation:
    cmd: exec python -P stages/tables.py quick-tables-word_translation
    deps:
    - stages/tables.py
    - results/quick/scores/words_identity
    - results/quick/times/words_identity.json
    - results/quick/scores/words_supervised
    - results/quick/times/words_supervised.json
    - results/quick/scores/words_adversarial
    - results/quick/times/words_adversarial.json
    - results/quick/scores/words_icp
    - results/quick/times/words_icp.json
    - results/quick/scores/words_gromov_wasserstein
    - results/quick/times/words_gromov_wasserstein.json
    - results/quick/scores/words_random_start
    - results/quick/times/words_random_start.json
    - results/quick/scores/words_procrustes
    - results/quick/times/words_procrustes.json
    params:
    - stages/digests.json:
      - quick-tables-word_translation
    outs:
    - results/quick/tables/word_translation.csv:
        cache: false
        persist: true
    - results/quick/tables/word_translation.seeds.csv:
        cache: false
        persist: true
    - results/quick/tables/word_translation.tex:
        cache: false
        persist: true
  quick-figures-word_translation:
    cmd: exec python -P stages/figures.py quick-figures-word_translation
    deps:
    - stages/figures.py
    - results/quick/scores/words_identity
    - results/quick/times/words_identity.json
    - results/quick/scores/words_supervised
    - results/quick/times/words_supervised.json
    - results/quick/scores/words_adversarial
    - results/quick/times/words_adversarial.json
    - results/quick/scores/words_icp
    - results/quick/times/words_icp.json
    - results/quick/scores/words_gromov_wasserstein
    - results/quick/times/words_gromov_wasserstein.json
    - results/quick/scores/words_random_start
    - results/quick/times/words_random_start.json
    - results/quick/scores/words_procrustes
    - results/quick/times/words_procrustes.json
    - results/quick/curves/words_identity.csv
    - results/quick/curves/words_supervised.csv
    - results/quick/curves/words_adversarial.csv
    - results/quick/curves/words_icp.csv
    - results/quick/curves/words_gromov_wasserstein.csv
    - results/quick/curves/words_random_start.csv
    - results/quick/curves/words_procrustes.csv
    params:
    - stages/digests.json:
      - quick-figures-word_translation
    outs:
    - results/quick/figures/word_translation
  quick-tables-word_batch_size:
    cmd: exec python -P stages/tables.py quick-tables-word_batch_size
    deps:
    - stages/tables.py
    - results/quick/scores/words_batch_size
    - results/quick/times/words_batch_size.json
    params:
    - stages/digests.json:
      - quick-tables-word_batch_size
    outs:
    - results/quick/tables/word_batch_size.csv:
        cache: false
        persist: true
    - results/quick/tables/word_batch_size.seeds.csv:
        cache: false
        persist: true
    - results/quick/tables/word_batch_size.tex:
        cache: false
        persist: true
  quick-figures-word_batch_size:
    cmd: exec python -P stages/figures.py quick-figures-word_batch_size
    deps:
    - stages/figures.py
    - results/quick/scores/words_batch_size
    - results/quick/times/words_batch_size.json
    - results/quick/curves/words_batch_size.csv
    params:
    - stages/digests.json:
      - quick-figures-word_batch_size
    outs:
    - results/quick/figures/word_batch_size
  quick-report-all:
    cmd: exec python -P stages/report.py quick-report-all
    deps:
    - stages/report.py
    - stages/report.html
    - results/quick/tables/digit_swap.csv
    - results/quick/figures/digit_swap
    - results/quick/tables/gaussian_gain.csv
    - results/quick/figures/gaussian_gain
    - results/quick/tables/layer_dynamics.csv
    - results/quick/figures/layer_dynamics
    - results/quick/tables/known_maps.csv
    - results/quick/figures/known_maps
    - results/quick/tables/word_translation.csv
    - results/quick/figures/word_translation
    - results/quick/tables/word_batch_size.csv
    - results/quick/figures/word_batch_size
    - results/quick/tables/digit_swap.seeds.csv
    - results/quick/tables/gaussian_gain.seeds.csv
    - results/quick/tables/layer_dynamics.seeds.csv
    - results/quick/tables/known_maps.seeds.csv
    - results/quick/tables/word_translation.seeds.csv
    - results/quick/tables/word_batch_size.seeds.csv
    - data/quick/datasets/digit_swap
    - data/quick/datasets/gaussian_gain
    - data/quick/datasets/layer_dynamics
    - data/quick/datasets/known_maps
    - data/quick/datasets/word_translation
    params:
    - stages/digests.json:
      - quick-report-all
    outs:
    - results/quick/report.html:
        persist: true
  quick-train-digits_probe_as_published-digit_swap:
    cmd: exec python -P stages/train.py quick-train-digits_probe_as_published-digit_swap
    deps:
    - stages/train.py
    - data/quick/codes/digit_swap
    - results/quick/networks/digit_swap/autoencoder
    params:
    - seed
    - device
    - experiments.digits_probe_as_published.sweep
    - experiments.digits_probe_as_published.method
    - experiments.digits_probe_as_published.cost
    - experiments.digits_probe_as_published.probe
    - experiments.digits_probe_as_published.seeds
    - experiments.digits_probe_as_published.settings
    - experiments.digits_probe_as_published.quick.seeds
    - experiments.digits_probe_as_published.quick.settings
    - stages/digests.json:
      - quick-train-digits_probe_as_published-digit_swap
    outs:
    - results/quick/models/digits_probe_as_published-digit_swap
    - results/quick/curves/digits_probe_as_published-digit_swap.csv
    - results/quick/times/digits_probe_as_published-digit_swap.json
  quick-evaluate-digits_probe_as_published-digit_swap:
    cmd: exec python -P stages/evaluate.py quick-evaluate-digits_probe_as_published-digit_swap
    deps:
    - stages/evaluate.py
    - data/quick/datasets/digit_swap
    - data/quick/codes/digit_swap
    - results/quick/models/digits_probe_as_published-digit_swap
    - results/quick/networks/digit_swap/judge
    params:
    - device
    - stages/digests.json:
      - quick-evaluate-digits_probe_as_published-digit_swap
    outs:
    - results/quick/scores/digits_probe_as_published-digit_swap
    metrics:
    - results/quick/metrics/digits_probe_as_published-digit_swap.json
plots:
- results/quick/curves/digits_cyclegan.csv:
    x: step
    y: loss
- results/quick/curves/digits_flow.csv:
    x: step
    y: loss
- results/quick/curves/digits_flow_probe.csv:
    x: step
    y: loss
- results/quick/curves/digits_matching.csv:
    x: step
    y: loss
- results/quick/curves/digits_matching_shift.csv:
    x: step
    y: loss
- results/quick/curves/digits_probe_as_published-digit_swap.csv:
    x: step
    y: loss
- results/quick/curves/gain_cyclegan.csv:
    x: step
    y: loss
- results/quick/curves/gain_flow.csv:
    x: step
    y: loss
- results/quick/curves/layers_cyclegan.csv:
    x: step
    y: loss
- results/quick/curves/known_identity.csv:
    x: step
    y: loss
- results/quick/curves/known_linear.csv:
    x: step
    y: loss
- results/quick/curves/known_matching.csv:
    x: step
    y: loss
- results/quick/curves/known_potential.csv:
    x: step
    y: loss
- results/quick/curves/words_identity.csv:
    x: step
    y: loss
- results/quick/curves/words_supervised.csv:
    x: step
    y: loss
- results/quick/curves/words_adversarial.csv:
    x: step
    y: loss
- results/quick/curves/words_icp.csv:
    x: step
    y: loss
- results/quick/curves/words_gromov_wasserstein.csv:
    x: step
    y: loss
- results/quick/curves/words_random_start.csv:
    x: step
    y: loss
- results/quick/curves/words_procrustes.csv:
    x: step
    y: loss
- results/quick/curves/words_batch_size.csv:
    x: step
    y: loss
