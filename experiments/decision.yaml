title: Two competing noisy units give a psychometric curve
description: >
  Each unit gets noisy evidence and inhibits the other. Their difference is a leaky integrator with
  the leak 1 - inhibition, so the chance that the first unit leads at the end is a normal integral.

model:
  parameters: {tau: 20 ms, inhibition: 0.8, sigma: 1, length: 300 ms}
  layers:
    pair:
      shape: 2
      equations: |
        evidence = 1 + where(index() == 0, 1, -1) * label(difference) / 2
        tau * drate/dt = -rate + evidence - inhibition * rival + sigma * xi
        first = sum((index() == 0) * winners(rate))
        # The difference's mean and variance at the end, and their normal integral to within 0.0003.
        leak = (1 - inhibition) / tau
        z = (label(difference) * (1 - exp(-leak * length)) / leak
             / (sigma * sqrt((1 - exp(-2 * leak * length)) / leak)))
        theory = (1 + tanh(sqrt(2 / pi) * (z + 0.044715 * z^3))) / 2
  connections:
    mutual: {from: pair, to: pair.rival, weights: {values: [[0, 1], [1, 0]]}}
data: {kind: trials, labels: {difference: {from: -0.3, to: 0.3, step: 0.05}}, repeats: 6000}
phases:
  trial: {duration: $length, record: [{of: pair.first, units: 0}, {of: pair.theory, units: 0}]}
  example:
    stimuli: {filter: {difference: 0.1, repeat: 0}}
    duration: $length
    period: 1 ms
    record: [pair.rate]
readouts:
  bias: {kind: crossing, of: trial/pair.first, along: difference, level: 0.5}
  threshold: {kind: crossing, of: trial/pair.first, along: difference, level: 0.75}
  predicted: {kind: crossing, of: trial/pair.theory, along: difference, level: 0.75}
summary:
  bias: {of: bias, label: the difference at which the choices are even}
  threshold: {of: threshold, label: the difference that gives 75% of the choices}
  predicted: {of: predicted, label: the same in theory}
expect:
  - {that: abs(bias) < 0.01, says: With equal evidence either unit wins as often.}
  - {that: abs(threshold / predicted - 1) < 0.1, says: The curve has the predicted slope.}
figures:
  choices:
    caption: (a) One trial, with a difference of 0.1. (b) The choices in 6,000 trials at each difference.
    panels:
      - {kind: courses, of: example/pair.rate}
      - kind: curves
        of: {simulated: trial/pair.first, theory: trial/pair.theory}
        along: difference
        x_label: difference in evidence
        y_label: share of trials that unit 0 wins
