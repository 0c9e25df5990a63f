title: "Local Feature Analysis: noise and occlusion"
description: >
  Appendix C of Penev & Atick (1996), on faces of people who are left out of the ensemble. Each face
  is first reduced to its N modes. White noise is added, and the face is rebuilt from N values: its
  principal components, LFA's output at sparse points, or its own pixels at sparse points.

  Occlusion is ours. An even box covers a tenth of each face. We measure how much the code changes,
  and the error of the part in view when the face is rebuilt from "points" values.

model:
  parameters: {modes: 220, points: 64, noise: 0, power: 100, covered: 0.1}
  require: [points <= modes, power > 0]
  layers:
    retina: {kind: input}
    face:
      shape: retina
      equations: |
        clean = drive
        noisy = clean + sqrt(power * dt) * xi
        added = (noisy - clean)^2
    box: {kind: random_box, from: retina, share: $covered}
    occluded:
      from: retina
      equations: |
        rate = where(hidden, mean(input), input)
        visible = 1 - hidden
    output:
      shape: retina
      equations: |
        squares = (disturbed - clear)^2
        local_change = sum(visible * squares) / max(sum(visible * clear^2), 1e-30)
        # The whitened principal components are O in another basis, so they change as all of O does.
        global_change = sum(squares) / max(sum(clear^2), 1e-30)
    dense: {shape: retina, equations: rate = drive}
  connections:
    P: {from: retina, to: face.drive, rule: {kind: lfa, modes: $modes, power: 0}}
    K:
      from: retina
      to: output.clear
      rule: &K {kind: lfa, of: retina, modes: $modes, noise: $noise}
    K_occluded: {from: occluded, to: output.disturbed, rule: *K}
    # Sparsifying the pixels uses the whole correlation matrix.
    K_whole: {from: retina, to: dense.drive, rule: {kind: lfa, modes: all}}
    cover: {from: box, to: occluded.hidden, weights: one_to_one}
    view: {from: occluded.visible, to: output.visible, weights: one_to_one}

data:
  kind: heads
  people: 200
  views: 2
  poses: 0
  wobble: 4
  light_jitter: 12
  resize: [64, 60]
  split: {by: identity, test: 0.2}
  mirror: train

phases:
  fit: {steps: 1, learn: [P, K, K_occluded, K_whole]}
  show:
    stimuli: {part: test, at_most: 8}
    steps: 1
    record: [face.clean, face.noisy, {of: face.added, keep: false}]

conditions:
  middling: {}
  faint: {power: 1}
  weak: {power: 10}
  strong: {power: 1000}
  occlusion:
    phases.show.stimuli.at_most: 80
    phases.show.record:
      - retina.rate
      - occluded.rate
      - {of: occluded.visible, keep: false}
      - {of: output.local_change, keep: false}
      - {of: output.global_change, keep: false}

readouts:
  added: {kind: mean, of: show/face.added, conditions: &noisy [middling, faint, weak, strong]}
  pca: &denoised
    kind: pca_reconstruction
    of: show/face.noisy
    truth: show/face.clean
    kernel: K
    values: $modes
    conditions: *noisy
    summary: false
  lfa: {<<: *denoised, kind: lfa_reconstruction, global_modes: 0}
  direct: {<<: *denoised, kind: direct_reconstruction, kernel: K_whole}
  local_change: {kind: mean, of: show/output.local_change, conditions: occlusion}
  global_change: {kind: mean, of: show/output.global_change, conditions: occlusion}
  occluded_pca: &occluded
    kind: pca_reconstruction
    of: show/occluded.rate
    truth: show/retina.rate
    where: show/occluded.visible
    kernel: K
    values: $points
    conditions: occlusion
    summary: false
  occluded_lfa: &sparse {<<: *occluded, kind: lfa_reconstruction}
  occluded_hybrid: &hybrid {<<: *sparse, global_modes: ceil($points / 4)}
  clear_pca: {<<: *occluded, of: show/retina.rate, keep: false}
  clear_lfa: {<<: *sparse, of: show/retina.rate, keep: false}
  clear_hybrid: {<<: *hybrid, of: show/retina.rate, keep: false}

summary:
  noise_power: {of: added, label: mean square of the added noise}
  expected_share: {of: lfa.share, label: N / V}
  pca_mse: {of: pca.mse, label: noise that passes the principal components}
  lfa_mse: {of: lfa.mse, label: noise that passes sparse LFA, paper: about 1% of it}
  direct_mse: {of: direct.mse, label: noise after sparsifying the pixels, paper: more than went in}
  local_change: {of: local_change, label: relative change of the output outside the box}
  global_change: {of: global_change, label: relative change of the whitened components}
  occluded_pca_mse: {of: occluded_pca.mse, label: PCA's error outside the box}
  clear_pca_mse: {of: clear_pca.mse, label: &without the same with the box taken away}
  occluded_lfa_mse: {of: occluded_lfa.mse, label: sparse LFA's error outside the box}
  clear_lfa_mse: {of: clear_lfa.mse, label: *without}
  occluded_hybrid_mse: {of: occluded_hybrid.mse, label: the hybrid's error outside the box}
  clear_hybrid_mse: {of: clear_hybrid.mse, label: *without}

# Whether the box harms a sparse reconstruction less than PCA's is in the numbers, and is no claim.
expect:
  - that: >-
      abs(lfa_mse / noise_power / expected_share - 1) < 0.2 and abs(lfa_mse / pca_mse - 1) < 0.01
    says: Sparse LFA passes about N / V of the noise, as principal components do.
  - that: direct_mse > noise_power and direct_mse > 10 * lfa_mse
    says: Sparsifying the pixels directly amplifies the noise.
  - that: local_change < global_change
    says: Outside the box, the local code changes less than the global one does.

figures:
  noise:
    caption: >
      The error against the power of the noise. The lines of PCA and LFA coincide, at N / V of the
      noise itself.
    paper: >-
      Figure A3 has LFA about two decades below the noise, and the sparsified pixels above it. Its
      PCA levels off at low noise.
    kind: curves
    of:
      PCA (hidden by LFA): pca.mse
      sparse LFA: lfa.mse
      sparse pixels: direct.mse
      the noise itself: added
    x: parameters/power
    x_label: power of the noise
    log_x: true
    log_y: true
    conditions: *noisy
  denoised:
    caption: Two noisy faces and their reconstructions, each above its error.
    kind: reconstructions
    over: show/face.noisy
    truth: show/face.clean
    of: {PCA: pca.images, sparse LFA: lfa.images, sparse pixels: direct.images}
    conditions: middling
  occluded:
    caption: >
      Two occluded faces and their reconstructions, each above its difference from the clear face.
      The hybrid has a quarter of its values as global modes. No code is told where the box is.
    kind: reconstructions
    over: show/occluded.rate
    truth: show/retina.rate
    of: {PCA: occluded_pca.images, LFA: occluded_lfa.images, hybrid: occluded_hybrid.images}
    conditions: occlusion
