# docs/params.md explains these keys, and docs/api.md each method's settings.
# Each entry says all there is to it. Under `quick`, `standard` or `paper` stands what differs at
# that scale: a key there replaces the entry's, and a setting there replaces that one setting.
scale: quick  # quick, standard or paper
groups: [digits, gaussians, known_maps, words, faces]  # Also: tokens, photographs
seed: 0
device: auto  # auto, cpu, cuda or cuda:N

datasets:
  digit_swap:
    group: digits
    kind: digit_swap
    digits: mnist
    autoencoder: {latent: 128, attention: true, isometry: 0.3}
    quick:
      digits: sample
      per_class: 200
      autoencoder: {width: 8, latent: 32, attention: false, steps: 800, learning_rate: 0.004}
      judge: {steps: 200}
    standard:
      per_class: 2700
      autoencoders: 3
      autoencoder: {width: 8, steps: 1200}
      judge: {steps: 800}
    paper:
      per_class: 5000
      disjoint: false
      autoencoders: 3
      autoencoder: {width: 64, steps: 30000, batch_size: 64}
      judge: {width: 16, steps: 2000}
  digit_swap_plain:  # The autoencoder's only loss is reconstruction.
    group: digits
    only: [standard, paper]
    kind: digit_swap
    digits: mnist
    autoencoders: 3
    autoencoder: {latent: 128, attention: true}
    standard:
      per_class: 2700
      autoencoder: {width: 8, steps: 1200}
      judge: {steps: 800}
    paper:
      per_class: 5000
      disjoint: false
      autoencoder: {width: 64, steps: 30000, batch_size: 64}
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
        - distilbert/distilgpt2@2290a62682d06624634c1f46a6ad5be0f47f38aa
        - google-bert/bert-base-cased@cd5ef92a9fb2f889e972770a36d4ed042daf221e
      gpt2-bert-shuffled:
        - distilbert/distilgpt2@2290a62682d06624634c1f46a6ad5be0f47f38aa
        - google-bert/bert-base-cased@cd5ef92a9fb2f889e972770a36d4ed042daf221e
      gpt2-t5:
        - distilbert/distilgpt2@2290a62682d06624634c1f46a6ad5be0f47f38aa
        - google-t5/t5-small@df1b051c49625cf57a3d0d8d3863ed4d13564fe4
      bert-uncased:
        - google-bert/bert-base-cased@cd5ef92a9fb2f889e972770a36d4ed042daf221e
        - google-bert/bert-base-uncased@86b5e0934494bd15c9632b12f734a8a67f723594
    shuffle: [gpt2-bert-shuffled]

  celeba_translation:
    group: faces
    only: [standard]
    kind: celeba
    source: Male
    target: not Male
    crop: 148
    autoencoder: {width: 32, latent: 128, steps: 8000, structure: 0.1, mirror: true}
    judge: {width: 24, steps: 2000, mirror: true}
  celeba_biased:
    group: faces
    only: [standard]
    kind: celeba
    source: not Male and Black_Hair and not Smiling
    target: not Male and Blond_Hair and Smiling
    report: [Smiling, Black_Hair, Blond_Hair]
    networks_from: celeba_translation

  celeba_as_published:  # Whole pictures, and the paper's autoencoder.
    group: faces
    only: [standard, paper]
    kind: celeba
    source: Male
    target: not Male
    autoencoder: {latent: 128, attention: true, structure: 0.1}
    judge: {mirror: true}
    standard:
      autoencoder: {width: 24, steps: 4000}
      judge: {width: 24, steps: 2000}
    paper:
      size: 128
      autoencoder: {width: 64, steps: 100000, batch_size: 64}
      judge: {width: 64, steps: 20000}
  celeba_biased_as_published:
    group: faces
    only: [standard, paper]
    kind: celeba
    source: not Male and Black_Hair and not Smiling
    target: not Male and Blond_Hair and Smiling
    report: [Smiling, Black_Hair, Blond_Hair]
    networks_from: celeba_as_published

  low_light: {group: photographs, only: [standard, paper], kind: photographs, collection: lol}
  zebras: {group: photographs, only: [standard, paper], kind: photographs, collection: horse2zebra, size: 128}

