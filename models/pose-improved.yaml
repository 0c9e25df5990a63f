description: >
  Our own circuit for pose invariance, with as many units as the paper's. It pools each V1 cell with
  its mirror image, inhibits what changes from one view to the next, and recruits a new unit for a
  face that no unit matches.
parameters:
  units: 70
  trace: 0.5                # lambda of the running averages; 1 means no trace
  lateral_trace: $trace
  alpha: 0.1                # the winner's learning rate
  mirror: 1                 # the weight of each V1 cell's mirror image
  steadying: 1              # the strength of the inhibition of change
  vigilance: 0.85           # the match below which an unused unit wins
require: [0 < trace <= 1, 0 < lateral_trace <= 1, 0 < alpha <= 1, 0 <= vigilance < 1]
layers:
  retina: {kind: input}
  flipped: {kind: flip, from: retina}
  v1: &gabor {kind: gabor, from: retina, wavelengths: [32, 16, 8, 4], orientations: 4, spacing: 8}
  v1_flipped: {<<: *gabor, from: flipped}
  amplitude: {from: v1, equations: rate = sqrt(input) + mirror * sqrt(twin)}
  normalised: {kind: divisive, from: amplitude}
  pooled: {kind: blur, from: normalised, horizontal: 1.5}
  code: {kind: zscore, from: pooled}
  steady:
    from: code
    equations: |
      left = input - steadying * changing
      rate = left / max(sqrt(sum(left^2)), 1e-15)
  pattern:
    shape: $units
    equations: |
      rate = winners(drive)
      slow <- slow + trace * (drive - bar - slow)
      learner = winners(slow)
    initial: {slow: drive - bar}
    # A unit's bar rises as its weights grow, so a poor match scores below an unused unit's 0.
    rule: {equations: "bar <- bar + alpha * learner * (vigilance - bar)"}
  attractor:
    from: pattern
    equations: |
      rate <- winners(field)
      slow <- slow + lateral_trace * (input - slow)
      before <- rate
      earlier <- before
      ended = sum(rate != earlier) == 0
      cycling = sum(rate != before) > 0
    initial: {rate: input, slow: input, before: -1}
connections:
  twins: {from: v1_flipped, to: amplitude.twin, weights: one_to_one}
  change: {from: code, to: steady.changing, rule: {kind: decorrelate, changes: true, level: 0.01}}
  feed:
    from: steady
    to: pattern.drive
    weights: {kind: normal, sd: 1e-4}
    rule: {equations: "w <- w + alpha * post.learner * (pre - w)"}
  lateral:
    from: attractor
    to: attractor.field
    weights: zeros
    rule: {kind: hebb, variable: slow}
