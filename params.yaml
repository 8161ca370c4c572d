# docs/pipeline.md explains these keys, and docs/api.md each method's settings.
scale: quick  # quick, standard or paper
groups: [digits, gaussians, known_maps, words, faces]  # Also: tokens
seed: 0

datasets:
  digit_swap:
    group: digits
    kind: digit_swap
    digits: mnist
    autoencoder: {isometry: 0.3, learning_rate: 0.004}
    quick:
      digits: sample
      per_class: 200
      autoencoder: {width: 8, latent: 32, steps: 800}
      judge: {steps: 200}
    standard:
      per_class: 2900
      autoencoder: {width: 12, latent: 32, steps: 1500}
      judge: {steps: 800}
    paper:
      per_class: 5000
      disjoint: false
      autoencoder: &paper_autoencoder
        {width: 64, latent: 128, attention: true, steps: 100000, batch_size: 64, learning_rate: 0.0005}
      judge: {width: 16, steps: 2000}

  gaussian_gain: {group: gaussians, kind: gaussians, dimensions: 2}
  layer_dynamics: {group: gaussians, kind: gaussians, dimensions: 1}

  known_maps:
    group: known_maps
    kind: convex
    dimensions: [2, 16]
    quick: {dimensions: [8], rows: 4000}
    paper: {dimensions: [2, 16, 64, 256]}

  word_translation:
    group: words
    quick: {kind: wikipedia_sample}
    standard: {kind: languages, pairs: [en-fr, fr-en, en-ru, ru-en]}
    paper: {kind: languages, pairs: [en-es, en-fr, en-de, en-ru], words: 200000, wikipedia_only: true}

  token_translation:
    group: tokens
    only: [standard, paper]
    kind: token_tables
    pairs:
      gpt2-bert:
        - &gpt2 distilbert/distilgpt2@2290a62682d06624634c1f46a6ad5be0f47f38aa
        - &bert google-bert/bert-base-cased@cd5ef92a9fb2f889e972770a36d4ed042daf221e
      gpt2-bert-shuffled: [*gpt2, *bert]
      gpt2-t5: [*gpt2, google-t5/t5-small@df1b051c49625cf57a3d0d8d3863ed4d13564fe4]
      bert-uncased: [*bert, google-bert/bert-base-uncased@86b5e0934494bd15c9632b12f734a8a67f723594]
    shuffle: [gpt2-bert-shuffled]

  celeba_translation:
    group: faces
    only: [standard, paper]
    kind: celeba
    source: Male
    target: not Male
    standard:
      crop: 148
      autoencoder: {width: 32, latent: 128, steps: 8000, structure: 0.1, mirror: true}
      judge: {width: 24, steps: 2000, mirror: true}
    paper:
      size: 128
      autoencoder: *paper_autoencoder
      judge: {width: 64, steps: 20000, mirror: true}

  celeba_biased:
    group: faces
    only: [standard, paper]
    kind: celeba
    source: not Male and Black_Hair and not Smiling
    target: not Male and Blond_Hair and Smiling
    report: [Smiling, Black_Hair, Blond_Hair]
    networks_from: celeba_translation

