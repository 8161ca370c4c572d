# Written from params.yaml by `python stages/run.py graph`. Edit that file, not this.
stages:
  plan:
    cmd: python stages/run.py plan
    deps:
    - src/unpaired
    params:
    - params.yaml: null
    outs:
    - stages/plan
  quick-dataset-digit_swap:
    cmd: exec python stages/run.py quick-dataset-digit_swap
    deps:
    - stages/plan/quick-dataset-digit_swap.json
    outs:
    - data/quick/datasets/digit_swap
  quick-pretrain-digit_swap:
    cmd: exec python stages/run.py quick-pretrain-digit_swap
    deps:
    - stages/plan/quick-pretrain-digit_swap.json
    - data/quick/datasets/digit_swap/all/pool.npy
    outs:
    - results/quick/networks/digit_swap/autoencoder
  quick-judge-digit_swap:
    cmd: exec python stages/run.py quick-judge-digit_swap
    deps:
    - stages/plan/quick-judge-digit_swap.json
    - data/quick/datasets/digit_swap/all/pool.npy
    - data/quick/datasets/digit_swap/all/pool_labels.npy
    outs:
    - results/quick/networks/digit_swap/judge
  quick-encode-digit_swap:
    cmd: exec python stages/run.py quick-encode-digit_swap
    deps:
    - stages/plan/quick-encode-digit_swap.json
    - data/quick/datasets/digit_swap
    - results/quick/networks/digit_swap/autoencoder
    outs:
    - data/quick/codes/digit_swap
  quick-dataset-gaussian_gain:
    cmd: exec python stages/run.py quick-dataset-gaussian_gain
    deps:
    - stages/plan/quick-dataset-gaussian_gain.json
    outs:
    - data/quick/datasets/gaussian_gain
  quick-dataset-layer_dynamics:
    cmd: exec python stages/run.py quick-dataset-layer_dynamics
    deps:
    - stages/plan/quick-dataset-layer_dynamics.json
    outs:
    - data/quick/datasets/layer_dynamics
  quick-dataset-known_maps:
    cmd: exec python stages/run.py quick-dataset-known_maps
    deps:
    - stages/plan/quick-dataset-known_maps.json
    outs:
    - data/quick/datasets/known_maps
  quick-dataset-word_translation:
    cmd: exec python stages/run.py quick-dataset-word_translation
    deps:
    - stages/plan/quick-dataset-word_translation.json
    outs:
    - data/quick/datasets/word_translation
  quick-train-digits_cyclegan:
    cmd: exec python stages/run.py quick-train-digits_cyclegan
    deps:
    - stages/plan/quick-train-digits_cyclegan.json
    - data/quick/codes/digit_swap
    - results/quick/networks/digit_swap/autoencoder
    outs:
    - results/quick/models/digits_cyclegan
    - results/quick/curves/digits_cyclegan.csv
  quick-evaluate-digits_cyclegan:
    cmd: exec python stages/run.py quick-evaluate-digits_cyclegan
    deps:
    - stages/plan/quick-evaluate-digits_cyclegan.json
    - data/quick/datasets/digit_swap
    - data/quick/codes/digit_swap
    - results/quick/models/digits_cyclegan
    - results/quick/networks/digit_swap/judge
    outs:
    - results/quick/scores/digits_cyclegan
    metrics:
    - results/quick/metrics/digits_cyclegan.json
  quick-train-digits_flow:
    cmd: exec python stages/run.py quick-train-digits_flow
    deps:
    - stages/plan/quick-train-digits_flow.json
    - data/quick/codes/digit_swap
    - results/quick/networks/digit_swap/autoencoder
    outs:
    - results/quick/models/digits_flow
    - results/quick/curves/digits_flow.csv
  quick-evaluate-digits_flow:
    cmd: exec python stages/run.py quick-evaluate-digits_flow
    deps:
    - stages/plan/quick-evaluate-digits_flow.json
    - data/quick/datasets/digit_swap
    - data/quick/codes/digit_swap
    - results/quick/models/digits_flow
    - results/quick/networks/digit_swap/judge
    outs:
    - results/quick/scores/digits_flow
    metrics:
    - results/quick/metrics/digits_flow.json
  quick-train-digits_flow_probe:
    cmd: exec python stages/run.py quick-train-digits_flow_probe
    deps:
    - stages/plan/quick-train-digits_flow_probe.json
    - data/quick/codes/digit_swap
    - results/quick/networks/digit_swap/autoencoder
    outs:
    - results/quick/models/digits_flow_probe
    - results/quick/curves/digits_flow_probe.csv
  quick-evaluate-digits_flow_probe:
    cmd: exec python stages/run.py quick-evaluate-digits_flow_probe
    deps:
    - stages/plan/quick-evaluate-digits_flow_probe.json
    - data/quick/datasets/digit_swap
    - data/quick/codes/digit_swap
    - results/quick/models/digits_flow_probe
    - results/quick/networks/digit_swap/judge
    outs:
    - results/quick/scores/digits_flow_probe
    metrics:
    - results/quick/metrics/digits_flow_probe.json
  quick-train-digits_matching:
    cmd: exec python stages/run.py quick-train-digits_matching
    deps:
    - stages/plan/quick-train-digits_matching.json
    - data/quick/codes/digit_swap
    - results/quick/networks/digit_swap/autoencoder
    outs:
    - results/quick/models/digits_matching
    - results/quick/curves/digits_matching.csv
  quick-evaluate-digits_matching:
    cmd: exec python stages/run.py quick-evaluate-digits_matching
    deps:
    - stages/plan/quick-evaluate-digits_matching.json
    - data/quick/datasets/digit_swap
    - data/quick/codes/digit_swap
    - results/quick/models/digits_matching
    - results/quick/networks/digit_swap/judge
    outs:
    - results/quick/scores/digits_matching
    metrics:
    - results/quick/metrics/digits_matching.json
  quick-train-digits_matching_shift:
    cmd: exec python stages/run.py quick-train-digits_matching_shift
    deps:
    - stages/plan/quick-train-digits_matching_shift.json
    - data/quick/codes/digit_swap
    - results/quick/networks/digit_swap/autoencoder
    outs:
    - results/quick/models/digits_matching_shift
    - results/quick/curves/digits_matching_shift.csv
  quick-evaluate-digits_matching_shift:
    cmd: exec python stages/run.py quick-evaluate-digits_matching_shift
    deps:
    - stages/plan/quick-evaluate-digits_matching_shift.json
    - data/quick/datasets/digit_swap
    - data/quick/codes/digit_swap
    - results/quick/models/digits_matching_shift
    - results/quick/networks/digit_swap/judge
    outs:
    - results/quick/scores/digits_matching_shift
    metrics:
    - results/quick/metrics/digits_matching_shift.json
  quick-train-gain_cyclegan:
    cmd: exec python stages/run.py quick-train-gain_cyclegan
    deps:
    - stages/plan/quick-train-gain_cyclegan.json
    - data/quick/datasets/gaussian_gain
    outs:
    - results/quick/models/gain_cyclegan
    - results/quick/curves/gain_cyclegan.csv
  quick-evaluate-gain_cyclegan:
    cmd: exec python stages/run.py quick-evaluate-gain_cyclegan
    deps:
    - stages/plan/quick-evaluate-gain_cyclegan.json
    - data/quick/datasets/gaussian_gain
    - results/quick/models/gain_cyclegan
    outs:
    - results/quick/scores/gain_cyclegan
    metrics:
    - results/quick/metrics/gain_cyclegan.json
  quick-train-gain_flow:
    cmd: exec python stages/run.py quick-train-gain_flow
    deps:
    - stages/plan/quick-train-gain_flow.json
    - data/quick/datasets/gaussian_gain
    outs:
    - results/quick/models/gain_flow
    - results/quick/curves/gain_flow.csv
  quick-evaluate-gain_flow:
    cmd: exec python stages/run.py quick-evaluate-gain_flow
    deps:
    - stages/plan/quick-evaluate-gain_flow.json
    - data/quick/datasets/gaussian_gain
    - results/quick/models/gain_flow
    outs:
    - results/quick/scores/gain_flow
    metrics:
    - results/quick/metrics/gain_flow.json
  quick-train-layers_cyclegan:
    cmd: exec python stages/run.py quick-train-layers_cyclegan
    deps:
    - stages/plan/quick-train-layers_cyclegan.json
    - data/quick/datasets/layer_dynamics
    outs:
    - results/quick/models/layers_cyclegan
    - results/quick/curves/layers_cyclegan.csv
  quick-evaluate-layers_cyclegan:
    cmd: exec python stages/run.py quick-evaluate-layers_cyclegan
    deps:
    - stages/plan/quick-evaluate-layers_cyclegan.json
    - data/quick/datasets/layer_dynamics
    - results/quick/models/layers_cyclegan
    outs:
    - results/quick/scores/layers_cyclegan
    metrics:
    - results/quick/metrics/layers_cyclegan.json
  quick-train-known_identity:
    cmd: exec python stages/run.py quick-train-known_identity
    deps:
    - stages/plan/quick-train-known_identity.json
    - data/quick/datasets/known_maps
    outs:
    - results/quick/models/known_identity
    - results/quick/curves/known_identity.csv
  quick-evaluate-known_identity:
    cmd: exec python stages/run.py quick-evaluate-known_identity
    deps:
    - stages/plan/quick-evaluate-known_identity.json
    - data/quick/datasets/known_maps
    - results/quick/models/known_identity
    outs:
    - results/quick/scores/known_identity
    metrics:
    - results/quick/metrics/known_identity.json
  quick-train-known_linear:
    cmd: exec python stages/run.py quick-train-known_linear
    deps:
    - stages/plan/quick-train-known_linear.json
    - data/quick/datasets/known_maps
    outs:
    - results/quick/models/known_linear
    - results/quick/curves/known_linear.csv
  quick-evaluate-known_linear:
    cmd: exec python stages/run.py quick-evaluate-known_linear
    deps:
    - stages/plan/quick-evaluate-known_linear.json
    - data/quick/datasets/known_maps
    - results/quick/models/known_linear
    outs:
    - results/quick/scores/known_linear
    metrics:
    - results/quick/metrics/known_linear.json
  quick-train-known_matching:
    cmd: exec python stages/run.py quick-train-known_matching
    deps:
    - stages/plan/quick-train-known_matching.json
    - data/quick/datasets/known_maps
    outs:
    - results/quick/models/known_matching
    - results/quick/curves/known_matching.csv
  quick-evaluate-known_matching:
    cmd: exec python stages/run.py quick-evaluate-known_matching
    deps:
    - stages/plan/quick-evaluate-known_matching.json
    - data/quick/datasets/known_maps
    - results/quick/models/known_matching
    outs:
    - results/quick/scores/known_matching
    metrics:
    - results/quick/metrics/known_matching.json
  quick-train-known_potential:
    cmd: exec python stages/run.py quick-train-known_potential
    deps:
    - stages/plan/quick-train-known_potential.json
    - data/quick/datasets/known_maps
    outs:
    - results/quick/models/known_potential
    - results/quick/curves/known_potential.csv
  quick-evaluate-known_potential:
    cmd: exec python stages/run.py quick-evaluate-known_potential
    deps:
    - stages/plan/quick-evaluate-known_potential.json
    - data/quick/datasets/known_maps
    - results/quick/models/known_potential
    outs:
    - results/quick/scores/known_potential
    metrics:
    - results/quick/metrics/known_potential.json
  quick-train-words_identity:
    cmd: exec python stages/run.py quick-train-words_identity
    deps:
    - stages/plan/quick-train-words_identity.json
    - data/quick/datasets/word_translation
    outs:
    - results/quick/models/words_identity
    - results/quick/curves/words_identity.csv
  quick-evaluate-words_identity:
    cmd: exec python stages/run.py quick-evaluate-words_identity
    deps:
    - stages/plan/quick-evaluate-words_identity.json
    - data/quick/datasets/word_translation
    - results/quick/models/words_identity
    outs:
    - results/quick/scores/words_identity
    metrics:
    - results/quick/metrics/words_identity.json
  quick-train-words_supervised:
    cmd: exec python stages/run.py quick-train-words_supervised
    deps:
    - stages/plan/quick-train-words_supervised.json
    - data/quick/datasets/word_translation
    outs:
    - results/quick/models/words_supervised
    - results/quick/curves/words_supervised.csv
  quick-evaluate-words_supervised:
    cmd: exec python stages/run.py quick-evaluate-words_supervised
    deps:
    - stages/plan/quick-evaluate-words_supervised.json
    - data/quick/datasets/word_translation
    - results/quick/models/words_supervised
    outs:
    - results/quick/scores/words_supervised
    metrics:
    - results/quick/metrics/words_supervised.json
  quick-train-words_adversarial:
    cmd: exec python stages/run.py quick-train-words_adversarial
    deps:
    - stages/plan/quick-train-words_adversarial.json
    - data/quick/datasets/word_translation
    outs:
    - results/quick/models/words_adversarial
    - results/quick/curves/words_adversarial.csv
  quick-evaluate-words_adversarial:
    cmd: exec python stages/run.py quick-evaluate-words_adversarial
    deps:
    - stages/plan/quick-evaluate-words_adversarial.json
    - data/quick/datasets/word_translation
    - results/quick/models/words_adversarial
    outs:
    - results/quick/scores/words_adversarial
    metrics:
    - results/quick/metrics/words_adversarial.json
  quick-train-words_icp:
    cmd: exec python stages/run.py quick-train-words_icp
    deps:
    - stages/plan/quick-train-words_icp.json
    - data/quick/datasets/word_translation
    outs:
    - results/quick/models/words_icp
    - results/quick/curves/words_icp.csv
  quick-evaluate-words_icp:
    cmd: exec python stages/run.py quick-evaluate-words_icp
    deps:
    - stages/plan/quick-evaluate-words_icp.json
    - data/quick/datasets/word_translation
    - results/quick/models/words_icp
    outs:
    - results/quick/scores/words_icp
    metrics:
    - results/quick/metrics/words_icp.json
  quick-train-words_gromov_wasserstein:
    cmd: exec python stages/run.py quick-train-words_gromov_wasserstein
    deps:
    - stages/plan/quick-train-words_gromov_wasserstein.json
    - data/quick/datasets/word_translation
    outs:
    - results/quick/models/words_gromov_wasserstein
    - results/quick/curves/words_gromov_wasserstein.csv
  quick-evaluate-words_gromov_wasserstein:
    cmd: exec python stages/run.py quick-evaluate-words_gromov_wasserstein
    deps:
    - stages/plan/quick-evaluate-words_gromov_wasserstein.json
    - data/quick/datasets/word_translation
    - results/quick/models/words_gromov_wasserstein
    outs:
    - results/quick/scores/words_gromov_wasserstein
    metrics:
    - results/quick/metrics/words_gromov_wasserstein.json
  quick-train-words_random_start:
    cmd: exec python stages/run.py quick-train-words_random_start
    deps:
    - stages/plan/quick-train-words_random_start.json
    - data/quick/datasets/word_translation
    outs:
    - results/quick/models/words_random_start
    - results/quick/curves/words_random_start.csv
  quick-evaluate-words_random_start:
    cmd: exec python stages/run.py quick-evaluate-words_random_start
    deps:
    - stages/plan/quick-evaluate-words_random_start.json
    - data/quick/datasets/word_translation
    - results/quick/models/words_random_start
    outs:
    - results/quick/scores/words_random_start
    metrics:
    - results/quick/metrics/words_random_start.json
  quick-train-words_procrustes:
    cmd: exec python stages/run.py quick-train-words_procrustes
    deps:
    - stages/plan/quick-train-words_procrustes.json
    - data/quick/datasets/word_translation
    outs:
    - results/quick/models/words_procrustes
    - results/quick/curves/words_procrustes.csv
  quick-evaluate-words_procrustes:
    cmd: exec python stages/run.py quick-evaluate-words_procrustes
    deps:
    - stages/plan/quick-evaluate-words_procrustes.json
    - data/quick/datasets/word_translation
    - results/quick/models/words_procrustes
    outs:
    - results/quick/scores/words_procrustes
    metrics:
    - results/quick/metrics/words_procrustes.json
  quick-train-words_batch_size:
    cmd: exec python stages/run.py quick-train-words_batch_size
    deps:
    - stages/plan/quick-train-words_batch_size.json
    - data/quick/datasets/word_translation
    outs:
    - results/quick/models/words_batch_size
    - results/quick/curves/words_batch_size.csv
  quick-evaluate-words_batch_size:
    cmd: exec python stages/run.py quick-evaluate-words_batch_size
    deps:
    - stages/plan/quick-evaluate-words_batch_size.json
    - data/quick/datasets/word_translation
    - results/quick/models/words_batch_size
    outs:
    - results/quick/scores/words_batch_size
    metrics:
    - results/quick/metrics/words_batch_size.json
  quick-tables-all:
    cmd: exec python stages/run.py quick-tables-all
    deps:
    - stages/plan/quick-tables-all.json
    - results/quick/scores/digits_cyclegan
    - results/quick/scores/digits_flow
    - results/quick/scores/digits_flow_probe
    - results/quick/scores/digits_matching
    - results/quick/scores/digits_matching_shift
    - results/quick/scores/gain_cyclegan
    - results/quick/scores/gain_flow
    - results/quick/scores/layers_cyclegan
    - results/quick/scores/known_identity
    - results/quick/scores/known_linear
    - results/quick/scores/known_matching
    - results/quick/scores/known_potential
    - results/quick/scores/words_identity
    - results/quick/scores/words_supervised
    - results/quick/scores/words_adversarial
    - results/quick/scores/words_icp
    - results/quick/scores/words_gromov_wasserstein
    - results/quick/scores/words_random_start
    - results/quick/scores/words_procrustes
    - results/quick/scores/words_batch_size
    outs:
    - results/quick/tables/digit_swap.csv:
        cache: false
        persist: true
    - results/quick/tables/gaussian_gain.csv:
        cache: false
        persist: true
    - results/quick/tables/layer_dynamics.csv:
        cache: false
        persist: true
    - results/quick/tables/known_maps.csv:
        cache: false
        persist: true
    - results/quick/tables/word_translation.csv:
        cache: false
        persist: true
    - results/quick/tables/word_batch_size.csv:
        cache: false
        persist: true
  quick-figures-digit_swap:
    cmd: exec python stages/run.py quick-figures-digit_swap
    deps:
    - stages/plan/quick-figures-digit_swap.json
    - results/quick/scores/digits_cyclegan
    - results/quick/scores/digits_flow
    - results/quick/scores/digits_flow_probe
    - results/quick/scores/digits_matching
    - results/quick/scores/digits_matching_shift
    - results/quick/curves/digits_cyclegan.csv
    - results/quick/curves/digits_flow.csv
    - results/quick/curves/digits_flow_probe.csv
    - results/quick/curves/digits_matching.csv
    - results/quick/curves/digits_matching_shift.csv
    outs:
    - results/quick/figures/digit_swap
  quick-figures-gaussian_gain:
    cmd: exec python stages/run.py quick-figures-gaussian_gain
    deps:
    - stages/plan/quick-figures-gaussian_gain.json
    - results/quick/scores/gain_cyclegan
    - results/quick/scores/gain_flow
    - results/quick/curves/gain_cyclegan.csv
    - results/quick/curves/gain_flow.csv
    outs:
    - results/quick/figures/gaussian_gain
  quick-figures-layer_dynamics:
    cmd: exec python stages/run.py quick-figures-layer_dynamics
    deps:
    - stages/plan/quick-figures-layer_dynamics.json
    - results/quick/scores/layers_cyclegan
    - results/quick/curves/layers_cyclegan.csv
    outs:
    - results/quick/figures/layer_dynamics
  quick-figures-known_maps:
    cmd: exec python stages/run.py quick-figures-known_maps
    deps:
    - stages/plan/quick-figures-known_maps.json
    - results/quick/scores/known_identity
    - results/quick/scores/known_linear
    - results/quick/scores/known_matching
    - results/quick/scores/known_potential
    - results/quick/curves/known_identity.csv
    - results/quick/curves/known_linear.csv
    - results/quick/curves/known_matching.csv
    - results/quick/curves/known_potential.csv
    outs:
    - results/quick/figures/known_maps
  quick-figures-word_translation:
    cmd: exec python stages/run.py quick-figures-word_translation
    deps:
    - stages/plan/quick-figures-word_translation.json
    - results/quick/scores/words_identity
    - results/quick/scores/words_supervised
    - results/quick/scores/words_adversarial
    - results/quick/scores/words_icp
    - results/quick/scores/words_gromov_wasserstein
    - results/quick/scores/words_random_start
    - results/quick/scores/words_procrustes
    - results/quick/curves/words_identity.csv
    - results/quick/curves/words_supervised.csv
    - results/quick/curves/words_adversarial.csv
    - results/quick/curves/words_icp.csv
    - results/quick/curves/words_gromov_wasserstein.csv
    - results/quick/curves/words_random_start.csv
    - results/quick/curves/words_procrustes.csv
    outs:
    - results/quick/figures/word_translation
  quick-figures-word_batch_size:
    cmd: exec python stages/run.py quick-figures-word_batch_size
    deps:
    - stages/plan/quick-figures-word_batch_size.json
    - results/quick/scores/words_batch_size
    - results/quick/curves/words_batch_size.csv
    outs:
    - results/quick/figures/word_batch_size
  quick-report-all:
    cmd: exec python stages/run.py quick-report-all
    deps:
    - stages/plan/quick-report-all.json
    - results/quick/tables/digit_swap.csv
    - results/quick/tables/gaussian_gain.csv
    - results/quick/tables/layer_dynamics.csv
    - results/quick/tables/known_maps.csv
    - results/quick/tables/word_translation.csv
    - results/quick/tables/word_batch_size.csv
    - results/quick/figures/digit_swap
    - results/quick/figures/gaussian_gain
    - results/quick/figures/layer_dynamics
    - results/quick/figures/known_maps
    - results/quick/figures/word_translation
    - results/quick/figures/word_batch_size
    - data/quick/datasets/digit_swap
    - data/quick/datasets/gaussian_gain
    - data/quick/datasets/layer_dynamics
    - data/quick/datasets/known_maps
    - data/quick/datasets/word_translation
    outs:
    - results/quick/report.html:
        persist: true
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
