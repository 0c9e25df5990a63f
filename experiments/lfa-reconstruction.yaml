title: "Local Feature Analysis: reconstruction from a fixed number of values"
description: >
  Figure 6 and appendix B of Penev & Atick (1996). Faces of people who are left out of the ensemble
  are described by the same number of values in four ways: principal components, LFA's output at
  sparse points, a hybrid of the two, and a uniform grid of pixels.

  Global coefficients count among the values. The points' positions do not, except in the
  comparison by bits. Errors are in the squared units of the data.

model:
  parameters: {modes: 220, points: 64, noise: 0, bits: 400, uncertainty: 0.05}
  require: [points <= modes]
  layers:
    retina: {kind: input}
    output: {shape: retina, equations: rate = drive}
  connections:
    K: {from: retina, to: output.drive, rule: {kind: lfa, modes: $modes, noise: $noise}}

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
  fit: {steps: 1, learn: [K], record: [{of: retina.rate, keep: false}]}
  show: {stimuli: test, steps: 1, record: [retina.rate]}

readouts:
  spectrum: {kind: spectrum, of: fit/retina.rate, modes: $modes}
  crossover: {kind: crossover, of: fit/retina.rate, modes: $modes, noise: $noise, values: $points}
  pca: &compared
    kind: pca_reconstruction
    of: show/retina.rate
    kernel: K
    values: $points
    up_to: $modes
    bits: $bits
    summary: false
  lfa: {<<: *compared, kind: lfa_reconstruction, global_modes: 1}
  hybrid: {<<: *compared, kind: lfa_reconstruction, crossover: crossover}
  subsample: {<<: *compared, kind: grid_reconstruction}
  first_mode: &single {<<: *compared, values: 1, up_to: null, keep: false}
  all_modes: {<<: *single, values: $modes}
  by_spectrum:
    {<<: *single, kind: lfa_reconstruction, values: $points, crossover: spectrum.crossover}
  by_total_error:
    {<<: *single, kind: lfa_reconstruction, values: $points, crossover: crossover, criterion: total}
  smooth:
    kind: smooth_hybrid
    of: show/retina.rate
    kernel: K
    values: $points
    crossover: crossover
    uncertainty: $uncertainty

summary:
  pca_mse: {of: pca.mse, label: principal components, paper: "184"}
  lfa_mse: {of: lfa.mse, label: sparse LFA with one global mode, paper: "227"}
  hybrid_mse: {of: hybrid.mse, label: the hybrid, paper: "152, with two global modes"}
  subsample_mse: {of: subsample.mse, label: a uniform grid, paper: "508"}
  total_power: {of: first_mode.mse, label: what the first mode leaves, paper: "560"}
  floor_mse: {of: all_modes.mse, label: what all modes leave}
  crossover: crossover
  spectrum_crossover: {of: spectrum.crossover, paper: "7"}
  spectrum_hybrid_mse: {of: by_spectrum.mse, label: the hybrid with the spectrum's crossover}
  total_error_hybrid_mse:
    of: by_total_error.mse
    label: the hybrid with points that leave the lowest total error
  pca_bits_mse: {of: pca.bits_mse, label: principal components within the budget of bits}
  hybrid_bits_mse: {of: hybrid.bits_mse, label: the hybrid within that budget}

expect:
  - that: hybrid_mse < pca_mse
    says: For the same number of values, the hybrid beats principal components.
  - that: max(hybrid_mse, pca_mse) < subsample_mse
    says: Both beat a uniform grid.
  - that: total_error_hybrid_mse < hybrid_mse
    says: The criterion that the paper found too slow picks better points.
  - that: smooth_mse < smooth_hard_mse
    says: Where values are uncertain, pooling them beats taking each as it comes.
  - that: hybrid_bits_mse / pca_bits_mse > hybrid_mse / pca_mse
    says: Paying for the points' positions cuts the hybrid's lead, or reverses it.

figures:
  reconstructions:
    caption: >
      Two new faces, rebuilt from the same number of values in four ways. Each error is below its
      reconstruction. LFA's is smooth and wide, as from a wrong global mode, which the hybrid mends.
    paper: Figure 6 has the same but for the hybrid, on one face.
    kind: reconstructions
    over: show/retina.rate
    of: {PCA: pca.images, LFA: lfa.images, hybrid: hybrid.images, uniform grid: subsample.images}
  errors:
    caption: >
      a: The error against the number of values. The hybrid keeps its number of global modes. b: The
      same against bits, with rounded values and each point's position paid for.
    panels:
      - kind: curves
        of: {PCA: pca.curve, LFA: lfa.curve, hybrid: hybrid.curve, uniform grid: subsample.curve}
        x_label: number of values
        y_range: [0, null]
      - kind: curves
        of:
          PCA: pca.bits_curve
          LFA: lfa.bits_curve
          hybrid: hybrid.bits_curve
          uniform grid: subsample.bits_curve
        x_label: bits for each image
        y_range: [0, null]
  crossover:
    caption: >
      a: The spectrum. The paper puts the crossover where it falls to 1 / N. b: The hybrid's error
      on people of the ensemble, each left out of the fit in turn. Its right end is plain PCA.
    paper: Figure A1 crosses 1 / 220 at about mode 7.
    panels:
      - kind: crossovers
        of: spectrum.ratios
        marks: &crossovers {validation: crossover, spectrum: spectrum.crossover}
        level: 1 / $modes
        log: true
      - {kind: crossovers, of: crossover.errors, marks: *crossovers}
  modes:
    caption: The first modes are smooth and global, and later ones ripple.
    paper: Figure A2 shows the same.
    kind: gallery
    of: spectrum.modes
    count: 7
  smooth:
    caption: >
      The smooth hybrid. a: The error when each value is uncertain by a share ε. b: How far the
      pooled estimate of a mode follows that mode's own measured coefficient. The points and the
      ensemble's statistics take over gradually.
    paper: Appendix B proposes it, and does not try it.
    panels:
      - kind: curves
        of: {taken as they come: smooth.hard_curve, pooled: smooth.curve}
        x_label: uncertainty ε
        y_range: [0, null]
      - {kind: curves, of: smooth.trust, y_range: [0, 1.02]}