experiments:
  digits_cyclegan:
    dataset: digit_swap
    method: cyclegan
    settings: {width: 64, steps: 800, learning_rate: 0.002}
    standard: &three_seeds {seeds: 3, settings: {steps: 1500}}
    paper: &paper_cyclegan
      {seeds: 3, settings: {layers: 9, width: 128, batch_norm: true, steps: 20000, learning_rate: 0.0002}}
  digits_flow: &digits_flow
    dataset: digit_swap
    method: flow
    cost: euclidean
    settings: {width: 64, layers: 5, gain: 0.1, steps: 800, learning_rate: 0.003, lambda_end: 1}
    standard: {seeds: 3, settings: {layers: 9, steps: 2000, learning_rate: 0.002}}
    paper: &paper_flow
      {seeds: 3, settings: {field: blocks, layers: 9, width: 128, steps: 20000, learning_rate: 0.0002}}
  digits_flow_probe:
    <<: *digits_flow
    cost: probe
    standard: *three_seeds
  digits_matching: &digits_matching
    dataset: digit_swap
    method: matching
    cost: euclidean
    settings: {steps: 2000, couplings: 2, noise: 0.3}
    standard: {seeds: 3, settings: {steps: 3000, coupling_size: 2000, couplings: 6}}
    paper: {seeds: 3, settings: {steps: 20000, width: 512, couplings: 100}}
  digits_matching_shift:
    <<: *digits_matching
    cost: shift_invariant

  gain_cyclegan:
    dataset: gaussian_gain
    method: cyclegan
    settings: {width: 32, steps: 400, learning_rate: 0.005}
    sweep: &gains {gain: [0.01, 0.5, 1.0, 1.5]}
    seeds: 5
  gain_flow:
    dataset: gaussian_gain
    method: flow
    settings: {width: 32, layers: 5, steps: 700, learning_rate: 0.02, lambda_end: 0.2}
    sweep: *gains
    seeds: 5
  layers_cyclegan:
    dataset: layer_dynamics
    method: cyclegan
    settings: {width: 32, steps: 1000, learning_rate: 0.005, slope: 10}
    sweep: {gain: [0.01, 1.5]}

  known_identity: {dataset: known_maps, method: identity}
  known_linear: {dataset: known_maps, method: linear}
  known_matching: {dataset: known_maps, method: matching, quick: {settings: {steps: 1500, couplings: 8}}}
  known_potential: {dataset: known_maps, method: potential, quick: {settings: {width: 32, steps: 600}}}

  words_identity: {dataset: word_translation, method: identity}
  words_supervised: {dataset: word_translation, method: supervised}
  words_adversarial:
    dataset: word_translation
    method: adversarial
    quick:
      settings: {words: 3000, components: 24, width: 128, epochs: 4, steps: 2000, critic_steps: 2,
                 learning_rate: 0.4, refine_rows: 3000}
      note: "in 24 principal components, which is our addition; below its published size: width 128, not 2048; 8,000 steps at a rate of 0.4, not 156,250 at 0.1"
    standard: &small_adversarial
      settings: {words: 5000, components: 48, width: 128, epochs: 3, steps: 8000, critic_steps: 2,
                 learning_rate: 0.4, refine_rows: 5000}
      note: "in 48 principal components, which is our addition; below its published size: width 128, not 2048; 24,000 steps at a rate of 0.4, not 156,250 at 0.1"
    paper: {settings: {rows: 75000}}
  words_icp:
    dataset: word_translation
    method: icp
    quick:
      settings: {words: 2000, components: 25, restarts: 12, step_rows: 512, learning_rate: 0.03,
                 refine_rows: 5000}
      note: "below its published size: 2,000 words, not 5,000, of which a step matches 512; 12 restarts, not 500"
    standard:
      settings: {words: 2500, components: 25, restarts: 50, steps: 150, step_rows: 512,
                 learning_rate: 0.03, refine_rows: 5000}
      note: "below its published size: 2,500 words, not 5,000, of which a step matches 512; 50 restarts, not 500"
  words_gromov_wasserstein:
    dataset: word_translation
    method: gromov_wasserstein
    quick:
      settings: {words: 500, steps: 30, regularisation: 0.002}
      note: "below its published size: 500 words, not 20,000"
    standard:
      settings: {words: 1000, steps: 50, refine_rows: 5000}
      note: "below its published size: 1,000 words, not 20,000"
  words_random_start:
    dataset: word_translation
    method: procrustes
    label: procrustes_random_start
    settings: {starts: [random], attempts: 1}
  words_procrustes:
    dataset: word_translation
    method: procrustes
    paper: {settings: {schedule: slides}}
  words_batch_size:
    dataset: word_translation
    table: word_batch_size
    method: procrustes
    settings: {schedule: slides, epochs: 1, steps: 4000, learning_rate: 60, refinements: 0, snapshots: 10}
    sweep: {batch_size: [100, 200, 400, 800, 1600]}
    quick:
      settings: {steps: 100, convex_rows: 1000, convex_steps: 15, snapshots: 5}
      note: 100 steps, not 4,000
    standard: {parts: [en-fr], settings: {convex_rows: 2000, convex_steps: 15}}

  faces_reconstruction: {dataset: celeba_translation, method: identity, label: reconstruction}
  faces_mean_shift: {dataset: celeba_translation, method: mean_shift}
  faces_cyclegan: &faces_cyclegan
    dataset: celeba_translation
    method: cyclegan
    settings: {steps: 700}
    paper: *paper_cyclegan
  faces_flow: &faces_flow
    dataset: celeba_translation
    method: flow
    settings:
      {layers: 5, steps: 1000, batch_size: 128, learning_rate: 0.002, lambda_start: 20, lambda_end: 12,
       margin: 0.5}
    paper: *paper_flow
  faces_flow_no_margin: &faces_flow_no_margin
    <<: *faces_flow
    label: flow_no_margin
    settings: {layers: 5, steps: 1000, batch_size: 128, learning_rate: 0.002, lambda_start: 20, lambda_end: 6}
  faces_gain_cyclegan:
    <<: [&gain_study {table: celeba_gain, rows: forward, sweep: *gains, seeds: 3}, *faces_cyclegan]
  faces_gain_flow:
    <<: [*gain_study, *faces_flow]

  biased_reconstruction: {dataset: celeba_biased, method: identity, label: reconstruction, rows: forward}
  biased_cyclegan: {<<: *faces_cyclegan, dataset: celeba_biased, rows: forward}
  biased_flow: {<<: *faces_flow_no_margin, label: flow, dataset: celeba_biased, rows: forward}
  biased_histogram:
    dataset: celeba_biased
    method: flow
    cost: histogram
    rows: forward
    settings:
      {layers: 1, width: 64, gain: 0.01, steps: 400, batch_size: 16, learning_rate: 0.002, slope: 4,
       lambda_start: 1900, lambda_end: 1900, kinetic: 0.0002, margin: 0.6, standardise: true}

  tokens_supervised: {dataset: token_translation, method: supervised}
  tokens_adversarial:
    {dataset: token_translation, method: adversarial, parts: [bert-uncased], standard: *small_adversarial}
  tokens_icp:
    dataset: token_translation
    method: icp
    parts: [bert-uncased]
    standard:
      settings: {words: 2500, components: 25, restarts: 10, steps: 150, step_rows: 512,
                 learning_rate: 0.03, refine_rows: 5000}
      note: "below its published size: 2,500 words, not 5,000, of which a step matches 512; 10 restarts, not 500"
  tokens_procrustes: {dataset: token_translation, method: procrustes}
