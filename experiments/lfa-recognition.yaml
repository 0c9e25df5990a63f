title: "Local Feature Analysis: recognition, and the entropy of the code"
description: >
  Each face is matched with its nearest neighbour among all the other images, by its pixels, by its
  principal or independent components, and by LFA's output. All codes have the same number of
  dimensions, and are fitted to all the images without their labels. Then a box covers part of each
  face, which is matched with the clear ones by the sum of the differences' sizes.

  Section 4 of Penev & Atick (1996) proposes the entropy of single units as a test of whether
  stimuli belong to a kernel's category. Here it is measured on people who are left out of the
  ensemble, upright and upside down.

model:
  # The output's root mean square is √N on the ensemble, and the entropy's bins are half as wide.
  parameters: {modes: 60, points: 20, noise: 0, covered: 0.1, step: sqrt($modes) / 2}
  require: [points <= modes]
  layers:
    retina: {kind: input}
    box: {kind: random_box, from: retina, share: $covered}
    occluded: {from: retina, equations: "rate = where(hidden, mean(input), input)"}
    inverted: {kind: reverse, from: retina}
    output:
      shape: retina
      equations: |
        rate = clear_drive
        occluded = occluded_drive
        inverted = inverted_drive
    whitened:
      shape: $modes
      equations: |
        rate = clear_drive
        occluded = occluded_drive
    predicted: {shape: retina, equations: rate = drive}
  connections:
    K:
      from: retina
      to: output.clear_drive
      rule: &local {kind: lfa, of: retina, modes: $modes, noise: $noise}
    K_occluded: {from: occluded, to: output.occluded_drive, rule: *local}
    K_inverted: {from: inverted, to: output.inverted_drive, rule: *local}
    W:
      from: retina
      to: whitened.clear_drive
      rule: &global {<<: *local, kind: lfa_modes, power: 1}
    W_occluded: {from: occluded, to: whitened.occluded_drive, rule: *global}
    P: {from: output, to: predicted.drive, rule: {<<: *local, power: 0}}
    cover: {from: box, to: occluded.hidden, weights: one_to_one}

data:
  kind: heads
  people: 60
  views: 4
  poses: 0
  wobble: 6
  light_jitter: 20
  resize: [64, 60]

phases:
  fit: {steps: 1, learn: [K, K_occluded, K_inverted, W, W_occluded, P]}
  look:
    steps: 1
    record:
      - {of: retina.rate, keep: false}
      - {of: output.rate, keep: false}
      - {of: output.occluded, keep: false}
      - {of: output.inverted, keep: false}
      - {of: inverted.rate, keep: false}
      - whitened.rate
      - whitened.occluded

conditions:
  recognition: {}
  new_people:
    data.split: {by: identity, test: 0.4}
    phases.look.stimuli: test

readouts:
  pca: &components
    kind: pca
    of: look/retina.rate
    at_most: $modes
    conditions: recognition
    summary: false
    keep: false
  ica: {<<: *components, kind: ica}
  serial:
    {kind: serial, output: look/output.rate, gram: P, points: $points, summary: false, keep: false}
  pixels_accuracy: &match {kind: nearest_neighbour, of: look/retina.rate, conditions: recognition}
  pca_accuracy: {<<: *match, of: pca.code}
  ica_accuracy: {<<: *match, of: ica.code}
  lfa_accuracy: {<<: *match, of: look/output.rate}
  sparse_accuracy: {<<: *match, of: serial.predicted}
  points_accuracy: {<<: *match, of: serial.code}
  lfa_against_pca:
    {kind: paired_t_test, of: [lfa_accuracy.correct, pca_accuracy.correct], conditions: recognition}
  occluded_local_accuracy:
    {<<: *match, of: look/output.occluded, among: look/output.rate, metric: cityblock}
  occluded_global_accuracy:
    {<<: *match, of: look/whitened.occluded, among: look/whitened.rate, metric: cityblock}
  local_against_global:
    kind: paired_t_test
    of: [occluded_local_accuracy.correct, occluded_global_accuracy.correct]
    conditions: recognition
  upright: &entropy
    {kind: pixel_entropy, of: look/output.rate, step: $step, conditions: new_people, summary: false}
  inverted: {<<: *entropy, of: look/output.inverted}
  sparse: {<<: *entropy, of: serial.code}
  upright_image: &fidelity
    kind: pca_reconstruction
    of: look/retina.rate
    kernel: K
    values: $modes
    conditions: new_people
    summary: false
    keep: false
  inverted_image: {<<: *fidelity, of: look/inverted.rate}

summary:
  pixels_accuracy: pixels_accuracy
  pca_accuracy: pca_accuracy
  ica_accuracy: ica_accuracy
  lfa_accuracy: {of: lfa_accuracy, label: by the output O}
  sparse_accuracy: {of: sparse_accuracy, label: by the output that the sparse points predict}
  points_accuracy: {of: points_accuracy, label: by the sparse points as they stand}
  occluded_local_accuracy: {of: occluded_local_accuracy, label: "occluded, by the output O"}
  occluded_global_accuracy: {of: occluded_global_accuracy, label: "occluded, by whitened PCA"}
  upright_bits: {of: upright.total, label: "the output's entropy, summed over its units"}
  inverted_bits: {of: inverted.total, label: the same for faces that are upside down}
  sparse_bits: {of: sparse.total, label: the same for the sparse points of upright faces}
  upright_mse: {of: upright_image.mse, label: error of a face that is rebuilt from its output}
  inverted_mse: {of: inverted_image.mse, label: the same upside down}

# Whether LFA recognises faces better than PCA depends on the data, so it is a number and no claim.
expect:
  - that: sparse_accuracy > 0.8 * lfa_accuracy
    says: The sparse points keep most of what tells people apart.
  - that: points_accuracy < sparse_accuracy / 2
    says: But they move from picture to picture, so they match badly until P has spread them out.
  - that: upright_bits < 1.1 * inverted_bits and upright_mse < inverted_mse / 1.1
    says: >-
      For about the same entropy or less, the output describes faces more faithfully than stimuli
      from outside the kernel's category.
  - that: sparse_bits < upright_bits / 10
    says: Sparsification removes most of the entropy that the dense output repeats.

figures:
  accuracy:
    caption: >
      a: Recognition by each code. Distances in O are those of the whitened principal components.
      b: Occluded faces, by a distance for which it matters whether the code is local.
    panels:
      - kind: bars
        of:
          pixels: pixels_accuracy
          PCA: pca_accuracy
          ICA: ica_accuracy
          LFA: lfa_accuracy
          sparse: sparse_accuracy
          points: points_accuracy
        y_range: [0, 1]
      - kind: bars
        of: {whitened PCA: occluded_global_accuracy, LFA: occluded_local_accuracy}
        y_label: accuracy with occlusion
        y_range: [0, 1]
  entropy:
    caption: Each unit's entropy over new people's faces, in bits.
    kind: images
    of: {upright: upright.map, upside down: inverted.map, sparse and upright: sparse.map}
    same_scale: [upright.map, inverted.map]
    conditions: new_people
