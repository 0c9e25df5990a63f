description: >
  The model of Bartlett & Sejnowski 1997. V1 complex cells feed two pools of competing units, which
  learn with a trace. Lateral connections among those units then make an attractor network.
parameters:
  units: 70
  trace: 0.5                # lambda of eq. 1; 1 means no trace
  lateral_trace: $trace     # lambda of eq. 3; 1 makes it plain Hebb
  alpha: 0.05               # the winners' learning rate
  losers: 0.01              # the losers', as a share of it; the paper has 0.1
  theta: 0.007 * 70 / $units
  decorrelation: 1          # 0 leaves in what many faces have in common
  front: split              # the layer that feeds the units; the paper has v1
require: [0 < trace <= 1, 0 < lateral_trace <= 1, units >= 4 and units % 2 == 0]
layers:
  retina: {kind: input}
  v1: {kind: gabor, from: retina, wavelengths: [32, 16, 8, 4], orientations: 4, spacing: 8}
  # From here to `split` is our addition. To the units, all faces look alike in raw energy.
  amplitude: {from: v1, equations: rate = sqrt(input)}
  normalised: {kind: divisive, from: amplitude}
  pooled: {kind: blur, from: normalised, horizontal: 1.5}
  scored: {kind: zscore, from: pooled}
  distinct: {from: scored, equations: rate = input - decorrelation * common}
  rescored: {kind: zscore, from: distinct}
  split: {kind: on_off, from: rescored}
  code: {from: $front, equations: rate = input}
  pattern:
    shape: $units
    equations: |
      rate = winners(drive, pools=2)
      slow <- slow + trace * (drive - slow)
      learner = winners(slow, pools=2)
    initial: {slow: drive}
  attractor:
    from: pattern
    equations: |
      rate <- field > theta
      slow <- slow + lateral_trace * (input - slow)
      # With symmetric weights it ends at a fixed point, or swings between two states.
      before <- rate
      earlier <- before
      ended = sum(rate != earlier) == 0
      cycling = sum(rate != before) > 0
    initial: {rate: input, slow: input, before: -1}
connections:
  shared: {from: scored, to: distinct.common, rule: {kind: decorrelate, level: 0.2}}
  feed:
    from: code
    to: pattern.drive
    weights: {kind: uniform, row_sum: 1}
    rule: {kind: competitive, alpha: $alpha, losers: $losers, winners: learner}
  lateral:
    from: attractor
    to: attractor.field
    weights: zeros
    # Eq. 3 is Hebb on the traces, over lambda squared.
    rule: {kind: hebb, variable: slow, baseline: 2 / $units, eta: 1 / ($units * $lateral_trace^2)}
