description: Linear units that learn the principal components of their input.
parameters: {units: 1, rule: oja, eta: 0.02}
layers:
  retina: {kind: input}
  scored: {kind: zscore, from: retina}
  scaled: {from: scored, equations: rate = input / sqrt(sum(1))}
  cortex: {shape: $units, equations: rate = drive}
connections:
  feed:
    from: scaled
    to: cortex.drive
    weights: {kind: normal, sd: 0.01}
    rule: {kind: $rule, eta: $eta}