# A row labelled `as_published` keeps all that its paper states. docs/methods.md lists what we
# chose where the paper is silent. From `standard` to `paper`, only sizes change.
experiments:
  digits_cyclegan:
    dataset: digit_swap
    method: cyclegan
    settings: {learning_rate: 0.002}
    note: with our isometry loss in the autoencoder
    quick: {settings: {width: 64, steps: 800}}
    standard: {seeds: 3, settings: {width: 64, steps: 1500}}
    paper: {seeds: 3, settings: {width: 128, steps: 5000}}
  digits_flow:
    dataset: digit_swap
    method: flow
    cost: euclidean
    settings:
      {gain: 0.1, slope: 1, lambda_start: 30, lambda_end: 0, lambda_share: 0.3, noise: 1,
       straightening: 3, batch_size: 128, learning_rate: 0.003}
    note: with our isometry loss, smooth field, straightening and exact inverse
    quick: {settings: {width: 64, layers: 5, steps: 800}}
    standard: {seeds: 3, settings: {width: 128, layers: 9, steps: 1600}}
    paper: {seeds: 3, settings: {width: 128, layers: 9, steps: 5000}}
  digits_flow_position:
    dataset: digit_swap
    only: [standard, paper]
    method: flow
    cost: probe
    probe: position
    seeds: 3
    settings:
      {gain: 0.1, slope: 1, lambda_start: 30, lambda_end: 0, lambda_share: 0.3, noise: 1,
       straightening: 3, width: 128, layers: 9, batch_size: 128, learning_rate: 0.003}
    note: with our isometry loss, smooth field, straightening and exact inverse
    standard: {settings: {steps: 1600}}
    paper: {settings: {steps: 5000}}
  digits_flow_probe:
    dataset: digit_swap
    method: flow
    cost: probe
    label: flow_with_digit_labels
    note: the probe also uses the digits' labels, unlike the paper's; with our isometry loss
    quick: {settings: {gain: 0.1, lambda_end: 1, learning_rate: 0.003, width: 64, layers: 5, steps: 800}}
    standard:
      seeds: 3
      settings:
        {gain: 0.1, slope: 1, lambda_start: 30, lambda_end: 0, lambda_share: 0.3, noise: 1, straightening: 3,
         batch_size: 128, learning_rate: 0.003, width: 128, layers: 9, steps: 1600}
    paper:
      seeds: 3
      settings:
        {gain: 0.1, slope: 1, lambda_start: 30, lambda_end: 0, lambda_share: 0.3, noise: 1, straightening: 3,
         batch_size: 128, learning_rate: 0.003, width: 128, layers: 9, steps: 5000}
  digits_matching:
    dataset: digit_swap
    method: matching
    cost: euclidean
    settings: {noise: 0.3}
    note: with our isometry loss in the autoencoder
    quick: {settings: {steps: 2000, couplings: 2}}
    standard: {seeds: 3, settings: {steps: 3000, coupling_size: 2000, couplings: 6}}
    paper: {seeds: 3, settings: {steps: 20000, width: 512, couplings: 100}}
  digits_matching_shift:
    dataset: digit_swap
    method: matching
    cost: shift_invariant
    settings: {noise: 0.3}
    note: with our isometry loss in the autoencoder
    quick: {settings: {steps: 2000, couplings: 2}}
    standard: {seeds: 3, settings: {steps: 3000, coupling_size: 2000, couplings: 6}}
    paper: {seeds: 3, settings: {steps: 20000, width: 512, couplings: 100}}

  digits_cyclegan_as_published:
    only: [standard, paper]
    sweep: {dataset: [digit_swap, digit_swap_plain]}
    table: digit_swap
    method: cyclegan
    label: cyclegan_as_published
    seeds: 3
    settings: {layers: 9, batch_norm: true, gain: 0.01, slope: 1, betas: [0.5, 0.999], learning_rate: 0.001}
    note: the paper gives no loss for its autoencoder; only digit_swap has our isometry loss
    standard: {settings: {width: 64, steps: 800, batch_size: 64}}
    paper: {settings: {width: 128, steps: 5000, batch_size: 128}}
  digits_flow_as_published:
    only: [standard, paper]
    sweep: {dataset: [digit_swap, digit_swap_plain]}
    table: digit_swap
    method: flow
    cost: euclidean
    label: flow_as_published
    seeds: 3
    settings:
      {field: blocks, layers: 9, gain: 0.01, slope: 1, noise: 1, lambda_start: 10, lambda_end: 0, lambda_share: 1,
       kinetic: 0, inverse: explicit, betas: [0.5, 0.999], learning_rate: 0.003}
    note: the paper gives no loss for its autoencoder; only digit_swap has our isometry loss
    standard: {settings: {width: 64, steps: 1600, batch_size: 64}}
    paper: {settings: {width: 128, steps: 5000, batch_size: 128}}
  digits_probe_as_published:
    sweep: {dataset: [digit_swap, digit_swap_plain]}
    table: digit_swap
    method: flow
    cost: probe
    probe: position
    label: flow_as_published
    seeds: 3
    settings:
      {field: blocks, layers: 9, gain: 0.01, slope: 1, noise: 1, lambda_start: 10, lambda_end: 0, lambda_share: 1,
       kinetic: 0, inverse: explicit, betas: [0.5, 0.999], learning_rate: 0.003}
    note: the paper gives no loss for its autoencoder; only digit_swap has our isometry loss
    quick:
      seeds: 1
      settings: {width: 64, steps: 1600, batch_size: 64}
      note: on a small autoencoder, with our isometry loss and no attention
    standard: {settings: {width: 64, steps: 1600, batch_size: 64}}
    paper: {settings: {width: 128, steps: 5000, batch_size: 128}}

  gain_cyclegan:
    dataset: gaussian_gain
    method: cyclegan
    sweep: {gain: [0.01, 0.5, 1.0, 1.5]}
    seeds: 5
    settings: {width: 32}
    quick: {settings: {steps: 400, learning_rate: 0.005}}
    standard: {label: cyclegan_as_published, settings: {steps: 1500, learning_rate: 0.001, betas: [0.5, 0.999]}}
    paper: {label: cyclegan_as_published, settings: {steps: 5000, learning_rate: 0.001, betas: [0.5, 0.999]}}
  gain_flow:
    dataset: gaussian_gain
    method: flow
    sweep: {gain: [0.01, 0.5, 1.0, 1.5]}
    seeds: 5
    settings: {width: 32, layers: 5, steps: 700, learning_rate: 0.02, lambda_end: 0.2}
    note: our addition; the paper's figure has CycleGAN alone
  layers_cyclegan:
    dataset: layer_dynamics
    method: cyclegan
    sweep: {gain: [0.01, 1.5]}
    seeds: 5
    settings: {width: 32, slope: 10}
    quick: {settings: {steps: 1000, learning_rate: 0.005}}
    standard: {label: cyclegan_as_published, settings: {steps: 1500, learning_rate: 0.001, betas: [0.5, 0.999]}}
    paper: {label: cyclegan_as_published, settings: {steps: 5000, learning_rate: 0.001, betas: [0.5, 0.999]}}

  known_identity: {dataset: known_maps, method: identity}
  known_linear: {dataset: known_maps, method: linear}
  known_matching: {dataset: known_maps, method: matching, quick: {settings: {steps: 1500, couplings: 8}}}
  known_potential: {dataset: known_maps, method: potential, quick: {settings: {width: 32, steps: 600}}}

  words_identity: {dataset: word_translation, method: identity}
  words_supervised: {dataset: word_translation, method: supervised}
  words_adversarial:
    dataset: word_translation
    only: [quick, standard]
    method: adversarial
    quick:
      settings: {words: 3000, components: 24, width: 128, epochs: 4, steps: 400, critic_steps: 2,
                 refine_rows: 3000, refinements: 20}
      note: >-
        in 24 principal components, turned by their skew, which is our addition and on these easy data succeeds by refinement alone;
        below its published size: width 128, not 2048; 1,600 steps, not 156,250
    standard:
      settings: {words: 5000, components: 48, width: 128, epochs: 3, steps: 8000, critic_steps: 2,
                 learning_rate: 0.4, refine_rows: 5000}
      note: "in 48 principal components, which is our addition; below its published size: width 128, not 2048; 24,000 steps at a rate of 0.4, not 156,250 at 0.1"
  words_adversarial_as_published:
    dataset: word_translation
    only: [standard, paper]
    method: adversarial
    label: adversarial_as_published
    standard:
      parts: [en-fr]
      settings: {width: 256, steps: 20000}
      note: "below its published size: width 256, not 2048; 100,000 steps, not 156,250"
    paper: {settings: {rows: 75000}}
  words_icp:
    dataset: word_translation
    method: icp
    quick:
      settings: {words: 2000, components: 25, restarts: 12, step_rows: 512, learning_rate: 0.03,
                 refine_rows: 5000}
      note: "below its published size: 2,000 words, not 5,000, of which a step matches 512; 12 restarts, not 500"
    standard:
      label: icp_as_published
      settings: {restarts: 60, step_rows: 1024}
      note: "below its published size: a step matches 1,024 of the 5,000 words; 60 restarts, not 500"
    paper: {label: icp_as_published}
  words_gromov_wasserstein:
    dataset: word_translation
    method: gromov_wasserstein
    quick:
      settings: {words: 500, steps: 30, regularisation: 0.002}
      note: "below its published size: 500 words, not 20,000"
    standard:
      label: gromov_wasserstein_as_published
      settings: {words: 1000, steps: 50, refine_rows: 5000}
      note: "below its published size: 1,000 words, not 20,000"
    paper: {label: gromov_wasserstein_as_published}
  words_random_start:
    dataset: word_translation
    method: procrustes
    label: procrustes_random_start
    settings: {starts: [random], attempts: 1}
  words_procrustes: {dataset: word_translation, method: procrustes}
  words_procrustes_with_spelling:
    dataset: word_translation
    only: [standard, paper]
    method: procrustes
    label: procrustes_with_spelling
    settings: {spelling: true, orthogonal: false}
    note: our addition; where geometry fails, it starts from words that are spelled alike and reweights
  words_procrustes_as_published:
    dataset: word_translation
    only: [standard, paper]
    method: procrustes
    label: procrustes_as_published
    settings: {schedule: slides}
    standard:
      parts: [en-fr]
      settings: {steps: 2000, epochs: 3}
      note: "below its published size: 3 epochs from 2,000 steps, not 5 from 5,000"
  words_batch_size:
    dataset: word_translation
    table: word_batch_size
    method: procrustes
    settings: {schedule: slides, epochs: 1, steps: 4000, learning_rate: 60, refinements: 0, snapshots: 10}
    sweep: {batch_size: [100, 200, 400, 800, 1600]}
    note: at our learning rate of 60, not the 500 of the authors' script
    quick:
      settings: {steps: 100, convex_rows: 1000, convex_steps: 15, snapshots: 5}
      note: 100 steps, not 4,000
    standard: {parts: [en-fr], settings: {steps: 2000, convex_rows: 2000, convex_steps: 15}}
    paper: {timed: true}
  words_batch_size_as_published:
    dataset: word_translation
    only: [standard, paper]
    table: word_batch_size
    method: procrustes
    label: procrustes_as_published
    settings: {schedule: slides, epochs: 1, steps: 4000, learning_rate: 500, refinements: 0, snapshots: 10}
    sweep: {batch_size: [100, 200, 400, 800, 1600]}
    note: at standard scale the slides' score with a batch of 100 is not reproduced, at this learning rate or at 60
    standard: {parts: [en-fr], settings: {steps: 2000, convex_rows: 2000, convex_steps: 15}}
    paper: {timed: true}
  words_curve:
    dataset: word_translation
    only: [standard, paper]
    table: word_curve
    method: procrustes
    label: procrustes_as_published
    settings: {schedule: slides, epochs: 1, batch_size: 2000, refinements: 0, snapshots: 40}
    standard: {parts: [en-fr], settings: {steps: 400, convex_rows: 2000, convex_steps: 15}}
    paper: {parts: [en-ru], settings: {steps: 4000}}

  faces_reconstruction: {dataset: celeba_translation, method: identity, label: reconstruction}
  faces_mean_shift: {dataset: celeba_translation, method: mean_shift}
  faces_cyclegan: {dataset: celeba_translation, method: cyclegan, settings: {steps: 700}}
  faces_flow:
    dataset: celeba_translation
    method: flow
    settings: {layers: 5, steps: 1000, batch_size: 128, learning_rate: 0.002, lambda_start: 20, lambda_end: 12, margin: 0.5}
    note: with our margin of 0.5
  faces_flow_no_margin:
    dataset: celeba_translation
    method: flow
    label: flow_no_margin
    settings: {layers: 5, steps: 1000, batch_size: 128, learning_rate: 0.002, lambda_start: 20, lambda_end: 6}
  faces_gain_cyclegan:
    dataset: celeba_translation
    method: cyclegan
    table: celeba_gain
    rows: forward
    sweep: {gain: [0.01, 0.5, 1.0, 1.5]}
    seeds: 3
    settings: {steps: 700}
  faces_gain_flow:
    dataset: celeba_translation
    method: flow
    table: celeba_gain
    rows: forward
    sweep: {gain: [0.01, 0.5, 1.0, 1.5]}
    seeds: 3
    settings: {layers: 5, steps: 1000, batch_size: 128, learning_rate: 0.002, lambda_start: 20, lambda_end: 12, margin: 0.5}
    note: with our margin of 0.5

  biased_reconstruction: {dataset: celeba_biased, method: identity, label: reconstruction, rows: forward}
  biased_cyclegan: {dataset: celeba_biased, method: cyclegan, rows: forward, settings: {steps: 700}}
  biased_flow:
    dataset: celeba_biased
    method: flow
    label: flow
    rows: forward
    settings: {layers: 5, steps: 1000, batch_size: 128, learning_rate: 0.002, lambda_start: 20, lambda_end: 6}
  biased_histogram:
    dataset: celeba_biased
    method: flow
    cost: histogram
    rows: forward
    settings:
      {layers: 1, width: 64, gain: 0.01, steps: 400, batch_size: 16, learning_rate: 0.002, slope: 4,
       lambda_start: 1900, lambda_end: 1900, kinetic: 0.0002, margin: 0.6, standardise: true}
    note: with our margin of 0.6, a constant λ and standardised codes

  # The paper's rows and ours, on the paper's autoencoder.
  faces_reconstruction_as_published: {dataset: celeba_as_published, method: identity, label: reconstruction}
  faces_cyclegan_as_published:
    dataset: celeba_as_published
    method: cyclegan
    label: cyclegan_as_published
    seeds: 3
    settings: {layers: 9, batch_norm: true, gain: 0.01, slope: 1, betas: [0.5, 0.999], learning_rate: 0.001}
    standard: {settings: {width: 64, steps: 1600, batch_size: 64}}
    paper: {settings: {width: 128, steps: 20000, batch_size: 256}}
  faces_flow_as_published:
    dataset: celeba_as_published
    method: flow
    label: flow_as_published
    seeds: 3
    settings:
      {field: blocks, layers: 9, gain: 0.01, slope: 1, lambda_start: 20, lambda_end: 0, lambda_share: 1,
       kinetic: 0, inverse: explicit, betas: [0.5, 0.999], learning_rate: 0.003}
    standard: {settings: {width: 64, steps: 3200, batch_size: 64}}
    paper: {settings: {width: 128, steps: 20000, batch_size: 256}}
  faces_flow_ours:
    dataset: celeba_as_published
    method: flow
    seeds: 3
    settings: {layers: 5, steps: 1000, batch_size: 128, learning_rate: 0.002, lambda_start: 20, lambda_end: 12, margin: 0.5}
    note: with our margin of 0.5
    paper: {settings: {steps: 5000}}
  faces_gain_cyclegan_as_published:
    dataset: celeba_as_published
    method: cyclegan
    label: cyclegan_as_published
    table: celeba_gain_as_published
    rows: forward
    sweep: {gain: [0.01, 0.5, 1.0, 1.5]}
    seeds: 3
    settings: {layers: 9, batch_norm: true, gain: 0.01, slope: 1, betas: [0.5, 0.999], learning_rate: 0.001}
    standard: {settings: {width: 64, steps: 1600, batch_size: 64}}
    paper: {settings: {width: 128, steps: 20000, batch_size: 256}}
    note: >-
      the paper's table 1 is reproduced only in part. CycleGAN's cost grew less than there, after 800 steps or 1,600.
      Weights start with deviation gain / √inputs, since from its plain gain the flow fell short at rates of 0.003 and 0.03
  faces_gain_flow_as_published:
    dataset: celeba_as_published
    method: flow
    label: flow_as_published
    table: celeba_gain_as_published
    rows: forward
    sweep: {gain: [0.01, 0.5, 1.0, 1.5]}
    seeds: 3
    settings:
      {field: blocks, layers: 9, gain: 0.01, slope: 1, lambda_start: 20, lambda_end: 0, lambda_share: 1,
       kinetic: 0, inverse: explicit, betas: [0.5, 0.999], learning_rate: 0.003}
    standard: {settings: {width: 64, steps: 3200, batch_size: 64}}
    paper: {settings: {width: 128, steps: 20000, batch_size: 256}}
    note: >-
      the paper's table 1 is reproduced only in part. CycleGAN's cost grew less than there, after 800 steps or 1,600.
      Weights start with deviation gain / √inputs, since from its plain gain the flow fell short at rates of 0.003 and 0.03

  biased_reconstruction_as_published:
    {dataset: celeba_biased_as_published, method: identity, label: reconstruction, rows: forward}
  biased_cyclegan_as_published:
    dataset: celeba_biased_as_published
    method: cyclegan
    label: cyclegan_as_published
    rows: forward
    seeds: 3
    settings: {layers: 9, batch_norm: true, gain: 0.01, slope: 1, betas: [0.5, 0.999], learning_rate: 0.001}
    standard: {settings: {width: 64, steps: 1600, batch_size: 64}}
    paper: {settings: {width: 128, steps: 20000, batch_size: 256}}
  biased_flow_as_published:
    dataset: celeba_biased_as_published
    method: flow
    label: flow_as_published
    rows: forward
    seeds: 3
    settings:
      {field: blocks, layers: 9, gain: 0.01, slope: 1, lambda_start: 20, lambda_end: 0, lambda_share: 1,
       kinetic: 0, inverse: explicit, betas: [0.5, 0.999], learning_rate: 0.003}
    standard: {settings: {width: 64, steps: 3200, batch_size: 64}}
    paper: {settings: {width: 128, steps: 20000, batch_size: 256}}
  biased_histogram_as_published:
    dataset: celeba_biased_as_published
    method: flow
    cost: histogram
    label: flow_as_published
    rows: forward
    seeds: 3
    settings:
      {field: blocks, layers: 9, gain: 0.01, slope: 1, lambda_start: 2000, lambda_end: 0, lambda_share: 1,
       kinetic: 0, inverse: explicit, betas: [0.5, 0.999], learning_rate: 0.003}
    standard: {settings: {width: 64, steps: 400, batch_size: 16}}
    paper: {settings: {width: 128, steps: 2000, batch_size: 64}}
  biased_histogram_ours:
    dataset: celeba_biased_as_published
    seeds: 3
    method: flow
    cost: histogram
    rows: forward
    settings:
      {layers: 1, width: 64, gain: 0.01, steps: 400, batch_size: 16, learning_rate: 0.002, slope: 4,
       lambda_start: 1900, lambda_end: 1900, kinetic: 0.0002, margin: 0.6, standardise: true}
    note: with our margin of 0.6, a constant λ and standardised codes
    paper: {settings: {steps: 2000, batch_size: 64}}

  tokens_supervised: {dataset: token_translation, method: supervised}
  tokens_adversarial:
    dataset: token_translation
    method: adversarial
    parts: [bert-uncased]
    standard:
      settings: {words: 5000, components: 48, width: 128, epochs: 3, steps: 8000, critic_steps: 2,
                 learning_rate: 0.4, refine_rows: 5000}
      note: "in 48 principal components, which is our addition; below its published size: width 128, not 2048; 24,000 steps at a rate of 0.4, not 156,250 at 0.1"
  tokens_icp:
    dataset: token_translation
    method: icp
    parts: [bert-uncased]
    standard:
      settings: {words: 2500, components: 25, restarts: 10, steps: 150, step_rows: 512,
                 learning_rate: 0.03, refine_rows: 5000}
      note: "below its published size: 2,500 words, not 5,000, of which a step matches 512; 10 restarts, not 500"
  tokens_procrustes: {dataset: token_translation, method: procrustes}

  low_light_colours: {dataset: low_light, method: pixels, label: colours_alone, settings: {steps: 0}}
  low_light_pixels: {dataset: low_light, method: pixels}
  zebras_pixels: {dataset: zebras, method: pixels}
  zebras_cyclegan:
    dataset: zebras
    method: pixels
    label: cyclegan
    settings: {transport: 0, cycle: 10, steps: 1050}
    note: CycleGAN's objective with the same fields and critics, in fewer steps, since each costs more
